package dependency

import (
	"path"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/files"
)

// Locked gives the versions that the nearest of the named lockfiles holds for the project in dir. It has none
// for a library of which it holds several, unless it says which one the project gets.
func Locked(root, dir string, names ...string) map[string]string {
	for folder := path.Clean(dir); ; folder = path.Dir(folder) {
		for _, name := range names {
			content, _ := files.Read(root, path.Join(folder, name), maxBytes)
			for _, f := range lockfiles {
				if len(content) > 0 && slices.Contains(f.names, name) {
					return f.versions(string(content), strings.TrimPrefix(path.Clean(dir), folder+"/"))
				}
			}
		}
		if folder == path.Dir(folder) {
			return nil
		}
	}
}

// versions reads a lockfile for the project in the folder member.
func (f format) versions(content, member string) map[string]string {
	versions, nearest := map[string]string{}, map[string]int{}
	for _, m := range f.entry().FindAllStringSubmatchIndex(content, -1) {
		name, version, nearness := content[m[2]:m[3]], content[m[4]:m[5]], 1
		// npm's keys are the folders of the install.
		if strings.HasSuffix(content[:m[0]], `"`+member+"/") {
			nearness = 3
		} else if strings.HasSuffix(content[:m[0]], `"`) {
			nearness = 2
		}
		if nearness > nearest[name] {
			versions[name], nearest[name] = version, nearness
		} else if nearness == nearest[name] && versions[name] != version {
			delete(versions, name)
		}
	}
	return versions
}

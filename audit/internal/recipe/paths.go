package recipe

import (
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// upwards yields dir and each folder above it, up to the repository's root.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(at) && at != path.Dir(at); {
			at = path.Dir(at)
		}
	}
}

func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// relative spells name as seen from dir. Both are paths from the repository's root.
func relative(dir, name string) string {
	rel, _ := filepath.Rel("/"+dir, "/"+name) // Two absolute paths always have one.
	return filepath.ToSlash(rel)
}

func folderName(dir string) string {
	if dir == "." {
		return "server"
	}
	return path.Base(dir)
}

const maxGlobs = 500

var globSyntax = strings.NewReplacer(`/\*\*/`, `/(.*/)?`, `\*\*/`, `(.*/)?`, `/\*\*`, `(/.*)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`,
	`\{`, `(`, `\}`, `)`, `,`, `|`)

// matching lists the folders below home that hold manifest and match a workspace's globs, of
// which those that start with "!" exclude.
func (t *tree) matching(home, manifest string, globs []string) []string {
	if len(globs) == 0 {
		return nil
	}
	var include, exclude []*regexp.Regexp
	for _, glob := range globs[:min(len(globs), maxGlobs)] {
		glob, negated := strings.CutPrefix(glob, "!")
		pattern, err := regexp.Compile("^(" + globSyntax.Replace(regexp.QuoteMeta(path.Clean(glob))) + ")$")
		switch {
		case err != nil:
		case negated:
			exclude = append(exclude, pattern)
		default:
			include = append(include, pattern)
		}
	}
	var members []string
	for _, dir := range t.dirs {
		if dir == home || !within(home, dir) || !slices.Contains(t.names[dir], manifest) {
			continue
		}
		rel := relative(home, dir)
		matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(rel) }
		if slices.ContainsFunc(include, matches) && !slices.ContainsFunc(exclude, matches) {
			members = append(members, dir)
		}
	}
	return members
}

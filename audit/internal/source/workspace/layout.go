package workspace

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	dependencyFolders = []string{"node_modules", "vendor", "venv", "site-packages", "__pycache__"}
	decoyFolders      = []string{
		"test", "tests", "__tests__", "__mocks__", "e2e", "fixtures", "__fixtures__", "testdata",
		"example", "examples", "samples", "doc", "docs", "coverage", "target",
	}
	outputFolders = []string{"dist", "build", "out"}

	typeScriptExtensions = []string{".ts", ".mts", ".cts", ".tsx"}
	otherExtensions      = []string{
		".js", ".mjs", ".cjs", ".jsx", ".py", ".go", ".rs", ".cs", ".java", ".kt", ".rb", ".php", ".swift",
	}
	decoyFile = regexp.MustCompile(`[._](test|spec)\.\w+$|^test_.*\.py$|^conftest\.py$|Tests?\.(cs|java|kt)$|\.d\.[cm]?ts$`)
)

// Sources lists the code under dir, split into what people wrote and what a build did. It leaves
// out dependencies, hidden folders, tests, examples and docs, and the folder named except. Only
// the part of a path below dir counts, so a server may itself live in examples/.
func (w *Workspace) Sources(dir, except string) (written, built []string) {
	skip := func(folder string) bool {
		name := strings.ToLower(path.Base(folder))
		return folder == except || strings.HasPrefix(name, ".") ||
			slices.Contains(dependencyFolders, name) || slices.Contains(decoyFolders, name)
	}
	for name := range w.Walk(dir, skip) {
		switch {
		case !IsCode(name) || decoyFile.MatchString(path.Base(name)):
		case IsBuildOutput(strings.TrimPrefix(name, dir+"/")):
			built = append(built, name)
		default:
			written = append(written, name)
		}
	}
	return written, built
}

// IsCode reports whether name is in a language that servers are written in.
func IsCode(name string) bool {
	return IsTypeScript(name) || slices.Contains(otherExtensions, path.Ext(name))
}

// IsTypeScript reports whether name is a TypeScript file.
func IsTypeScript(name string) bool { return slices.Contains(typeScriptExtensions, path.Ext(name)) }

// IsBuildOutput reports whether a build is likely to have written name.
func IsBuildOutput(name string) bool { return !IsTypeScript(name) && inFolder(name, outputFolders) }

// IsDependency reports whether name belongs to an installed package.
func IsDependency(name string) bool { return inFolder(name, dependencyFolders) }

func inFolder(name string, folders []string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(element string) bool {
		return slices.Contains(folders, element)
	})
}

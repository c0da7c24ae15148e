package recipe

import "slices"

// workspace is the projects that a package manager installs together. A lone project is one too.
type workspace struct {
	*tree
	home string
	// members are the folders of its projects, and byName finds them. Only Python's include home.
	members []string
	byName  map[string]string
	// requires names the packages that the project in a folder depends on.
	requires func(dir string) []string
}

// needs lists the members that dir depends on, each after those that it depends on itself.
func (w *workspace) needs(dir string) []string {
	var ordered []string
	seen := map[string]bool{dir: true}
	var visit func(dir string)
	visit = func(dir string) {
		for _, name := range w.requires(dir) {
			if member, local := w.byName[name]; local && !seen[member] {
				seen[member] = true
				visit(member)
				ordered = append(ordered, member)
			}
		}
	}
	visit(dir)
	return ordered
}

// isImported reports whether a member depends on the project in dir.
func (w *workspace) isImported(dir string) bool {
	return slices.ContainsFunc(w.members, func(member string) bool {
		return slices.ContainsFunc(w.requires(member), func(name string) bool { return w.byName[name] == dir })
	})
}

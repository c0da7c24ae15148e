package main

import "path/filepath"

// sourcesInRepository is the path from the repository's root to the folder that locations count from.
func (c *auditCommand) sourcesInRepository() string {
	_, within := repositoryOf(c.projectDir())
	return filepath.ToSlash(within)
}

// catalogInSources gives the catalog file's path from the folder that locations count from or, outside that folder's repository, its name.
func (c *auditCommand) catalogInSources() string {
	root, within := repositoryOf(c.projectDir())
	file := filepath.Join(realPath(filepath.Dir(c.Catalog)), filepath.Base(c.Catalog))
	if fromRoot, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(fromRoot) {
		fromSources, _ := filepath.Rel(within, fromRoot)
		return filepath.ToSlash(fromSources)
	}
	return filepath.Base(c.Catalog)
}

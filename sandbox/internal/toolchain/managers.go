package toolchain

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Managers are the package managers that may be installed apart from a toolchain.
var Managers = []string{"uv", "bun", "pnpm", "yarn"}

// addManager shows a program that is one file, or part of an npm package.
func (s *Set) addManager(name, private string) {
	program, err := exec.LookPath(name)
	if err != nil {
		return
	}
	file, err := filepath.EvalSymlinks(program)
	if err != nil || !filepath.IsAbs(file) {
		return
	}
	s.Programs[name] = file
	if within("/usr", file) || slices.ContainsFunc(s.Prefixes, func(prefix string) bool { return within(prefix, file) }) {
		return
	}
	shown := file
	if pkg := filepath.Dir(filepath.Dir(file)); matches(pkg, "package.json") && !holdsMoreThanTools(pkg, private) {
		shown = pkg
	}
	s.Prefixes = append(s.Prefixes, shown)
}

// Digest changes when one of the programs is moved or replaced.
func (s Set) Digest() string {
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.Programs)) {
		file, _ := filepath.EvalSymlinks(s.Programs[name]) // one that is gone is left out
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintf(digest, "%s %q %d %d\n", name, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("host:%x", digest.Sum(nil))
}

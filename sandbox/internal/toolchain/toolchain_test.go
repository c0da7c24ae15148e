package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func create(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestFind(t *testing.T) {
	for name, tc := range map[string]struct {
		prefix     string
		shim, want bool
	}{
		"an installation":           {prefix: "home/.nvm/v22", want: true},
		"behind a shim":             {prefix: "home/.asdf/v22", shim: true, want: true},
		"the home folder":           {prefix: "home"},
		"a shim to the home folder": {prefix: "home", shim: true},
		"a folder of user data":     {prefix: "home/.local"},
		"around the workspaces":     {prefix: "app"},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			prefix := filepath.Join(root, tc.prefix)
			bin := filepath.Join(prefix, "bin")
			create(t, filepath.Join(bin, "node"), "")
			create(t, filepath.Join(prefix, "include/node/node.h"), "")
			t.Setenv("HOME", filepath.Join(root, "home"))
			t.Setenv("PATH", bin)
			if tc.shim {
				create(t, filepath.Join(root, "shims/node"), "#!/bin/sh\necho '"+prefix+"'")
				t.Setenv("PATH", filepath.Join(root, "shims"))
			}

			got := Find(t.Context(), filepath.Join(root, "app/state"))
			want := Set{Path: strings.Join(systemPath, ":")}
			if tc.want {
				want = Set{Prefixes: []string{prefix}, Path: bin + ":" + want.Path, NodeHeaders: prefix}
			}
			if !slices.Equal(got.Prefixes, want.Prefixes) || got.Path != want.Path || got.NodeHeaders != want.NodeHeaders {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

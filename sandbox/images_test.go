package sandbox

import (
	"strings"
	"testing"
)

func TestImageCandidates(t *testing.T) {
	for _, tc := range []struct{ overrides, runtime, want string }{
		{"", "", "buildpack-deps:bookworm"},
		{"", "node", "node:22"},
		{"", "node@20.11.1", "node:20.11.1 node:22"},
		{"", "bun@1.2", "node:22"},
		{"", "python@3.13", "python:3.13 python:3.12"},
		{"", "go@1.26.2", "golang:1.26.2 golang:1.26"},
		{"default=own", "", "own"},
		{"default=own", "go", "golang:1.26"},
		{"node=own", "node@18", "own"},
		{"node=own", "bun", "own"},
		{"node=own bun=buns:{version}", "bun@1.2", "buns:1.2 buns:1"},
		{"node=hub.example/node:{version}-x", "node@18", "hub.example/node:18-x hub.example/node:22-x"},
		{"node@22=own", "node", "own"},
		{"node@18=old node=own", "node@18.2.0", "old own"},
		{"python@3.1=old", "python@3.13", "python:3.13 python:3.12"},
	} {
		names, err := parseImages(strings.Fields(tc.overrides))
		if err != nil {
			t.Fatal(err)
		}
		runtime, err := parseRuntime(tc.runtime)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(names.candidates(runtime), " "); got != tc.want {
			t.Errorf("%q with %q: got %q, want %q", tc.runtime, tc.overrides, got, tc.want)
		}
	}
}

func TestBadImageSettings(t *testing.T) {
	for _, override := range []string{"node", "node=", "=own", "node@=own", "default@1=own", "go=Has Spaces"} {
		if _, err := parseImages([]string{override}); err == nil || !strings.Contains(err.Error(), override) {
			t.Errorf("%q: got %v, want an error that quotes it", override, err)
		}
	}
}

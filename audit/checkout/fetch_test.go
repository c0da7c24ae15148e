package checkout

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

func TestFetchIsCappedAndKeepsItsTokenOutOfArgumentsAndFiles(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	github := faketest.Start(t)
	origin, err := github.CreateRepo("example", "server")
	must(err)
	noise := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, err = origin.Commit(t.Context(), "main", "Add noise", map[string]fake.File{"noise": {Content: noise}})
	must(err)
	installation, err := ghinstallation.New(http.DefaultTransport, github.App().ID, github.App().InstallationID, github.App().PrivateKeyPEM)
	must(err)
	installation.BaseURL = github.URL() + "/api/v3"
	token, err := installation.Token(t.Context())
	must(err)

	// This git records its arguments.
	dir := t.TempDir()
	git := shell(t, dir, "command -v git")
	must(os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\necho \"$@\" >>'"+dir+"/arguments'\nexec '"+git+"' \"$@\"\n"), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))

	for name, limit := range map[string]int64{"roomy": 3 << 20, "tight": 1 << 20} {
		repo, err := Init(t.Context(), filepath.Join(dir, name))
		must(err)
		err = repo.Fetch(t.Context(), Remote{URL: github.URL() + "/example/server.git", Token: token, MaxBytes: limit}, "main")
		if name == "roomy" && err != nil || name == "tight" && !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %v", name, err)
		}
	}
	written := contents(t, dir)
	for name, content := range written {
		if strings.Contains(content, token) || strings.Contains(content, "Basic") && len(content) < 1<<20 {
			t.Errorf("%s holds the token", name)
		}
	}
	if !strings.Contains(written["arguments"], "fetch") {
		t.Errorf("no fetch was recorded: %q", written["arguments"])
	}
}

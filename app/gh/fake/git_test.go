package fake_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

// clone is a work tree that real git runs in.
type clone struct {
	dir      string
	settings []string
}

func newClone(t *testing.T, settings ...string) clone {
	t.Helper()
	c := clone{t.TempDir(), append(settings, "user.name=contributor", "user.email=contributor@example.com")}
	must(c.git("init", "--initial-branch=main"))
	return c
}

func (c clone) git(args ...string) (string, error) {
	var settings []string
	for _, setting := range c.settings {
		settings = append(settings, "-c", setting)
	}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (w *world) cloneURL() string { return w.URL() + "/acme/notes.git" }

// fetch returns the commit that it got.
func (c clone) fetch(w *world, token string, args ...string) (string, error) {
	header := "http.extraHeader=Authorization: " + basic("x-access-token", token)
	if _, err := c.git(append([]string{"-c", header, "fetch", w.cloneURL()}, args...)...); err != nil {
		return "", err
	}
	return c.git("rev-parse", "FETCH_HEAD")
}

func TestFetch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	unadvertised := pull.HeadSHA()
	head := must(w.repo.Commit(t.Context(), "feature", "Add a link", map[string]fake.File{"link": {SymlinkTo: source}}))
	token := w.mint(t, &github.InstallationTokenOptions{
		RepositoryIDs: []int64{w.repo.ID}, Permissions: &github.InstallationPermissions{Contents: new("read")},
	})

	for _, version := range []string{"0", "2"} {
		t.Run("protocol "+version, func(t *testing.T) {
			c := newClone(t, "protocol.version="+version)
			equal(t, "by SHA", must(c.fetch(w, token, "--depth=1", unadvertised)), unadvertised)
			equal(t, "depth", must(c.git("rev-list", "--count", unadvertised)), "1")
			equal(t, "pull ref", must(c.fetch(w, token, "refs/pull/1/head")), head)
			contains(t, must(c.git("ls-tree", head, "link")), "120000")
		})
	}
	requests := w.Requests()
	equal(t, "record", requests[len(requests)-1], fake.Request{
		Method: "POST", Path: "/acme/notes.git/git-upload-pack", Status: 200,
		Permissions: fake.Permissions{Contents: fake.Read, Metadata: fake.Read},
	})

	c := newClone(t)
	w.Inject(faketest.Fault{Path: "/info/refs$", Status: 404, Message: "Repository not found."})
	_, err := c.fetch(w, token, "main")
	wantError(t, err, "Repository not found")
	equal(t, "second try", must(c.fetch(w, token, "main")), w.mainSHA)
	equal(t, "refusals", w.Refusals(), nil)
}

func TestGitAccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other := must(w.CreateRepo(owner, "other"))
	scoped := func(options github.InstallationTokenOptions) string {
		return basic("x-access-token", w.mint(t, &options))
	}
	valid := basic("x-access-token", w.token)
	for _, tc := range []struct {
		name, service, authorization string
		status                       int
	}{
		{"fetch", "git-upload-pack", valid, 200},
		{"push", "git-receive-pack", valid, 403},
		{"dumb protocol", "", valid, 403},
		{"anonymous", "git-upload-pack", "", 401},
		{"bearer", "git-upload-pack", "Bearer " + w.token, 401},
		{"token as user", "git-upload-pack", basic(w.token, ""), 401},
		{"other user", "git-upload-pack", basic("git", w.token), 401},
		{"other repository", "git-upload-pack", scoped(github.InstallationTokenOptions{RepositoryIDs: []int64{other.ID}}), 404},
		{"no contents", "git-upload-pack", scoped(github.InstallationTokenOptions{Permissions: &github.InstallationPermissions{Checks: new("write")}}), 403},
	} {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.cloneURL()+"/info/refs?service="+tc.service, nil))
		req.Header.Set("Authorization", tc.authorization)
		answer := do(t, req)
		equal(t, tc.name, answer.status, tc.status)
		equal(t, tc.name+" shows refs", strings.Contains(answer.body, w.mainSHA), tc.status == 200)
	}
}

// git compresses a request above 1 kB, and sends a much larger one in chunks.
func TestFetchRequestGzippedAndChunked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var body bytes.Buffer
	zip := gzip.NewWriter(&body)
	must(io.WriteString(zip, "0014command=ls-refs\n0000"))
	check(t, zip.Close())
	unknownLength := io.MultiReader(&body)
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, w.cloneURL()+"/git-upload-pack", unknownLength))
	req.SetBasicAuth("x-access-token", w.token)
	req.Header.Set("Content-Encoding", "gzip")
	req.Header.Set("Git-Protocol", "version=2")
	contains(t, do(t, req).body, w.mainSHA+" refs/heads/main")
}

func TestImport(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	local := newClone(t)
	commit := func(content string, args ...string) string {
		check(t, os.WriteFile(filepath.Join(local.dir, "a.txt"), []byte(content), 0o600))
		must(local.git("add", "a.txt"))
		must(local.git(append([]string{"commit", "-m", content}, args...)...))
		return must(local.git("rev-parse", "HEAD"))
	}
	base, rewritten := commit("base"), commit("first try")
	equal(t, "older commit", must(w.repo.Import(ctx, local.dir, "HEAD~1", "main")), base)
	must(w.repo.Import(ctx, local.dir, "main", "feature"))
	pull := must(w.repo.OpenPull(ctx, "main", "feature", "Imported"))

	head := commit("second try", "--amend")
	marker := filepath.Join(t.TempDir(), "hook ran")
	for _, hook := range []string{"pre-push", "reference-transaction", "post-checkout"} {
		check(t, os.MkdirAll(filepath.Join(local.dir, ".git", "hooks"), 0o700))
		check(t, os.WriteFile(filepath.Join(local.dir, ".git", "hooks", hook), []byte("#!/bin/sh\ntouch '"+marker+"'\n"), 0o700))
	}
	must(w.repo.Import(ctx, local.dir, "HEAD", "feature"))
	equal(t, "head after a force push", pull.HeadSHA(), head)
	equal(t, "file", string(must(w.repo.ReadFile(head, "a.txt"))), "second try")
	if _, err := os.Stat(marker); err == nil {
		t.Error("a hook of the local repository ran")
	}
	w.send(t, "POST", reviewsPath, object{"event": "COMMENT", "body": "Late", "commit_id": rewritten})
	w.wantLast(t, 422, "not part of the pull request")

	linked, shallow := t.TempDir(), t.TempDir()
	must(local.git("worktree", "add", "--detach", linked, base))
	equal(t, "from a linked work tree", must(w.repo.Import(ctx, linked, "HEAD", "linked")), base)
	newest := commit("newest")
	must(local.git("clone", "--depth=1", "file://"+local.dir, shallow))
	must(w.repo.Import(ctx, shallow, "HEAD", "shallow"))
	equal(t, "from a shallow clone", must(newClone(t).fetch(w, w.token, "--depth=1", "shallow")), newest)

	_, err := w.repo.Import(ctx, local.dir, "nowhere", "main")
	wantError(t, err, "does not name a commit")
}

func TestUserGitSettingsAreIgnored(t *testing.T) {
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[not valid"), 0o600))
	t.Setenv("HOME", home)
	t.Setenv("GIT_DIR", filepath.Join(home, "elsewhere"))
	w := newWorld(t)
	equal(t, "file", string(must(w.repo.ReadFile("main", source))), numbered(40))
}

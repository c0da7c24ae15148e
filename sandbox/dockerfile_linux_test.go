package sandbox_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func withDockerfile(t *testing.T, content string) sandbox.Spec {
	t.Helper()
	files := t.TempDir()
	writeFile(t, filepath.Join(files, "server/Dockerfile"), strings.ReplaceAll(content, "SHELL_IMAGE", shellImage), 0o644)
	return sandbox.Spec{Files: files, Dockerfile: "server/Dockerfile"}
}

func TestDockerfile(t *testing.T) {
	t.Parallel()
	serve := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	listed, unlisted := httptest.NewTLSServer(serve), httptest.NewServer(serve)
	defer listed.Close()
	defer unlisted.Close()
	bundle, dir := filepath.Join(t.TempDir(), "ca.pem"), t.TempDir()
	writeFile(t, bundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listed.Certificate().Raw})), 0o600)

	spec := withDockerfile(t, fmt.Sprintf(`ARG BASE=SHELL_IMAGE
FROM --platform=$BUILDPLATFORM ${BASE} AS Builder
COPY . /src
RUN --mount=type=cache,target=/cache cd /src && ./self -role fetch %s %s >fetched; \
    # a comment
    ./self -role dial %s >dialled; rm self
FROM builder
WORKDIR /src
ENV GIVEN=yes GOMEMLIMIT=fatal-to-the-helper
VOLUME /data
ENTRYPOINT ["/usr/bin/cat", "fetched"]
`, listed.URL, unlisted.URL, listed.Listener.Addr()))
	must(t, os.Rename(filepath.Join(filesWithSelf(t), "self"), filepath.Join(spec.Files, "server/self")))
	writeFile(t, filepath.Join(spec.Files, "server/.dockerignore"), "*.log\nDockerfile", 0o644)
	for _, name := range []string{"server/ignored.log", "server/.git/config", "server/.referee.Dockerfile", "outside"} {
		writeFile(t, filepath.Join(spec.Files, name), "FROM scratch", 0o644)
	}
	var log bytes.Buffer
	spec.Log = &log

	// The steps of a build use the default runtime, and its commands gVisor.
	runner := newRunner(t, sandbox.Options{Backend: gVisor, Dir: dir, CABundle: bundle, Registries: []string{listed.URL}})
	w := openSpec(t, runner, spec)
	equal(t, "the log tells of the refusal: "+log.String(), strings.Contains(log.String(), "refused a connection"), true)
	equal(t, "the entry point", output(t, w, sandbox.Command{Args: w.Entrypoint()}), "200 OK\n403 Forbidden")
	check(t, w,
		fact{"ls -A | xargs", "dialled fetched"},
		fact{"grep -c 'connection refused' dialled", "1"},
		fact{"echo $GIVEN $HTTPS_PROXY $SSL_CERT_FILE", "yes"},
		fact{"id -u; find /sandbox/work -type f", "65534"},
		fact{"touch /data/new && grep ' /data ' /proc/mounts | cut -d' ' -f3", "tmpfs"},
	)

	held := heldByEngine(t, gVisor, dir)
	equal(t, "the engine holds layers", held() > 10, true)
	must(t, w.Close())
	equal(t, "things left in the engine", held(), 0)
}

func TestImageWithNothingInIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Dir: dir})
	w := openSpec(t, runner, withDockerfile(t, "FROM scratch\nCMD [\"/server\", \"stdio\"]"))
	equal(t, "the entry point", strings.Join(w.Entrypoint(), " "), "/server stdio")
	_, err := w.Start(t.Context(), sandbox.Command{Args: w.Entrypoint()})
	errorMentions(t, err, `cannot run "/server": no such file`)

	images, err := engineClient(t).ImageList(t.Context(), client.ImageListOptions{Filters: labelOf(t, dir)})
	must(t, err)
	tag := "127.0.0.1:1/" + strings.ToLower(rand.Text())
	_, err = engineClient(t).ImageTag(t.Context(), client.ImageTagOptions{Source: images.Items[0].ID, Target: tag})
	must(t, err)
	for name, want := range map[string]string{images.Items[0].ID: "not a valid name", tag: "does not exist"} {
		_, err = runner.Open(t.Context(), withDockerfile(t, "FROM "+name))
		errorMentions(t, err, want)
	}
}

// onWord calls a function when its word is written to it.
type onWord struct {
	word string
	call func()
}

func (w onWord) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(w.word)) {
		w.call()
	}
	return len(p), nil
}

func TestDockerfilesThatFail(t *testing.T) {
	t.Parallel()
	limits := sandbox.Limits{MemoryBytes: 64 * mebibyte, DiskBytes: 4 * mebibyte}
	for name, tc := range map[string]struct {
		dockerfile, mention string
		want                error
	}{
		"a step":           {"FROM SHELL_IMAGE\nRUN exit 3", "exit 3", &sandbox.ExitError{Code: 3}},
		"a malformed line": {"FROM SHELL_IMAGE\nENV", "ENV", &sandbox.ExitError{Code: 1}},
		"a remote ADD":     {"FROM SHELL_IMAGE\nADD http://127.0.0.1:1/x /", "line 2", &sandbox.ExitError{Code: 1}},
		"another registry": {"FROM 127.0.0.1:1/image", "REFEREE_REGISTRIES", &sandbox.ExitError{Code: 1}},
		"memory": {"FROM SHELL_IMAGE\nRUN dd if=/dev/zero of=/dev/null count=1 bs=256M", "memory limit",
			&sandbox.LimitError{Limit: sandbox.LimitMemory, Value: limits.MemoryBytes}},
		"disk": {"FROM SHELL_IMAGE\nRUN head -c 8M /dev/zero >/file; sleep 1000", "disk limit",
			&sandbox.LimitError{Limit: sandbox.LimitDisk, Value: limits.DiskBytes}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, held := t.TempDir(), func() int { return 0 }
			spec := withDockerfile(t, tc.dockerfile)
			spec.Log = onWord{"Step 1/", func() { held = heldByEngine(t, sandbox.Docker, dir) }}
			_, err := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Dir: dir, Limits: limits}).Open(t.Context(), spec)
			errorMentions(t, err, tc.mention)
			var got error
			if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
				got = exit
			} else if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
				got = limit
			}
			equal(t, "the cause", fmt.Sprint(got), tc.want.Error())
			equal(t, "things left", held()+entries(t, dir), 0)
		})
	}
}

func TestBuildEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	var held func() int
	spec := withDockerfile(t, "FROM SHELL_IMAGE\nRUN echo BEGUN | tr A-Z a-z; sleep 1000")
	spec.Log = onWord{"begun", func() {
		held = heldByEngine(t, sandbox.Docker, dir)
		cancel()
	}}
	_, err := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Dir: dir}).Open(ctx, spec)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
	equal(t, "things left", held()+entries(t, dir), 0)
}

func TestDockerfileOutOfReach(t *testing.T) {
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Docker})
	outside, files := withDockerfile(t, "FROM scratch").Files, t.TempDir()
	must(t, os.Symlink(filepath.Join(outside, "server"), filepath.Join(files, "server")))
	for _, name := range []string{"server/Dockerfile", "Missing"} {
		_, err := runner.Open(t.Context(), sandbox.Spec{Files: files, Dockerfile: name, Log: io.Discard})
		errorMentions(t, err, "cannot read the build's files", "exit status 1")
	}
}

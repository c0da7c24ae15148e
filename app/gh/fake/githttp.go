package fake

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

func (g *GitHub) newWebRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	g.addPages(mux)
	mux.HandleFunc("GET /{owner}/{repo}/info/refs", func(w http.ResponseWriter, req *http.Request) {
		g.serveGit(w, req, req.URL.Query().Get("service"))
	})
	mux.HandleFunc("POST /{owner}/{repo}/{service}", func(w http.ResponseWriter, req *http.Request) {
		g.serveGit(w, req, req.PathValue("service"))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		g.failGit(w, req, token{}, errNotFound)
	})
	return mux
}

// serveGit answers one round of git's smart HTTP protocol.
func (g *GitHub) serveGit(w http.ResponseWriter, req *http.Request, service string) {
	sent, tokenErr := token{}, errBadCredentials
	if user, password, _ := req.BasicAuth(); user == "x-access-token" {
		sent, tokenErr = g.useToken(password)
	}
	repo := g.findRepo(req.PathValue("owner"), strings.TrimSuffix(req.PathValue("repo"), ".git"))
	if repo != nil && repo.public.Load() && req.Header.Get("Authorization") == "" {
		tokenErr = nil
	}
	var input []byte
	err := g.withFaults(req, w.Header(), func() (err error) {
		if err = admitFetch(sent, tokenErr, repo, service); err == nil && req.Method == http.MethodPost {
			input, err = readFetchRequest(req)
		}
		return err
	})
	if err != nil {
		g.failGit(w, req, sent, err)
		return
	}
	g.record(req, sent, http.StatusOK, nil)

	protocol := req.Header.Get("Git-Protocol")
	args := []string{"upload-pack", "--stateless-rpc"}
	w.Header().Set("Cache-Control", "no-cache")
	if req.Method == http.MethodPost {
		w.Header().Set("Content-Type", "application/x-"+uploadPack+"-result")
	} else {
		args = append(args, "--advertise-refs")
		w.Header().Set("Content-Type", "application/x-"+uploadPack+"-advertisement")
		const banner = "# service=" + uploadPack + "\n"
		fmt.Fprintf(w, "%04x%s0000", len(banner)+4, banner)
	}
	cmd := repo.git.command(req.Context(), append(args, ".")...)
	cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+protocol)
	cmd.Stdin, cmd.Stdout = bytes.NewReader(input), w
	_ = cmd.Run() // git tells the client of a failure inside the stream
}

func admitFetch(sent token, tokenErr error, repo *Repo, service string) error {
	const notFound = "Repository not found."
	switch {
	case errors.Is(tokenErr, ErrTokenTooNew):
		return InjectedError(http.StatusNotFound, notFound)
	case errors.Is(tokenErr, errSuspended):
		return tokenErr
	case tokenErr != nil:
		return &apiError{
			status: http.StatusUnauthorized, injected: asAPIError(tokenErr).injected,
			message: "Invalid username or token. Password authentication is not supported for Git operations.",
		}
	case !sent.sees(repo):
		return refuse(http.StatusNotFound, notFound)
	case service == receivePack, !sent.mayUse(repo, readContents):
		// GitHub words it so even for a fetch.
		return refuse(http.StatusForbidden, "Write access to repository not granted.")
	case service != uploadPack:
		return refuse(http.StatusForbidden, "Please upgrade your git client. Only the smart protocol is supported.")
	}
	return nil
}

// readFetchRequest reads it all first, since net/http closes the body once the answer starts.
func readFetchRequest(req *http.Request) ([]byte, error) {
	input, err := readBody(req)
	if err != nil || !strings.HasSuffix(req.Header.Get("Content-Encoding"), "gzip") {
		return input, err
	}
	inflated, err := gzip.NewReader(bytes.NewReader(input))
	if err == nil {
		input, err = io.ReadAll(http.MaxBytesReader(nil, inflated, maxBodyBytes))
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Could not inflate the request: "+err.Error())
	}
	return input, nil
}

func (g *GitHub) failGit(w http.ResponseWriter, req *http.Request, sent token, err error) {
	failure := asAPIError(err)
	g.record(req, sent, failure.status, err)
	if failure.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
	}
	http.Error(w, failure.message, failure.status)
}

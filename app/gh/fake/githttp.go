package fake

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

func (g *GitHub) newGitRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{owner}/{repo}/info/refs", func(w http.ResponseWriter, req *http.Request) {
		g.serveGit(w, req, req.URL.Query().Get("service"))
	})
	mux.HandleFunc("POST /{owner}/{repo}/{service}", func(w http.ResponseWriter, req *http.Request) {
		g.serveGit(w, req, req.PathValue("service"))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		g.failGit(w, req, Token{}, errNotFound)
	})
	return mux
}

// serveGit answers one round of git's smart HTTP protocol.
func (g *GitHub) serveGit(w http.ResponseWriter, req *http.Request, service string) {
	var token Token
	if user, password, _ := req.BasicAuth(); user == "x-access-token" {
		token = g.liveToken(password)
	}
	repo := g.findRepo(req.PathValue("owner"), strings.TrimSuffix(req.PathValue("repo"), ".git"))
	var input []byte
	err := g.withFaults(req, w.Header(), func() (err error) {
		if err = admitFetch(token, repo, service); err == nil && req.Method == http.MethodPost {
			input, err = readFetchRequest(req)
		}
		return err
	})
	if err != nil {
		g.failGit(w, req, token, err)
		return
	}
	g.record(req, token, http.StatusOK, nil)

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

func admitFetch(token Token, repo *Repo, service string) error {
	switch {
	case token.Value == "":
		return unauthorized("Invalid username or token. Password authentication is not supported for Git operations.")
	case repo == nil || !token.reaches(repo):
		return refuse(http.StatusNotFound, "Repository not found.")
	case service == receivePack, !token.Permissions.allow(readContents):
		// GitHub words it so even for a fetch.
		return refuse(http.StatusForbidden, "Write access to repository not granted.")
	case service != uploadPack:
		return refuse(http.StatusForbidden, "Please upgrade your git client. Only the smart protocol is supported.")
	}
	return nil
}

// readFetchRequest reads it all first, since net/http closes the body once the answer starts.
func readFetchRequest(req *http.Request) ([]byte, error) {
	body := req.Body
	if strings.HasSuffix(req.Header.Get("Content-Encoding"), "gzip") {
		inflated, err := gzip.NewReader(body)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "Could not inflate the request: "+err.Error())
		}
		body = inflated
	}
	input, err := io.ReadAll(http.MaxBytesReader(nil, body, maxBodyBytes))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Could not read the request: "+err.Error())
	}
	return input, nil
}

func (g *GitHub) failGit(w http.ResponseWriter, req *http.Request, token Token, err error) {
	failure := asAPIError(err)
	g.record(req, token, failure.status, err)
	if failure.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
	}
	http.Error(w, failure.message, failure.status)
}

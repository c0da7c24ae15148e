// Package fake is a local GitHub that refuses what the real one refuses.
//
// It is laid out like Enterprise Server: REST under /api/v3, and git over
// HTTP at /{owner}/{repo}.git, served from real bare repositories. It knows
// one App, which has a default [Installation] and may get more. The App talks to
// it over HTTP, while the methods of [Repo] and [Pull] play the people and show
// what was posted. Package faketest makes things go wrong.
//
// It has only the routes, parameters and fields that the App uses. It refuses any
// other parameter or key in a request, so that none is ignored unnoticed.
//
// The App can also be registered from a manifest, at /settings/apps/new or
// /organizations/{org}/settings/apps/new, and installed at
// /apps/{slug}/installations/new.
//
// Where GitHub's behaviour is undocumented, the fake takes the stricter
// reading: every length limit counts bytes, for example.
//
// All methods are safe for concurrent use and return copies. Those that take
// a context deliver their webhooks before they return; a delivery that fails
// shows in [GitHub.Deliveries] and is not an error.
package fake

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure [Start].
type Options struct {
	// Dir is where the repositories live. It is required, and the caller removes it.
	Dir string
	// PageSize caps per_page, so that short lists reach page 2. Zero leaves GitHub's cap of 100.
	PageSize int
	// Validate is an extra check of each REST request, and may read its body.
	// An error is answered with 422 and recorded as a refusal.
	Validate func(*http.Request) error
	// Faults is optional.
	Faults Faults
	// PagesURL, if set, is where a browser is sent for the pages of pull requests and files, under the same paths.
	PagesURL string
}

// GitHub is a running server.
type GitHub struct {
	options       Options
	url           string
	key           *rsa.PrivateKey
	webhookSecret string
	server        *http.Server
	restRoutes    *http.ServeMux
	webRoutes     *http.ServeMux
	lastID        atomic.Int64

	registration  atomic.Pointer[registration]
	webhookURL    atomic.Pointer[string]
	echoChecks    atomic.Bool
	loopbackHooks atomic.Bool

	serving    sync.RWMutex    // held for reading by each request, so that Close can wait for them
	background sync.WaitGroup  // the deliveries that a request causes: redeliveries, the ping, and echoes
	running    context.Context // ends with Close
	stop       context.CancelFunc

	mu            sync.Mutex // taken after Repo.mu, never before, and not held while git or a webhook runs
	repos         []*Repo
	installations []*Installation
	tokens        []*token
	tokensByValue map[string]*token
	manifestCodes map[string]time.Time // with their expiry
	requests      []Request
	deliveries    []Outgoing
}

// firstID does not fit 32 bits, like the ids that GitHub hands out today.
const firstID = 5_000_000_000

// Start serves a new, empty GitHub on a free loopback port. It needs git on the PATH.
func Start(options Options) (*GitHub, error) {
	if options.Dir == "" {
		return nil, errors.New("fake GitHub: Options.Dir is required")
	}
	if options.PageSize < 0 {
		return nil, fmt.Errorf("fake GitHub: Options.PageSize is %d, and cannot be negative", options.PageSize)
	}
	g, err := listen(options)
	if err != nil {
		return nil, fmt.Errorf("fake GitHub: %w", err)
	}
	return g, nil
}

func listen(options Options) (*GitHub, error) {
	_, gitErr := exec.LookPath("git")
	dir, err := filepath.Abs(options.Dir)
	if err := cmp.Or(gitErr, err, os.MkdirAll(options.Dir, 0o700)); err != nil {
		return nil, err
	}
	options.Dir = dir
	key, err := appKey()
	if err != nil {
		return nil, fmt.Errorf("generate the App's key: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	g := &GitHub{
		options:       options,
		url:           "http://" + listener.Addr().String(),
		key:           key,
		webhookSecret: rand.Text(),
		tokensByValue: map[string]*token{},
		manifestCodes: map[string]time.Time{},
	}
	g.running, g.stop = context.WithCancel(context.Background())
	g.registration.Store(&defaultRegistration)
	g.installations = []*Installation{{ID: installationID, github: g, permissions: granted}}
	g.lastID.Store(firstID)
	g.restRoutes, g.webRoutes = g.newRESTRoutes(), g.newWebRoutes()
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = g.server.Serve(listener) }() // ends with ErrServerClosed
	return g, nil
}

// URL is the server's address, without a trailing slash. The API is at URL() + "/api/v3".
func (g *GitHub) URL() string { return g.url }

// APIURL is the root of the REST API, without a trailing slash.
func (g *GitHub) APIURL() string { return g.url + apiPrefix }

// Close stops the server and waits for its handlers. What was recorded can still be read.
func (g *GitHub) Close() error {
	err := g.server.Close()
	g.stop()
	g.serving.Lock()
	defer g.serving.Unlock()
	g.background.Wait()
	return err
}

func (g *GitHub) serve(w http.ResponseWriter, req *http.Request) {
	g.serving.RLock()
	defer g.serving.RUnlock()
	switch {
	case g.running.Err() != nil:
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.HasPrefix(req.URL.Path, apiPrefix+"/"):
		g.restRoutes.ServeHTTP(w, req)
	default:
		g.webRoutes.ServeHTTP(w, req)
	}
}

func (g *GitHub) newID() int64 { return g.lastID.Add(1) }

// now has the whole seconds of GitHub's timestamps.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

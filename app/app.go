// Package app is the GitHub App: it takes webhooks, queues them, and works the queue.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// stopTimeout bounds how long Close waits for requests and for cancelled jobs to clean up.
const stopTimeout = 20 * time.Second

// Config holds the App's settings.
type Config struct {
	// Listen is a host and port. Port 0 picks a free one.
	Listen string
	// DataDir holds the database, the cache and the checkouts of running jobs.
	DataDir       string
	GitHubURL     string
	AppID         int64
	PrivateKey    []byte
	WebhookSecret string
	// CABundle, if set, is a file of certificates that GitHub is verified with.
	CABundle string
	// Sandbox runs every repository's code.
	Sandbox *sandbox.Runner
	// Workers is how many audits run at once; half the CPUs when zero.
	Workers int
	// StageTimeout, if set, replaces the default time for each stage of an audit.
	StageTimeout time.Duration
	// CacheBytes is the disk budget for kept installs and catalogs. With zero nothing is kept.
	CacheBytes int64
	// ForkDockerfiles allows Dockerfile builds, the least confined step, for pull requests from forks.
	ForkDockerfiles bool
	// Model, if set, drafts the descriptions that suggestions need.
	Model scan.Model
	// Logger is slog's default when nil.
	Logger *slog.Logger
}

// App is a running App.
type App struct {
	config      Config
	store       *store.Store
	queue       *store.Queue
	listener    net.Listener
	server      *http.Server
	failed      chan error
	closing     <-chan struct{}
	stopTending func()
	tending     sync.WaitGroup
}

// Start opens the database, resumes unfinished runs and begins to serve. ctx covers only that.
func Start(ctx context.Context, config Config) (*App, error) {
	if config.WebhookSecret == "" {
		return nil, errors.New("a webhook secret is required, since without one anybody could start audits")
	}
	if config.Sandbox == nil {
		return nil, errors.New("a sandbox is required, since pull requests bring their own code")
	}
	if err := config.Model.Check(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	github, err := gh.New(gh.Options{URL: config.GitHubURL, AppID: config.AppID, PrivateKey: config.PrivateKey, CABundle: config.CABundle})
	if err != nil {
		return nil, err
	}
	closing := make(chan struct{})
	a := &App{config: config, failed: make(chan error, 1), closing: closing, stopTending: sync.OnceFunc(func() { close(closing) })}
	if a.store, err = store.Open(ctx, config.DataDir); err != nil {
		return nil, err
	}
	if a.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; choose another address to listen on", err), a.store.Close())
	}
	if err := a.startQueue(ctx, github); err != nil {
		return nil, errors.Join(err, a.listener.Close(), a.store.Close())
	}
	a.server = &http.Server{Handler: a.routes(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { a.failed <- a.server.Serve(a.listener) }()
	return a, nil
}

func (a *App) routes() http.Handler {
	router := echo.New()
	router.POST("/webhook", a.webhook)
	router.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", func(c echo.Context) error {
		if err := a.store.Ping(c.Request().Context()); err != nil {
			return c.String(http.StatusServiceUnavailable, "the database does not answer\n")
		}
		return c.String(http.StatusOK, "ok\n")
	})
	return router
}

// Addr is the address that the App listens on.
func (a *App) Addr() net.Addr { return a.listener.Addr() }

// Wait blocks until ctx ends, or gives the error that stopped the App from serving.
func (a *App) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-a.failed:
		return err
	}
}

// Idle blocks until the App has no work left, or ctx ends. Suggestions follow a completed check.
func (a *App) Idle(ctx context.Context) error {
	const poll = 50 * time.Millisecond
	for ticks := time.Tick(poll); ; <-ticks {
		if busy, err := a.store.Busy(ctx); !busy {
			return err
		}
	}
}

// Close stops the App. Running audits are cancelled, and resume at the next start.
func (a *App) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	a.stopTending()
	a.tending.Wait()
	return errors.Join(a.server.Shutdown(ctx), a.queue.StopAndCancel(ctx), a.store.Close())
}

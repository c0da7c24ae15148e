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
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/worker"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

const (
	// stopTimeout bounds how long Close waits for requests and for cancelled jobs to clean up.
	stopTimeout  = 20 * time.Second
	quickWorkers = 8
)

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
	config   Config
	store    *store.Store
	queue    *store.Queue
	listener net.Listener
	server   *http.Server
	failed   chan error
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
	a := &App{config: config, failed: make(chan error, 1)}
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

func (a *App) startQueue(ctx context.Context, github *gh.App) error {
	// Whatever is there was left by a process that died.
	scratch, err := filepath.Abs(filepath.Join(a.config.DataDir, "checkouts"))
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	if err := a.config.Sandbox.Sweep(); err != nil {
		a.config.Logger.Warn("some old sandboxes could not be removed", "error", err)
	}

	cache, err := scan.OpenCache(filepath.Join(a.config.DataDir, "cache"), a.config.CacheBytes)
	if err != nil {
		return err
	}

	runs := &worker.Worker{
		Store: a.store, GitHub: github, Sandbox: a.config.Sandbox, Cache: cache, ScratchDir: scratch,
		StageTimeout: a.config.StageTimeout, ForkDockerfiles: a.config.ForkDockerfiles, Model: a.config.Model, Logger: a.config.Logger,
	}
	a.queue, err = a.store.NewQueue(&river.Config{
		Workers: runs.Workers(), MaxAttempts: worker.MaxAttempts, JobTimeout: worker.JobTimeout,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: cmp.Or(a.config.Workers, max(1, runtime.NumCPU()/2))},
			store.QuickQueue:   {MaxWorkers: quickWorkers},
		},
		Logger: slog.New(warningsOnly{a.config.Logger.Handler()}),
	})
	if err != nil {
		return err
	}
	return a.queue.Start(context.WithoutCancel(ctx))
}

// warningsOnly keeps River's routine lines out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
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
	const poll = 25 * time.Millisecond
	unfinished := river.NewJobListParams().First(1).States(
		rivertype.JobStateAvailable, rivertype.JobStateRunning, rivertype.JobStateRetryable, rivertype.JobStateScheduled)
	for ticks := time.Tick(poll); ; <-ticks {
		if jobs, err := a.queue.JobList(ctx, unfinished); err != nil || len(jobs.Jobs) == 0 {
			return err
		}
	}
}

// Close stops the App. Running audits are cancelled, and resume at the next start.
func (a *App) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return errors.Join(a.server.Shutdown(ctx), a.queue.StopAndCancel(ctx), a.store.Close())
}

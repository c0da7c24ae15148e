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
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/metrics"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/setup"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// App is a running App.
type App struct {
	config     Config
	db         *db.DB
	store      *store.Store
	queue      *queue.Queue
	client     *queue.Client
	background *background    // nil unless the process works jobs
	folder     *db.FolderLock // nil unless it does so on PostgreSQL
	metrics    *metrics.Metrics
	listener   net.Listener
	server     *http.Server
	router     atomic.Pointer[echo.Echo]
	probe      lastProbe
	// working means that there is a queue, which set-up starts while requests are being answered.
	working atomic.Bool
	// wizard is nil if the App had credentials when it started.
	wizard        *setup.Wizard
	setUpURL      string
	failed        chan error
	closing       <-chan struct{}
	beginClosing  func()
	awaitingSetUp sync.WaitGroup
}

// Start opens the database, resumes unfinished runs and begins to serve. ctx covers only that.
func Start(ctx context.Context, config Config) (*App, error) {
	if config.WebhookSecret == "" && !config.SetUp {
		return nil, errors.New("a webhook secret is required, since without one anybody could start audits")
	}
	if config.Sandbox == nil && config.Role != RoleWeb {
		return nil, errors.New("a sandbox is required, since pull requests bring their own code")
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	closing := make(chan struct{})
	a := &App{config: config, failed: make(chan error, 1), closing: closing, beginClosing: sync.OnceFunc(func() { close(closing) })}
	a.metrics = metrics.New(a.backlogs)
	launch, err := a.planLaunch()
	if err = cmp.Or(err, config.Check()); err != nil {
		return nil, err
	}
	if err := a.openDatabase(ctx); err != nil {
		return nil, err
	}
	a.queue = queue.New(a.db)
	a.store = store.New(a.db, a.queue)
	if a.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; choose another address to listen on", err), a.closeDatabase())
	}
	if err := launch(ctx); err != nil {
		return nil, errors.Join(err, a.listener.Close(), a.closeDatabase())
	}
	a.server = &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.router.Load().ServeHTTP(w, r) }),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelError),
	}
	go func() { a.fail(a.server.Serve(a.listener)) }()
	return a, nil
}

// planLaunch checks the settings before anything is opened, and gives the last step of Start.
func (a *App) planLaunch() (launch func(context.Context) error, err error) {
	credentials, source, err := setup.Resolve(setup.Credentials{
		AppID: a.config.AppID, PrivateKey: a.config.PrivateKey, WebhookSecret: a.config.WebhookSecret,
		GitHubURL: a.config.GitHubURL, PublicURL: a.config.PublicURL,
	}, a.config.DataDir)
	if err != nil {
		return nil, err
	}
	a.config.PublicURL = credentials.PublicURL
	if source == setup.Nowhere {
		return a.planSetUp()
	}
	github, err := a.useCredentials(credentials)
	return func(ctx context.Context) error { return a.work(ctx, github) }, err
}

// useCredentials comes before the queue and the routes that read the credentials.
func (a *App) useCredentials(c setup.Credentials) (*gh.App, error) {
	a.config.AppID, a.config.PrivateKey, a.config.WebhookSecret = c.AppID, c.PrivateKey, c.WebhookSecret
	a.config.PublicURL = cmp.Or(a.config.PublicURL, c.PublicURL)
	return gh.New(gh.Options{URL: a.config.GitHubURL, AppID: c.AppID, PrivateKey: c.PrivateKey, CABundle: a.config.CABundle, Called: a.metrics.Called})
}

func (a *App) work(ctx context.Context, github *gh.App) error {
	if err := a.startQueue(ctx, github); err != nil {
		return err
	}
	setup.RevokeLink(a.config.DataDir)
	a.working.Store(true)
	a.router.Store(a.routes(github))
	return nil
}

// fail ends Wait with the first error.
func (a *App) fail(err error) {
	select {
	case a.failed <- err:
	default:
	}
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

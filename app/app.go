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

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/metrics"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
)

// App is a running App.
type App struct {
	config      Config
	store       *store.Store
	queue       *store.Queue
	metrics     *metrics.Metrics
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
	if config.Sandbox == nil && config.Role != RoleWeb {
		return nil, errors.New("a sandbox is required, since pull requests bring their own code")
	}
	if err := config.Model.Check(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	closing := make(chan struct{})
	a := &App{config: config, failed: make(chan error, 1), closing: closing, stopTending: sync.OnceFunc(func() { close(closing) })}
	a.metrics = metrics.New(func(ctx context.Context) ([]store.Backlog, error) { return a.store.Backlogs(ctx) })
	github, err := gh.New(gh.Options{URL: config.GitHubURL, AppID: config.AppID, PrivateKey: config.PrivateKey, CABundle: config.CABundle, Called: a.metrics.Called})
	if err != nil {
		return nil, err
	}
	if err := a.openStore(ctx); err != nil {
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

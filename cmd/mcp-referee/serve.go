package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/app"
)

type serveCommand struct {
	Listen          string        `default:"127.0.0.1:8080" env:"REFEREE_LISTEN" help:"The address to listen on."`
	DataDir         string        `placeholder:"DIR" env:"REFEREE_DATA_DIR" help:"The folder for the database and for checkouts; in the user's state folder by default."`
	AppID           int64         `name:"app-id" placeholder:"ID" env:"REFEREE_APP_ID" help:"The App's id."`
	PrivateKeyFile  string        `placeholder:"FILE" env:"REFEREE_PRIVATE_KEY_FILE" help:"The App's private key."`
	WebhookSecret   string        `placeholder:"SECRET" env:"REFEREE_WEBHOOK_SECRET" help:"The webhook's secret. Prefer the variable, since other users can read a flag."`
	GitHubURL       string        `name:"github-url" default:"https://github.com" env:"REFEREE_GITHUB_URL" help:"GitHub, or an Enterprise Server."`
	Workers         uint16        `placeholder:"N" env:"REFEREE_WORKERS" help:"How many audits run at once; half the CPUs by default."`
	Timeout         time.Duration `placeholder:"DURATION" env:"REFEREE_TIMEOUT" help:"Time for each stage; by default 10m to install or build and 30s to start or list."`
	CacheSize       uint32        `default:"10240" placeholder:"MIB" env:"REFEREE_CACHE_SIZE" help:"Disk for kept installs and catalogs; 10240 by default, and 0 keeps nothing."`
	ForkDockerfiles bool          `env:"REFEREE_FORK_DOCKERFILES" help:"Build Dockerfiles, the least confined step, for pull requests from forks too."`

	PublicURL    string        `name:"public-url" placeholder:"URL" env:"REFEREE_PUBLIC_URL" help:"Where people and GitHub reach this App; without it, checks have no links to run pages."`
	DatabaseURL  string        `name:"database-url" placeholder:"URL" env:"REFEREE_DATABASE_URL" help:"A PostgreSQL database to use in place of SQLite. Prefer the variable, since other users can read a flag."`
	Role         string        `default:"all" enum:"all,web,worker," env:"REFEREE_ROLE" help:"The part that this process plays: all, web or worker."`
	KeepDays     uint16        `default:"90" placeholder:"N" env:"REFEREE_KEEP_DAYS" help:"Days that an old run and its page are kept; 90 by default, and 0 is for ever."`
	Drain        time.Duration `default:"25s" placeholder:"DURATION" env:"REFEREE_DRAIN" help:"How long running audits may go on after SIGTERM; 25s by default."`
	MetricsToken string        `placeholder:"TOKEN" env:"REFEREE_METRICS_TOKEN" help:"A bearer token for /metrics to ask for. Prefer the variable, since other users can read a flag."`

	Sandbox sandboxFlags `embed:"" group:"Sandbox"`
	LLM     modelFlags   `embed:"" group:"Language model"`
}

func (c *serveCommand) checkFlags() error {
	var missing []string
	for _, setting := range []struct {
		absent bool
		name   string
	}{{c.AppID <= 0, "REFEREE_APP_ID"}, {c.PrivateKeyFile == "", "REFEREE_PRIVATE_KEY_FILE"}, {c.WebhookSecret == "", "REFEREE_WEBHOOK_SECRET"}} {
		if setting.absent {
			missing = append(missing, setting.name)
		}
	}
	switch {
	case len(missing) > 0:
		return fmt.Errorf("set %s from the App's settings on GitHub; docs/installing.md says how to create it, and `mcp-referee demo` needs none", strings.Join(missing, ", "))
	case c.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, streams console) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	key, err := os.ReadFile(c.PrivateKeyFile)
	if err != nil {
		return fmt.Errorf("reading REFEREE_PRIVATE_KEY_FILE: %w", err)
	}
	dataDir, err := c.makeDataDir()
	if err != nil {
		return fmt.Errorf("making the data folder; set REFEREE_DATA_DIR to one that is writable: %w", err)
	}
	runner, err := c.Sandbox.confinedRunner(ctx, filepath.Join(dataDir, "sandboxes"))
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(streams.err, nil))
	for _, gap := range runner.Unenforced() {
		log.Warn("a sandbox limit is not enforced", "detail", gap)
	}
	for _, gap := range runner.UnknownRegistries() {
		log.Warn("a package registry is unknown", "detail", gap)
	}

	running, err := app.Start(ctx, app.Config{
		Listen: c.Listen, DataDir: dataDir, GitHubURL: c.GitHubURL, AppID: c.AppID, PrivateKey: key, WebhookSecret: c.WebhookSecret,
		CABundle: c.Sandbox.CABundle, Sandbox: runner, Workers: int(c.Workers), StageTimeout: c.Timeout, Logger: log,
		CacheBytes: int64(c.CacheSize) << 20, ForkDockerfiles: c.ForkDockerfiles, Model: c.LLM.model(),
		PublicURL: c.PublicURL, DatabaseURL: c.DatabaseURL, Role: app.Role(c.Role), Retention: time.Duration(c.KeepDays) * 24 * time.Hour, DrainTimeout: c.Drain,
		MetricsToken: c.MetricsToken,
	})
	if err != nil {
		return err
	}
	log.Info("listening", "address", running.Addr().String(), "sandbox", runner.Backend(), "data", dataDir)
	return errors.Join(running.Wait(ctx), running.Close())
}

func (c *serveCommand) makeDataDir() (string, error) {
	dir := c.DataDir
	if dir == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(state) {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", err
			}
			state = filepath.Join(home, ".local", "state")
		}
		dir = filepath.Join(state, "mcp-referee")
	}
	return dir, os.MkdirAll(dir, 0o700)
}

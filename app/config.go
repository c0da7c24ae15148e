package app

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/setup"
	"github.com/mcp-referee/mcp-referee/audit/fix"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Role is the part of the App that a process plays.
type Role string

// The roles. Processes with different ones share a PostgreSQL database.
const (
	RoleAll Role = "all"
	// RoleWeb takes webhooks and serves pages.
	RoleWeb Role = "web"
	// RoleWorker works the queue.
	RoleWorker Role = "worker"
)

// Config holds the App's settings.
type Config struct {
	// Listen is a host and port. Port 0 picks a free one.
	Listen string
	// PublicURL is where people reach the App, which may end in a prefix that a proxy strips.
	// Without it, or one from set-up, checks have no links to run pages.
	PublicURL string
	// DataDir holds the SQLite database, the cache, the checkouts of running jobs and the credentials from set-up.
	DataDir string
	// DatabaseURL, if set, names a PostgreSQL database to use in place of SQLite.
	DatabaseURL string
	// Role is RoleAll when empty.
	Role Role
	// Retention is how long a run is kept once it is no longer current. With zero, for ever.
	Retention time.Duration
	// ReinstallEvery is how often each default branch's package is installed afresh. With zero, never.
	ReinstallEvery time.Duration
	// DrainTimeout is how long Close lets running audits go on before it cancels them.
	DrainTimeout time.Duration

	GitHubURL     string
	AppID         int64
	PrivateKey    []byte
	WebhookSecret string
	// CABundle, if set, is a file of certificates that GitHub is verified with, beside the host's.
	CABundle string
	// Sandbox runs every repository's code. RoleWeb needs none.
	Sandbox *sandbox.Runner
	// Workers is how many audits run at once; half the CPUs when zero.
	Workers int
	// StageTimeout, if set, replaces the default time for each stage of an audit.
	StageTimeout time.Duration
	// SkipListening is as in scan.Scanner.
	SkipListening bool
	// CacheBytes is the disk budget for kept installs and catalogs. With zero nothing is kept.
	CacheBytes int64
	// ForkDockerfiles allows Dockerfile builds, the least confined step, for pull requests from forks.
	ForkDockerfiles bool
	// Model, if set, drafts the descriptions that suggestions need.
	Model fix.Model
	// MetricsToken, if set, is the bearer token that /metrics asks for.
	MetricsToken string
	// Logger is slog's default when nil.
	Logger *slog.Logger
}

// Credentials gives those in force, and finds what Start would refuse in the settings. It makes no request.
func (c Config) Credentials() (setup.Credentials, setup.Source, error) {
	credentials, source, err := setup.Resolve(setup.Credentials{
		AppID: c.AppID, PrivateKey: c.PrivateKey, WebhookSecret: c.WebhookSecret, GitHubURL: c.GitHubURL, PublicURL: c.PublicURL,
	}, c.DataDir)
	_, inSite := gh.NewSite(c.GitHubURL, c.CABundle)
	return credentials, source, cmp.Or(err, inSite, c.checkRole(), c.Model.Check())
}

func (c Config) checkRole() error {
	switch cmp.Or(c.Role, RoleAll) {
	case RoleAll:
		return nil
	case RoleWeb, RoleWorker:
		if c.DatabaseURL != "" {
			return nil
		}
		return fmt.Errorf("the role %s shares its work with other processes, which SQLite cannot; "+
			"set REFEREE_DATABASE_URL to a PostgreSQL URL, or use the role all", c.Role)
	}
	return fmt.Errorf("there is no role %q; use all, web or worker", c.Role)
}

// SandboxDir is the folder for the workspaces of Sandbox.
func (c Config) SandboxDir() string { return filepath.Join(c.DataDir, "sandboxes") }

func (c Config) checkoutDir() string { return filepath.Join(c.DataDir, "checkouts") }

// WorkFolders are those that no audit can do without, the data folder first. Each may have a disk of its own.
func (c Config) WorkFolders() []string { return []string{c.DataDir, c.checkoutDir(), c.SandboxDir()} }

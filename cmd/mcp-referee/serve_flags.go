package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/app"
)

// appFlags are the App's settings, which serve and doctor share.
type appFlags struct {
	Listen          string        `default:"127.0.0.1:8080" env:"REFEREE_LISTEN" help:"The address to listen on."`
	DataDir         string        `placeholder:"DIR" env:"REFEREE_DATA_DIR" help:"The folder for the database, caches and the credentials from /setup; in the user's state folder by default."`
	AppID           int64         `name:"app-id" placeholder:"ID" env:"REFEREE_APP_ID" help:"The App's id. Without this and the next two, /setup creates the App."`
	PrivateKeyFile  string        `placeholder:"FILE" env:"REFEREE_PRIVATE_KEY_FILE" help:"The App's private key."`
	WebhookSecret   string        `placeholder:"SECRET" env:"REFEREE_WEBHOOK_SECRET" help:"The webhook's secret. Prefer the variable, since other users can read a flag."`
	GitHubURL       string        `name:"github-url" default:"https://github.com" env:"REFEREE_GITHUB_URL" help:"GitHub, or an Enterprise Server."`
	Workers         uint16        `placeholder:"N" env:"REFEREE_WORKERS" help:"How many audits run at once; half the CPUs by default."`
	Timeout         time.Duration `placeholder:"DURATION" env:"REFEREE_TIMEOUT" help:"Time for each stage; by default 10m to install or build and 30s to start or list."`
	CacheSize       uint32        `default:"10240" placeholder:"MIB" env:"REFEREE_CACHE_SIZE" help:"Disk for kept installs and catalogs; 10240 by default, and 0 keeps nothing."`
	ReinstallEvery  time.Duration `default:"24h" placeholder:"DURATION" env:"REFEREE_REINSTALL_EVERY" help:"How often each default branch's package is installed afresh; 24h by default, and 0 is never."`
	ForkDockerfiles bool          `env:"REFEREE_FORK_DOCKERFILES" help:"Build Dockerfiles, the least confined step, for pull requests from forks too."`

	PublicURL    string        `name:"public-url" placeholder:"URL" env:"REFEREE_PUBLIC_URL" help:"Where people and GitHub reach this App; without it or one from /setup, checks have no links to run pages."`
	DatabaseURL  string        `name:"database-url" placeholder:"URL" env:"REFEREE_DATABASE_URL" help:"A PostgreSQL database to use in place of SQLite. Prefer the variable, since other users can read a flag."`
	Role         string        `default:"all" enum:"all,web,worker" env:"REFEREE_ROLE" help:"The part that this process plays: all, web or worker."`
	KeepDays     uint16        `default:"90" placeholder:"N" env:"REFEREE_KEEP_DAYS" help:"Days that an old run and its page are kept; 90 by default, and 0 is for ever."`
	Drain        time.Duration `default:"25s" placeholder:"DURATION" env:"REFEREE_DRAIN" help:"How long running audits may go on after SIGTERM; 25s by default."`
	MetricsToken string        `placeholder:"TOKEN" env:"REFEREE_METRICS_TOKEN" help:"A bearer token for /metrics to ask for. Prefer the variable, since other users can read a flag."`
	LogFormat    string        `default:"text" enum:"text,json" env:"REFEREE_LOG_FORMAT" help:"The form of the log on stderr: text or json."`
	LogLevel     string        `default:"info" enum:"debug,info,warn,error" env:"REFEREE_LOG_LEVEL" help:"The least that is logged: debug, info, warn or error."`

	Sandbox sandboxFlags `embed:"" group:"Sandbox"`
	LLM     modelFlags   `embed:"" group:"Language model"`
}

// config has all but the sandbox and the logger. It creates nothing.
func (f appFlags) config() (config app.Config, err error) {
	switch {
	case f.Timeout < 0:
		return config, errors.New("--timeout cannot be negative")
	case f.ReinstallEvery < 0:
		return config, errors.New("--reinstall-every cannot be negative; 0 turns it off")
	case f.Drain < 0:
		return config, errors.New("--drain cannot be negative")
	}
	config = app.Config{
		Listen: f.Listen, GitHubURL: f.GitHubURL, AppID: f.AppID, WebhookSecret: f.WebhookSecret,
		CABundle: f.Sandbox.CABundle, Workers: int(f.Workers), StageTimeout: f.Timeout,
		CacheBytes: int64(f.CacheSize) << 20, ForkDockerfiles: f.ForkDockerfiles, Model: f.LLM.model(),
		PublicURL: f.PublicURL, DatabaseURL: f.DatabaseURL, Role: app.Role(f.Role), ReinstallEvery: f.ReinstallEvery,
		Retention: time.Duration(f.KeepDays) * 24 * time.Hour, DrainTimeout: f.Drain, MetricsToken: f.MetricsToken,
	}
	if config.PrivateKey, err = readKey(f.PrivateKeyFile); err != nil {
		return config, err
	}
	if config.DataDir, err = f.dataDir(); err != nil {
		return config, fmt.Errorf("%w: %w", errNoDataDir, err)
	}
	return config, nil
}

var errNoDataDir = errors.New("there is no place for the data folder, so set REFEREE_DATA_DIR")

func readKey(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	// An error would quote the path. The second form is the first in base64.
	if strings.Contains(path, "PRIVATE KEY") || strings.HasPrefix(path, "LS0tLS1CRUdJTi") {
		return nil, errors.New("REFEREE_PRIVATE_KEY_FILE holds a key; put that in a file, and give the file's path")
	}
	key, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading REFEREE_PRIVATE_KEY_FILE: %w", err)
	}
	if len(key) == 0 {
		return nil, fmt.Errorf("REFEREE_PRIVATE_KEY_FILE names %s, which is empty; use the .pem file from the App's settings page", path)
	}
	return key, nil
}

func (f appFlags) dataDir() (string, error) {
	if f.DataDir != "" {
		return f.DataDir, nil
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "mcp-referee"), nil
}

func (f appFlags) needsSandbox() bool { return app.Role(f.Role) != app.RoleWeb }

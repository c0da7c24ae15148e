// Package doctor checks what the App needs of its settings, of GitHub, of its database and of its disk. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/mcp-referee/mcp-referee/app"
	"github.com/mcp-referee/mcp-referee/app/internal/setup"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/sandbox/disk"
)

// State is how a check came out.
type State string

// The states. Warn is for what the App works without.
const (
	OK   State = "ok"
	Warn State = "warn"
	Fail State = "FAIL"
)

// Result is one check. Unless it is OK, its Detail says how to mend it.
type Result struct {
	State           State
	Subject, Detail string
}

// stepTimeout is for each thing that is asked over the network.
const stepTimeout = 30 * time.Second

type checker struct {
	config   app.Config
	onResult func(Result)
	measure  func(dir string) (disk.Room, error)
}

func (c checker) report(state State, subject, format string, args ...any) {
	c.onResult(Result{state, subject, fmt.Sprintf(format, args...)})
}

// Examine reports each result as it comes. Where no App has started and there are no credentials, it uses
// no network, and only a worker fails: the host may be meant for the command line alone.
func Examine(ctx context.Context, config app.Config, onResult func(Result)) {
	checker{config, onResult, disk.Measure}.run(ctx)
}

func (c checker) run(ctx context.Context) {
	config := c.config
	credentials, source, err := config.Credentials()
	if source == setup.Nowhere {
		c.withoutCredentials(ctx, err)
		return
	}
	c.disk(Fail)
	c.database(ctx)
	if err != nil {
		c.report(Fail, "settings", "%v", err)
		return
	}
	if source == setup.FromFolder && setup.Exposed(config.DataDir) {
		c.report(Warn, "app", "other users can read the credentials in %s; run chmod -R go= on it", setup.Folder(config.DataDir))
	}
	c.github(ctx, credentials)
}

func (c checker) withoutCredentials(ctx context.Context, inSettings error) {
	if setup.WasStarted(c.config.DataDir) {
		c.disk(Fail)
		c.database(ctx)
	} else {
		c.disk(Warn)
	}
	if inSettings != nil {
		c.report(Warn, "settings", "%v", inSettings)
	}
	if c.config.Role == app.RoleWorker {
		c.report(Fail, "app", "%v", setup.WorkerLacksCredentials(c.config.DataDir))
	} else {
		c.report(OK, "app", "no credentials, which only the App needs; `mcp-referee serve` prints a link that creates them")
	}
}

func (c checker) database(ctx context.Context) {
	// A SQLite file is read whole, however long that takes.
	if c.config.DatabaseURL != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, stepTimeout)
		defer cancel()
	}
	switch found, err := db.Inspect(ctx, c.config.DataDir, c.config.DatabaseURL); {
	case err != nil && c.config.DatabaseURL != "":
		c.report(Fail, "database", "the App cannot use the database of REFEREE_DATABASE_URL: %v", err)
	case err != nil:
		c.report(Fail, "database", "the App cannot use %s: %v", found.Where, err)
	case !found.Exists:
		c.report(OK, "database", "%s is new; serve fills it when it starts", found.Where)
	case found.Version > found.Newest:
		c.report(Fail, "database", "%s has version %d and this program knows only %d; run the newer release that wrote it", found.Where, found.Version, found.Newest)
	case found.Version < found.Newest:
		c.report(Warn, "database", "%s has version %d; back it up, since serve migrates it to %d when it starts", found.Where, found.Version, found.Newest)
	default:
		c.report(OK, "database", "%s, version %d", found.Where, found.Version)
	}
}

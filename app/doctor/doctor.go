// Package doctor checks what the App needs of its settings, of GitHub, of its database and of its disk. It changes nothing.
package doctor

import (
	"cmp"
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

type exam struct {
	config  app.Config
	tell    func(Result)
	measure func(dir string) (disk.Room, error)
}

func (e exam) say(state State, subject, format string, args ...any) {
	e.tell(Result{state, subject, fmt.Sprintf(format, args...)})
}

// Examine tells each result as it comes. Where no App has started and there are no credentials, it uses
// no network, and only a worker fails: the host may be meant for the command line alone.
func Examine(ctx context.Context, config app.Config, tell func(Result)) {
	exam{config, tell, disk.Measure}.run(ctx)
}

func (e exam) run(ctx context.Context) {
	config := e.config
	credentials, source, err := setup.Resolve(setup.Credentials{
		AppID: config.AppID, PrivateKey: config.PrivateKey, WebhookSecret: config.WebhookSecret, GitHubURL: config.GitHubURL, PublicURL: config.PublicURL,
	}, config.DataDir)
	err = cmp.Or(err, config.Check())
	if source == setup.Nowhere {
		e.withoutCredentials(ctx, err)
		return
	}
	e.disk(Fail)
	e.database(ctx)
	if err != nil {
		e.say(Fail, "settings", "%v", err)
		return
	}
	if source == setup.FromFolder && setup.Exposed(config.DataDir) {
		e.say(Warn, "app", "other users can read the credentials in %s; run chmod -R go= on it", setup.Folder(config.DataDir))
	}
	e.github(ctx, credentials)
}

func (e exam) withoutCredentials(ctx context.Context, inSettings error) {
	if setup.Begun(e.config.DataDir) {
		e.disk(Fail)
		e.database(ctx)
	} else {
		e.disk(Warn)
	}
	if inSettings != nil {
		e.say(Warn, "settings", "%v", inSettings)
	}
	if e.config.Role == app.RoleWorker {
		e.say(Fail, "app", "%v", setup.WorkerLacksCredentials(e.config.DataDir))
	} else {
		e.say(OK, "app", "no credentials, which only the App needs; `mcp-referee serve` prints a link that creates them")
	}
}

func (e exam) database(ctx context.Context) {
	// A SQLite file is read whole, however long that takes.
	if e.config.DatabaseURL != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, stepTimeout)
		defer cancel()
	}
	switch found, err := db.Inspect(ctx, e.config.DataDir, e.config.DatabaseURL); {
	case err != nil && e.config.DatabaseURL != "":
		e.say(Fail, "database", "the App cannot use the database of REFEREE_DATABASE_URL: %v", err)
	case err != nil:
		e.say(Fail, "database", "the App cannot use %s: %v", found.Where, err)
	case !found.Exists:
		e.say(OK, "database", "%s is new; serve fills it when it starts", found.Where)
	case found.Version > found.Newest:
		e.say(Fail, "database", "%s has version %d and this program knows only %d; run the newer release that wrote it", found.Where, found.Version, found.Newest)
	case found.Version < found.Newest:
		e.say(Warn, "database", "%s has version %d; back it up, since serve migrates it to %d when it starts", found.Where, found.Version, found.Newest)
	default:
		e.say(OK, "database", "%s, version %d", found.Where, found.Version)
	}
}

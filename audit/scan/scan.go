// Package scan is the one pipeline that the command line and the App share: from a checkout, a
// command or a saved catalog to a judged and located report.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/audit/internal/poison"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

const (
	defaultBuildTimeout = 10 * time.Minute
	defaultStartTimeout = 30 * time.Second
)

// Scanner holds the settings of an audit. Its methods give an error only for a fault that is
// not the audited server's, such as the end of the context; all else is in the report.
type Scanner struct {
	Policy audit.Policy
	// Timeout is the time for each stage. When it is zero, installing and building get ten
	// minutes each, and starting and listing thirty seconds each.
	Timeout time.Duration
	// Env holds K=V pairs for the server, which override the config's.
	Env []string
	// Source is where findings are located. When it is empty, those of a checkout are located
	// in its head, and others are not located.
	Source string
	// Cache, if set, saves the audit of a checkout the work that an earlier one did.
	Cache *Cache
	// Credentials lets installs use the operator's logins to private registries.
	Credentials bool
	// HeadDockerfiles allows the head's Dockerfile builds, which are the least confined step.
	HeadDockerfiles bool
	// AllowCalls lets the policy's calls be made outside a sandbox, where they can have real effects.
	AllowCalls bool
	// LearnVariation lists the head twice, for a catalog that is saved as the base of later audits.
	LearnVariation bool
	// Progress, if set, is told of each stage as it begins.
	Progress func(step string)
	// Later, if set, lets Checkout return while installed dependencies are still being deleted. It
	// gets a function that waits for that, to be called once the Result has been used.
	Later func(awaitRemoval func() error)

	// Checkout sets these.
	steps   *[]Step
	stepsOf string
	removal *removal
	// listening, if set, is told when a server has been listed and is only being listened to.
	listening func()
}

// Catalog audits a catalog, running nothing. base may be nil.
func (s Scanner) Catalog(ctx context.Context, head, base *audit.Catalog) (*Result, error) {
	return s.single(ctx, head, nil, base, nil)
}

// Command audits a program that the caller trusts, as a plain child process in dir. base may be nil.
func (s Scanner) Command(ctx context.Context, args []string, dir string, base *audit.Catalog) (*Result, error) {
	s.rememberForCommand(args)
	s.progress("starting %s", text.Line(args[0]))
	collector := s.collector(connection{start: sandbox.StartTrusted, command: sandbox.Command{Args: args, Dir: dir, Env: s.Env}})
	collector.Brief = true
	return s.live(ctx, collector, base)
}

// live audits a server that runs outside a sandbox.
func (s Scanner) live(ctx context.Context, collector mcp.Collector, base *audit.Catalog) (*Result, error) {
	prepareToLint()
	collector.Listen = ListenFor
	catalog, failure := collector.Collect(ctx)
	if s.LearnVariation && failure == nil {
		s.progress("listing it again, to learn what varies")
		catalog = learnLive(ctx, collector, catalog)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.single(ctx, catalog, failure, base, &collector)
}

// single audits a server that is not part of a checkout. collector is nil if it is not running.
func (s Scanner) single(ctx context.Context, catalog *audit.Catalog, failure *audit.Failure, base *audit.Catalog, collector *mcp.Collector) (*Result, error) {
	name := "server"
	if catalog != nil {
		name = cmp.Or(text.Shorten(secret.Mask(jsontree.Lenient(catalog.ServerInfo).Get("name").Text()), 100), name)
	}
	subject := pair{
		server: recipe.Server{Recipe: audit.Recipe{Path: "."}, Anchors: []string{"package.json", "pyproject.toml", "go.mod"}},
		head:   s.lint(name, catalog, failure),
		alone:  true,
	}
	if subject.calls = s.callUnconfined(ctx, collector, subject.head); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if base != nil {
		subject.base = s.aligned(s.lint(name, base, nil), subject.head.Catalog)
	}
	return s.judge(ctx, []pair{subject}, s.Source)
}

// prepareToLint uses the time that a server takes to start.
func prepareToLint() {
	poison.Prepare()
	tokens.Prepare()
}

// lint also takes what a failed server gave, since its findings often explain the failure.
func (s Scanner) lint(name string, catalog *audit.Catalog, failure *audit.Failure) *audit.Snapshot {
	if failure == nil {
		failure = mcp.NothingListed(catalog)
	}
	catalog = catalog.Masked()
	snapshot := &audit.Snapshot{Name: name, Catalog: catalog, Failure: failure}
	if catalog != nil {
		counted := parallel.Ahead(func() tokenCount { return countTokens(catalog) })
		snapshot.Findings = rules.LintFor(catalog, s.Policy.Clients)
		snapshot.Classic = rules.ClassicScore(snapshot.Findings)
		snapshot.Tokens, snapshot.ToolTokens = counted().total, counted().tools
	}
	return snapshot
}

func (s Scanner) progress(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

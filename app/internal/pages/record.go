// Package pages makes and serves the run pages and the score badges. A worker boils an audit down
// to a bounded record, and any process with the database can show that.
package pages

import (
	"slices"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/build"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/checks"
)

// Lengths are in characters.
const (
	maxName     = 200
	maxSentence = 2000
	maxBlock    = 10_000
)

const (
	maxServers = 20
	maxSteps   = 16
)

// record is all that a run's page shows of its audit. Its texts are bounded and masked, and hold
// no invisible character. It is stored, so a JSON key keeps its name and meaning.
type record struct {
	Headline     string          `json:"Headline"`
	Verdict      audit.Verdict   `json:"Verdict"`
	Blocks       bool            `json:"Blocks"`
	Problem      string          `json:"Problem"`
	ProblemPlace *audit.Location `json:"ProblemPlace"`
	Notices      bounded[string] `json:"Notices"`
	PolicyOrigin string          `json:"PolicyOrigin"`
	Config       string          `json:"Config"`
	Servers      bounded[server] `json:"Servers"`
	Patch        patchState      `json:"Patch"`
	// PatchDue is when a pending patch counts as late.
	PatchDue time.Time  `json:"PatchDue"`
	SARIF    sarifState `json:"SARIF"`
}

// bounded is the first entries of a list.
type bounded[T any] struct {
	Shown []T `json:"Shown"`
	Total int `json:"Total"`
}

// Hidden counts the entries that were left out.
func (b bounded[T]) Hidden() int { return b.Total - len(b.Shown) }

func bound[From, To any](all []From, limit int, convert func(From) To) bounded[To] {
	list := bounded[To]{Total: len(all)}
	for _, entry := range all[:min(len(all), limit)] {
		list.Shown = append(list.Shown, convert(entry))
	}
	return list
}

type server struct {
	Name     string        `json:"Name"`
	Outcome  audit.Outcome `json:"Outcome"`
	NotSetUp bool          `json:"NotSetUp"`
	// Head and Base are nil for a side that was not audited.
	Head        *figures                  `json:"Head"`
	Base        *figures                  `json:"Base"`
	Failure     *failure                  `json:"Failure"`
	BaseFailure *failure                  `json:"BaseFailure"`
	Blockers    bounded[string]           `json:"Blockers"`
	Raised      bounded[finding]          `json:"Raised"`
	Fixed       bounded[finding]          `json:"Fixed"`
	Old         bounded[finding]          `json:"Old"`
	Ignored     int                       `json:"Ignored"`
	Contracts   bounded[audit.Guarantee]  `json:"Contracts"`
	Changes     bounded[audit.Change]     `json:"Changes"`
	Tokens      bounded[audit.ToolTokens] `json:"Tokens"`
	Trial       string                    `json:"Trial"`
	Withheld    bounded[audit.Withheld]   `json:"Withheld"`
	Steps       bounded[build.Step]       `json:"Steps"`
}

// figures are what one side of a comparison comes to.
type figures struct {
	Score     audit.Score `json:"Score"`
	Tools     int         `json:"Tools"`
	Tokens    int         `json:"Tokens"`
	Errors    int         `json:"Errors"`
	Warnings  int         `json:"Warnings"`
	Infos     int         `json:"Infos"`
	Protocols string      `json:"Protocols"`
}

type failure struct {
	Stage   audit.Stage     `json:"Stage"`
	Message string          `json:"Message"`
	Log     string          `json:"Log"`
	Tried   bounded[string] `json:"Tried"`
}

type finding struct {
	Rule     string         `json:"Rule"`
	Severity audit.Severity `json:"Severity"`
	Status   audit.Status   `json:"Status"`
	Message  string         `json:"Message"`
	// Item and Pointer name the place in the catalog, and Place that in the sources.
	Kind    audit.Kind      `json:"Kind"`
	Item    string          `json:"Item"`
	Pointer string          `json:"Pointer"`
	Place   *audit.Location `json:"Place"`
	Source  []sourceLine    `json:"Source"`
	Fix     string          `json:"Fix"`
}

// recorder makes records of one result.
type recorder struct {
	*scan.Result
	sources sources
	// limit is the most entries of a list.
	limit int
}

func (r *recorder) record() record {
	verdict := r.Report
	made := record{
		Headline: sentence(report.Headline(verdict)), Verdict: verdict.Verdict, Blocks: checks.Blocks(verdict),
		Notices: bound(verdict.Notices, r.limit, sentence), PolicyOrigin: sentence(verdict.PolicyOrigin), Config: block(verdict.Config),
	}
	if problem := verdict.Problem; problem != nil {
		made.Problem, made.ProblemPlace = sentence(problem.Message), problem.Location
	}
	// Those that block come first, so that the limit leaves out the others.
	var blocking, others []int
	for i, s := range verdict.Servers {
		if len(s.Blockers) > 0 || s.Failure != nil && !s.NotSetUp {
			blocking = append(blocking, i)
		} else {
			others = append(others, i)
		}
	}
	made.Servers = bound(append(blocking, others...), min(r.limit, maxServers), r.server)
	return made
}

func (r *recorder) server(index int) server {
	s := r.Report.Servers[index]
	isOthers := func(step build.Step) bool { return step.Server != s.Name }
	made := server{
		Name: name(s.Name), Outcome: s.Outcome, NotSetUp: s.NotSetUp, Ignored: s.Ignored, Trial: sentence(report.Trial(s)),
		Head: figuresOf(&s), Base: figuresOf(r.Base(index)), Failure: r.failure(s.Failure), BaseFailure: r.failure(s.BaseFailure),
		Blockers: bound(s.Blockers, r.limit, sentence),
		Raised:   bound(s.Raised(), r.limit, r.finding),
		Fixed:    bound(s.With(audit.StatusFixed), r.limit, r.finding),
		Old:      bound(slices.DeleteFunc(s.With(audit.StatusExisting), audit.Finding.IsRaised), r.limit, r.finding),
		Contracts: bound(s.Contracts, r.limit, func(g audit.Guarantee) audit.Guarantee {
			return audit.Guarantee{State: g.State, Summary: sentence(g.Summary), Reason: sentence(g.Reason)}
		}),
		Changes: bound(s.Changes, r.limit, func(c audit.Change) audit.Change {
			return audit.Change{Breaking: c.Breaking, ClaimsSafety: c.ClaimsSafety, Message: sentence(c.Message), Diff: block(c.Diff)}
		}),
		Steps: bound(slices.DeleteFunc(slices.Clone(r.Steps), isOthers), maxSteps, func(step build.Step) build.Step {
			step.Server, step.Command, step.Log = "", sentence(step.Command), logEnd(step.Log)
			return step
		}),
	}
	if s.Budget != nil {
		made.Tokens = bound(s.Budget.Tools, r.limit, func(tool audit.ToolTokens) audit.ToolTokens {
			tool.Name = name(tool.Name)
			return tool
		})
	}
	if s.Trial != nil {
		made.Withheld = bound(s.Trial.Withheld, r.limit, func(fix audit.Withheld) audit.Withheld {
			return audit.Withheld{Title: sentence(fix.Title), Reason: sentence(fix.Reason)}
		})
	}
	return made
}

func figuresOf(s *audit.Server) *figures {
	if s == nil || s.Score == nil {
		return nil
	}
	counts := map[audit.Severity]int{}
	for _, f := range s.Findings {
		if f.Status != audit.StatusFixed {
			counts[f.Severity]++
		}
	}
	return &figures{
		Score: *s.Score, Tools: s.Tools, Tokens: s.Tokens, Protocols: name(strings.Join(s.Protocols, ", ")),
		Errors: counts[audit.Error], Warnings: counts[audit.Warning], Infos: counts[audit.Info],
	}
}

func (r *recorder) failure(f *audit.Failure) *failure {
	if f == nil {
		return nil
	}
	return &failure{Stage: f.Stage, Message: sentence(f.Message), Log: logEnd(f.Log), Tried: bound(f.Tried, r.limit, sentence)}
}

func (r *recorder) finding(f audit.Finding) finding {
	made := finding{
		Rule: f.Rule, Severity: f.Severity, Status: f.Status, Message: sentence(f.Message),
		Kind: f.Kind, Item: name(f.Name), Pointer: name(f.Pointer), Place: f.Location, Source: r.sources.around(f),
	}
	if fix := f.Fix; fix != nil {
		made.Fix = sentence(strings.Join(strings.Fields(fix.Title+". "+fix.Caution+" "+fix.Question), " "))
	}
	return made
}

package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Stop is why a server could not be audited, and what to do about it.
type Stop struct {
	// Reason is the failure's message, and NextStep what it leaves unsaid, which may be nothing.
	Reason, NextStep string
	// Telling is the few lines of the log that most likely name the cause. Log is all of it, unless Telling is.
	Telling, Log string
	Tried        []string
}

func (v View) stop(server audit.Server) *Stop {
	failure := server.Failure
	if failure == nil {
		return nil
	}
	stop := &Stop{Reason: failure.Message, NextStep: v.nextStep(server), Tried: failure.Tried, Log: strings.Trim(text.Block(failure.Log), "\n")}
	if stop.Log == "" && failure.Stage != audit.StageDetect {
		stop.Reason += " It printed nothing."
	}
	if stop.Telling = tellingLines(stop.Log); stop.Telling == stop.Log {
		stop.Log = ""
	}
	return stop
}

// installed gives nil unless the package printed something as it failed. Old debt has its log only when all is asked for.
func (v View) installed(server audit.Server) *Stop {
	told := slices.ContainsFunc(server.Findings, func(f audit.Finding) bool {
		return f.IsOfInstalledRun() && (f.Status == audit.StatusNew || v.All && f.Status == audit.StatusExisting)
	})
	if !told || server.Package == nil {
		return nil
	}
	failure := cmp.Or(server.Package.Failure, server.Package.ReadOnlyFailure, &audit.Failure{})
	if log := strings.Trim(text.Block(failure.Log), "\n"); log != "" {
		return &Stop{Telling: tellingLines(log), Log: log}
	}
	return nil
}

func (v View) nextStep(server audit.Server) string {
	var sentences []string
	stage := server.Failure.Stage
	if server.NotSetUp {
		sentences = append(sentences, "It has no config and has never been audited on a branch, so this does not block.")
	} else if server.BaseFailure != nil && server.BaseFailure.Stage == stage {
		sentences = append(sentences, "The base fails at this stage too, so this change may not be the cause.")
	}
	// The message of any other stage has its own advice.
	if stage == audit.StageInstall || stage == audit.StageBuild {
		sentences = append(sentences, "Fix the error or, if the command is wrong, set the server's `"+string(stage)+"` in `.github/mcp-referee.yml`.")
	}
	if v.OnGitHub && stage != audit.StageDetect {
		sentences = append(sentences, "To reproduce it, run `mcp-referee audit`.")
	}
	return strings.Join(sentences, " ")
}

var (
	errorLine = regexp.MustCompile(`(?i)(error|exception)\b[^/]|\b(panic|fatal|failed|cannot|could not|not found|no such|denied|refused)\b|^\S+\.\w+:\d+:\d+: `)
	// boilerplate is what package managers and runtimes print around any error.
	boilerplate = regexp.MustCompile(`^\s*($|\^$|throw err;|node:internal|at .*\bnode:|Node\.js v\d|npm (?i:warn|notice)|info Visit |ELIFECYCLE|error Command failed|` +
		`npm (error|ERR!)\s*($|A complete log|Lifecycle script|code \d|(path|workspace|location|command) ))`)
)

// tellingLines is the stretch of a log that has the most lines about errors, and of those the last.
// So a traceback keeps the lines before its error, and a compiler's message those after it.
func tellingLines(log string) string {
	const shown, longest = 8, 300
	lines := strings.Split(log, "\n")
	if len(lines) <= shown && len(log) <= shown*longest {
		return log
	}
	if own := slices.DeleteFunc(slices.Clone(lines), boilerplate.MatchString); len(own) > 0 {
		lines = own
	}
	best, most := 0, 0
	for start := range max(len(lines)-shown, 0) + 1 {
		count := len(lists.Filter(lines[start:min(start+shown, len(lines))], errorLine.MatchString))
		// Of many errors the first is the cause.
		if count > most || count == most && most < shown/2 {
			best, most = start, count
		}
	}
	return strings.Join(lists.Map(lines[best:min(best+shown, len(lines))], func(line string) string { return text.Shorten(line, longest) }), "\n")
}

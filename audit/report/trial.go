package report

import (
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/wording"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Trial says how a server's fixes were tried and what they would do to its score, as a sentence
// that is quoted as a finding's message is. It is empty if none was proven.
func Trial(server audit.Server) string {
	trial := server.Trial
	if trial == nil || trial.Proven == 0 || server.Score == nil {
		return ""
	}
	starts := "It still starts"
	if trial.Package {
		starts = "Its package was installed too and now starts as it should"
	}
	return fmt.Sprintf("The fixes for %s were applied to a copy of %s, which was built and listed again as the server itself was. "+
		"%s, those findings are gone, none is added, and nothing else that it lists has changed. No tool was called. %s "+
		"With all of them its score would go from %.2f (%s) to %.2f (%s).",
		text.Count(trial.Proven, "finding"), text.Quote(server.Name), starts, tests(trial),
		server.Score.Value, server.Score.Grade, trial.Score, trial.Grade)
}

func tests(trial *audit.Trial) string {
	switch {
	case trial.Test == "":
		return "Tests were not run; to have them run, give the server a `test` command in `.github/mcp-referee.yml`."
	case trial.TestFailure != nil:
		return "Tests were not run on the fixes, since they do not pass without them. " + trial.TestFailure.Message
	}
	return text.Quote(trial.Test) + " still passes."
}

func withheld(server audit.Server) []string {
	if server.Trial == nil {
		return nil
	}
	sentences := make([]string, len(server.Trial.Withheld))
	for i, fix := range server.Trial.Withheld {
		sentences[i] = fix.Title + ". It is withheld because " + fix.Reason + "."
	}
	return sentences
}

const needsAuthorHeading = "Only the author can describe these"

// needsAuthor names what lacks text that no fix supplies.
func needsAuthor(server audit.Server) []string {
	var subjects []string
	for _, finding := range server.With(audit.StatusNew) {
		finding.Target = ruleOf(finding).Target // A report that was stored has none.
		if gap, isGap := wording.GapOf(finding); isGap && finding.Fix == nil && !finding.FixLeftOut {
			subjects = append(subjects, gap.Subject)
		}
	}
	return slices.Compact(subjects)
}

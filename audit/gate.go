package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// gateInput is what the gate needs to know about a change beyond the server's report.
type gateInput struct {
	head *Snapshot
	// base is nil unless it was audited.
	base  *Snapshot
	size  int
	items itemDiff
}

func (j gateInput) blockers(server Server, gate Gate) []string {
	return slices.DeleteFunc([]string{
		breaches(server),
		newFindings(server, cmp.Or(gate.FailOn, Error)),
		lowScore(server.Score, gate.MinScore),
		j.scoreDrop(server, gate.MaxDrop),
		j.tooManyTokens(gate.MaxTokens),
		breakingChanges(server.Changes, gate.Breaking),
		j.toolsLostWithRecipe(),
		toolsUnlisted(j.head.Catalog),
	}, func(blocker string) bool { return blocker == "" })
}

func newFindings(server Server, threshold Severity) string {
	count := len(lists.Filter(server.With(StatusNew), func(f Finding) bool { return f.Severity.AtLeast(threshold) && !f.IsBreach() }))
	if count == 0 {
		return ""
	}
	if threshold == Error {
		return text.Count(count, "new error") + " (`gate.fail-on` is `error`)."
	}
	return fmt.Sprintf("%s of severity %s or worse (`gate.fail-on`).", text.Count(count, "new finding"), threshold)
}

func lowScore(score *Score, limit *float64) string {
	if limit == nil || score.Value >= *limit || score.Delta != nil && *score.Delta >= 0 {
		return ""
	}
	return fmt.Sprintf("The score is %.2f, below the %g of `gate.min-score`.", score.Value, *limit)
}

// scoreDrop rates the head with and without its new findings, so that neither clean tools nor
// fixes elsewhere change the figure.
func (j gateInput) scoreDrop(server Server, limit *float64) string {
	if limit == nil {
		return ""
	}
	drop := round(round(unroundedScore(server.With(StatusExisting), j.size)) - server.Score.Value)
	if drop <= *limit {
		return ""
	}
	return fmt.Sprintf("New findings cost %.2f points, more than the %g of `gate.max-drop`.", drop, *limit)
}

func (j gateInput) tooManyTokens(limit *int) string {
	if limit == nil || j.head.Tokens <= *limit || j.base != nil && j.head.Tokens <= j.base.Tokens {
		return ""
	}
	return fmt.Sprintf("The server costs about %d tokens, more than the %d of `gate.max-tokens`.", j.head.Tokens, *limit)
}

func breakingChanges(changes []Change, answer Breaking) string {
	count := len(lists.Filter(changes, func(c Change) bool { return c.Breaking }))
	if answer != BreakingFail || count == 0 {
		return ""
	}
	return text.Count(count, "breaking change") + " (`gate.breaking` is `fail`)."
}

// toolsUnlisted blocks even as old debt, since tools that were not listed were not audited.
func toolsUnlisted(catalog *MaskedCatalog) string {
	for _, era := range catalog.Eras() {
		if slices.ContainsFunc(era.Observed().ListFailures, func(f ListFailure) bool { return f.Kind == KindTool }) {
			return "The server failed to list all of its tools, so they were not audited."
		}
	}
	return ""
}

// toolsLostWithRecipe stops a pull request from pointing the audit at a smaller server.
func (j gateInput) toolsLostWithRecipe() string {
	lost := j.items.lostTools
	if len(lost) == 0 || j.head.Recipe.Equal(j.base.Recipe) {
		return ""
	}
	return fmt.Sprintf("The way the server is built or started changed, and %s went with it, such as %s. "+
		"If that is meant, remove tools and change the recipe in separate pull requests.",
		text.Count(len(lost), "tool"), text.Quote(lost[0]))
}

package rules

import "github.com/mcp-referee/mcp-referee/audit"

// ClassicScore is the score of mcp-linter 1.0.0: it counts the findings of that tool's 34 rules
// at the severities that it gives them, whatever severity they have here.
func ClassicScore(findings []audit.Finding) int {
	counts := map[audit.Severity]int{}
	for _, finding := range findings {
		counts[byID()[finding.Rule].classic]++
	}
	warningCost := 10 * counts[audit.Warning]
	if counts[audit.Warning] > 3 {
		warningCost = 30 + min(30, 2*(counts[audit.Warning]-3))
	}
	return max(0, 100-25*counts[audit.Error]-warningCost-min(10, 2*counts[audit.Info]))
}

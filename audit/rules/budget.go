package rules

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
)

const mostTokensOfTool = 2000

var budgetRules = []Rule{
	{
		ID: "budget/tool-too-large", Category: audit.CategoryBudget, Severity: audit.Info,
		Summary: "One tool costs more than 2,000 tokens.",
		Reason:  "Most clients put every tool into every request, whether or not it is called. `gate.max-tokens` limits the server as a whole.",
		Source:  "Our own measure: one of the 1,256 tools of 86 public servers is larger.",
		Before: `{"tools":[{"name":"get_weather","inputSchema":{"type":"object","properties":{"station":{"type":"string","enum":[` +
			numberedList(`"S%d"`, 0, 700) + `]}}}}]}`,
		After: `{"tools":[{"name":"get_weather","inputSchema":{"type":"object","properties":{"station":{"type":"string","description":"A station's code,` +
			` from list_stations."}}}}]}`,
		check: eachTool(func(tool *item) {
			if len(tool.value.Raw()) <= mostTokensOfTool { // A token is a byte at the least.
				return
			}
			if cost := tool.tokens.Count(tokens.ToolText(tool.value)); cost > mostTokensOfTool {
				tool.reportf("", "%s costs about %d tokens in every request. "+
					"Trim its schema and descriptions, or move long lists and examples to a resource.", tool.subject(), cost)
			}
		}),
	},
}

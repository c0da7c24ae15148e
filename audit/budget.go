package audit

import (
	"maps"
	"slices"
)

// Budget divides a server's tokens among its tools, and compares them with the base's.
type Budget struct {
	// Base and Delta are nil when there is no audited base.
	Base  *int `json:"base"`
	Delta *int `json:"delta"`
	// Tools are the head's, the most expensive first.
	Tools []ToolTokens `json:"tools"`
	// Removed are the tools that only the base has. Each Delta is what it cost there, negated.
	Removed []ToolTokens `json:"removed,omitempty"`
}

// ToolTokens estimates what one tool costs in a model's context.
type ToolTokens struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
	// Delta is the change since the base; for a new tool, all of Tokens.
	Delta int `json:"delta,omitempty"`
}

// newBudget takes a nil base.
func newBudget(head, base *Snapshot, renamed map[ItemKey]string) *Budget {
	budget := &Budget{Tools: append([]ToolTokens{}, head.ToolTokens...)}
	slices.SortStableFunc(budget.Tools, func(a, b ToolTokens) int { return b.Tokens - a.Tokens })
	if base == nil {
		return budget
	}
	budget.Base, budget.Delta = new(base.Tokens), new(head.Tokens-base.Tokens)
	before := map[string]int{}
	for _, tool := range base.ToolTokens {
		if name, ok := renamed[ItemKey{KindTool, tool.Name}]; ok {
			tool.Name = name
		}
		before[tool.Name] = tool.Tokens
	}
	for i, tool := range budget.Tools {
		budget.Tools[i].Delta = tool.Tokens - before[tool.Name]
		delete(before, tool.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		budget.Removed = append(budget.Removed, ToolTokens{Name: name, Delta: -before[name]})
	}
	return budget
}

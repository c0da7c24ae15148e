package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

type rulesCommand struct {
	ID     string `arg:"" optional:"" help:"The rule to explain, such as tools/title-missing."`
	Format string `enum:"text,json" default:"text" help:"text or json."`
}

func (c *rulesCommand) Run(streams console) error {
	selected := rules.All()
	if c.ID != "" {
		rule, err := rules.Find(c.ID)
		if err != nil {
			return err
		}
		selected = []rules.Rule{rule}
	}
	switch {
	case c.Format == "json":
		encoder := json.NewEncoder(streams.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(selected)
	case c.ID != "":
		return explainRule(streams.out, selected[0])
	}
	table := tabwriter.NewWriter(streams.out, 0, 0, 2, ' ', 0)
	for _, rule := range selected {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", rule.ID, rule.Severity, rule.Category, rule.Summary)
	}
	return table.Flush()
}

func explainRule(out io.Writer, rule rules.Rule) error {
	_, err := fmt.Fprintf(out, "%s (%s, %s)\n\n%s\n%s\n\nSource: %s\n\nBefore:\n  %s\n\nAfter:\n  %s\n",
		rule.ID, rule.Severity, rule.Category, rule.Summary, rule.Reason, rule.Source, text.Block(rule.Before), text.Block(rule.After))
	return err
}

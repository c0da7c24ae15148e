// Package toolref writes the reference of a server's tools, and keeps it between markers in Markdown files.
package toolref

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lazy"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// varies stands for words that differ from one start to the next. In a block it matches any words.
const varies = "(varies)"

var date = lazy.Regexp(`\b(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:?\d\d)?)?`)

// Render gives the reference as a Markdown list, in an order that does not depend on the listing's.
// It has no headings, so that it fits under any.
func Render(catalog *audit.MaskedCatalog) string {
	r := renderer{catalog.Observed().Varies}
	var entries []string
	for i, tool := range catalog.Items(audit.KindTool) {
		entries = append(entries, r.tool(tool, fmt.Sprint("/tools/", i)))
	}
	slices.Sort(entries)
	return cmp.Or(strings.Join(entries, ""), "This server has no tools.\n")
}

type renderer struct {
	// samples is as Varies in audit.Observations.
	samples map[string][]string
}

func (r renderer) tool(tool audit.Item, pointer string) string {
	var hints []string
	annotations := tool.Value.Get("annotations")
	if annotations.Get("readOnlyHint").IsTrue() {
		hints = append(hints, "read-only")
	} else {
		if annotations.Get("destructiveHint").IsTrue() {
			hints = append(hints, "destructive")
		}
		if annotations.Get("idempotentHint").IsTrue() {
			hints = append(hints, "idempotent")
		}
	}
	if annotations.Get("openWorldHint").IsTrue() {
		hints = append(hints, "open-world")
	}
	entry := line("- **"+text.Quote(tool.Name)+"**", hints, r.summary(tool.Value.Get("description").Text(), pointer+"/description"))
	schema := schematree.Read(tool.Value.Get("inputSchema"), pointer+"/inputSchema", schematree.Draft2020)
	if schema.Root == nil {
		return entry
	}
	properties := schema.Root.Group().Properties
	required := lists.Group(slices.Sorted(maps.Keys(properties)), schema.Requires)
	for i, name := range slices.Concat(required[true], required[false]) {
		entry += r.parameter(name, properties[name][0], i < len(required[true]))
	}
	return entry
}

func (r renderer) parameter(name string, schema *schematree.Node, required bool) string {
	var facts []string
	kinds := kindsOf(schema, 3)
	if kinds != nil {
		facts = append(facts, strings.Join(text.FirstFew(kinds, 10), " or "))
	}
	if required {
		facts = append(facts, "required")
	}
	// A default of free text is often a path or a date of the machine that ran the server.
	preset := schema.Get("default")
	if shown := text.Quote(cmp.Or(preset.Text(), preset.Canonical())); preset.IsSet() && !preset.IsObject() && !preset.IsArray() &&
		r.samples[schema.Pointer("default")] == nil && (!preset.IsString() || slices.Contains(kinds, shown)) {
		facts = append(facts, "default "+shown)
	}
	if schema.Get("description") == nil && schema.Target != nil {
		schema = schema.Target
	}
	return line("  - "+text.Quote(name), facts, r.summary(schema.Get("description").Text(), schema.Pointer("description")))
}

// kindsOf gives the values that a schema lists, or else its types, without null.
func kindsOf(schema *schematree.Node, depth int) (kinds []string) {
	const mostBranches = 16
	if schema == nil || depth == 0 {
		return nil
	}
	_, choices := schema.Choices()
	for _, choice := range choices {
		if choice.IsSet() {
			kinds = append(kinds, text.Quote(cmp.Or(choice.Text(), choice.Canonical())))
		}
	}
	if kinds != nil {
		return slices.Sorted(slices.Values(kinds))
	}
	kinds = lists.Filter([]string{"string", "integer", "number", "boolean", "object", "array"}, schema.HasType)
	typed := kinds != nil
	for _, child := range schema.Children[:min(len(schema.Children), mostBranches)] {
		if i := slices.Index(kinds, "array"); i >= 0 && child.Keyword == "items" {
			if items := kindsOf(child, depth-1); items != nil {
				kinds[i] = "array of " + strings.Join(text.FirstFew(items, 10), " or ")
			}
		} else if !typed && slices.Contains([]string{"anyOf", "oneOf", "allOf"}, child.Keyword) {
			kinds = append(kinds, kindsOf(child, depth-1)...)
		}
	}
	if kinds == nil {
		return kindsOf(schema.Target, depth-1)
	}
	return lists.Distinct(kinds)
}

func line(subject string, facts []string, summary string) string {
	if facts != nil {
		subject += " (" + strings.Join(facts, ", ") + ")"
	}
	if summary != "" {
		subject += ": " + report.Prose(summary)
	}
	return subject + "\n"
}

// summary is the start of a description, without today's date and what another start worded otherwise.
func (r renderer) summary(description, pointer string) string {
	steady := func(description string) []string {
		return strings.Fields(text.Summary(date().ReplaceAllStringFunc(description, func(found string) string {
			if day, err := time.Parse(time.DateOnly, found[:len(time.DateOnly)]); err == nil && time.Since(day.Add(12*time.Hour)).Abs() < 26*time.Hour {
				return varies
			}
			return found
		})))
	}
	words := steady(description)
	for _, sample := range r.samples[pointer] {
		other := steady(sample)
		head, tail, shorter := 0, 0, min(len(words), len(other))
		for head < shorter && words[head] == other[head] {
			head++
		}
		for head+tail < shorter && words[len(words)-1-tail] == other[len(other)-1-tail] {
			tail++
		}
		if !slices.Equal(words, other) {
			words = slices.Replace(words, head, len(words)-tail, varies)
		}
	}
	return strings.Join(words, " ")
}

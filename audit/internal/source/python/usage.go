package python

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// usage records which declarations each piece of code may feed. It errs towards "may".
type usage struct {
	// names holds the listed names that a declaration was chosen for.
	names  map[*declaration][]string
	traced map[*declaration]bool
	users  locator.Usage[*declaration]
	// prepared holds the projects whose declarations have all been traced.
	prepared map[string]bool
}

// Feeds names the tools that a declaration may shape.
func (x *Index) Feeds(declared match.Span) []string {
	if x.trees[declared.File] == nil {
		return nil
	}
	x.prepare(x.project(declared.File))
	users := x.usage.users.Users(declared)
	var names []string
	for _, d := range users {
		names = append(names, x.usage.names[d]...)
		repeats := func(other *declaration) bool { return len(x.usage.names[other]) > 0 && other.repeats(d) }
		if len(x.usage.names[d]) == 0 && !slices.ContainsFunc(users, repeats) {
			names = append(names, string(d.name))
		}
	}
	return names
}

// repeats reports whether d is other as seen from another side: from inside a wrapper, or from its caller.
func (d *declaration) repeats(other *declaration) bool {
	return d.at == other.at || !other.name.Whole() && d.options.site != nil && d.options.site == other.options.site
}

// prepare finds and traces all that may use the code of a project.
func (x *Index) prepare(project string) {
	if x.usage.prepared[project] {
		return
	}
	x.usage.prepared[project] = true
	for _, name := range x.Names(audit.KindTool) {
		x.choose(audit.KindTool, name)
	}
	x.scanner.scan(lists.Filter(x.marked, func(file *workspace.File) bool { return x.project(file.Path) == project }))
	for _, d := range x.scanner.declarations {
		if !x.usage.traced[d] && (len(x.usage.names[d]) > 0 || d.evidence > nameOnly && d.kind != audit.KindResource) {
			x.usage.traced[d] = true
			x.trace(d)
		}
	}
}

func (x *Index) trace(d *declaration) {
	e := x.evaluator()
	if d.options.site != nil {
		x.usage.users.Add(d.options.site.Span(), d)
	}
	queue := []value{d.handler, d.class}
	for _, option := range d.options.entries {
		if match.Fold(option.key) != "outputschema" {
			queue = append(queue, option.value)
		}
	}
	// One helper may be reached with different arguments, so a node is read more than once.
	const maxVisits = 8
	visits := map[*syntax.Node]int{}
	for ; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if visits[v.node]++; v.node != nil && v.external == "" && visits[v.node] <= maxVisits {
			x.usage.users.Add(v.node.Span(), d)
			e.steps = 0
			queue = append(queue, e.dependencies(v)...)
		}
	}
}

// dependencies lists what v takes its value from.
func (e *evaluator) dependencies(v value) []value {
	found := lists.Map(v.updates, func(update dictUpdate) value { return update.value })
	if v.keywords != nil {
		for _, given := range v.keywords.entries {
			found = append(found, given.value)
		}
	}
	children := v.node.Children
	switch v.node.Kind {
	case "module":
		return nil
	case "function_definition":
		children = []*syntax.Node{v.node.Field("parameters")}
	case "class_definition":
		children = []*syntax.Node{v.node.Field("superclasses")}
		for _, statement := range v.node.Field("body").Parts() {
			if statement.Child(0).Is("assignment") {
				children = append(children, statement.Child(0))
			}
		}
	case "keyword_argument", "assignment", "typed_parameter", "default_parameter", "typed_default_parameter":
		children = children[min(1, len(children)):]
	case "string":
		if v.node.Parent.Is("type") {
			found = append(found, e.alternatives(v)...)
		}
	case "identifier", "attribute", "subscript", "call":
		if result := e.eval(v); result.node != v.node && (result.node != nil || result.keywords != nil) {
			found = append(found, result)
			if !v.is("call") {
				return found
			}
		}
	}
	return append(found, lists.Map(children, v.at)...)
}

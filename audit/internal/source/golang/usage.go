package golang

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// usage knows which tools, and which of their parameters, each piece of source shapes.
type usage struct {
	tools, parameters locator.Usage[string]
	// counted is how many of the machine's declarations have been taken in.
	counted int
}

// Feeds names the tools that a declaration may shape.
func (x *Index) Feeds(declaration match.Span) []string {
	return x.currentUsage().tools.Users(declaration)
}

func (x *Index) currentUsage() *usage {
	u, m := &x.usage, &x.machine
	if u.counted == len(m.declarations) {
		return u
	}
	for _, name := range x.Names(audit.KindTool) {
		x.views(audit.KindTool, name) // This finds the names that are derived.
	}
	fresh := slices.DeleteFunc(slices.Clone(m.declarations[u.counted:]), func(d *declaration) bool {
		return d.kind != audit.KindTool && d.kind != audit.KindPrompt
	})
	u.counted = len(m.declarations)
	// A wrapper that is run by itself has no name for its tool, but is named where it is called.
	named := map[site]bool{}
	for _, d := range fresh {
		named[d.item.at] = named[d.item.at] || slices.ContainsFunc(d.names(), (*value).isText)
	}
	for _, d := range fresh {
		names := x.listedAs(d)
		if len(names) == 0 && !named[d.item.at] && d.rank == rankSDK {
			names = []string{match.Hole}
		}
		for _, name := range names {
			w := usageWalk{usage: u, tool: name, seen: map[usageVisit]bool{}}
			w.visit(d.item, "")
			if names := d.names(); len(names) > 0 && d.kind == audit.KindTool {
				v := &view{declaration: d, name: names[0], listed: x.Listed(d.kind, name)}
				w.visit(m.schemaOf(v, "inputSchema").value, "")
			}
		}
	}
	return u
}

// listedAs gives the names of the tool that d declares, as findings have them.
func (x *Index) listedAs(d *declaration) []string {
	var names []string
	for _, name := range d.names() {
		listed := x.derived[name.text]
		switch {
		case x.machine.wanted[name.text] != "":
			return []string{name.text}
		case len(listed) > 0:
			names = append(names, listed...)
		case name.isText():
			names = append(names, name.text)
		}
	}
	return names
}

type usageVisit struct {
	// what is a value, or for a reflected schema the type, since that may refer to itself.
	what      *value
	typ       match.Span
	parameter string
}

type usageWalk struct {
	*usage
	tool string
	seen map[usageVisit]bool
}

func (w usageWalk) visit(v *value, parameter string) {
	if v == nil {
		return
	}
	visit := usageVisit{what: v, parameter: parameter}
	if v.obj != nil && v.obj.reflection != nil {
		visit = usageVisit{typ: v.at.span()}
	}
	if w.seen[visit] || len(w.seen) > maxCompared {
		return
	}
	w.seen[visit] = true
	v = decoded(v)
	w.note(v.at, parameter)
	if v.obj != nil && v.obj.builder != nil {
		for _, call := range v.obj.builder.calls {
			w.note(call, parameter)
		}
	}
	for _, item := range v.items {
		w.visit(item, parameter)
	}
	for _, key := range v.keys() {
		for _, e := range v.entry(key).versions() {
			switch {
			case key == "properties" || key == "arguments" && e.value.obj != nil:
				w.visitProperties(e.value)
			case e.value.kind != kindFunction:
				w.visit(e.value, parameter)
			}
		}
	}
}

func (w usageWalk) visitProperties(properties *value) {
	for _, alternative := range properties.alternatives() {
		for _, name := range alternative.keys() {
			for _, e := range alternative.entry(name).versions() {
				w.note(e.key, name)
				w.visit(e.value, name)
			}
		}
	}
}

func (w usageWalk) note(at site, parameter string) {
	if at.exists() {
		w.tools.Add(at.span(), w.tool)
		w.parameters.Add(at.span(), parameter)
	}
}

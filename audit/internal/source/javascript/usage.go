package javascript

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// usage records which tools and prompts each node may feed. It errs towards "may".
type usage struct {
	// traced counts the batches that are done. Tracing parses imports, so it waits for a fix.
	traced int
	tools  locator.Usage[string]
}

// Feeds names the tools and prompts that a declaration may shape.
func (x *Index) Feeds(declared match.Span) []string {
	if x.modules[declared.File] == nil {
		return nil
	}
	for ; x.usage.traced < len(x.batches); x.usage.traced++ {
		x.traceBatch(x.batches[x.usage.traced])
	}
	return x.usage.tools.Users(declared)
}

func (x *Index) traceBatch(b *batch) {
	x.scanLikely(b)
	for _, kind := range []audit.Kind{audit.KindTool, audit.KindPrompt} {
		for _, name := range x.Names(kind) {
			x.choose(b, locator.Key{Kind: kind, Name: name})
		}
	}
	// A step goes by the listed name, which may have gained a prefix on its way.
	listedAs := map[*declaration][]string{}
	claimed := map[*syntax.Node]bool{}
	for key, c := range b.chosen {
		for _, d := range c.steps {
			claimed[d.site] = claimed[d.site] || d.context == nil
			listedAs[d] = append(listedAs[d], key.Name)
		}
	}
	for _, d := range b.all {
		if names := listedAs[d]; names != nil {
			x.trace(d, names...)
		} else if !claimed[d.site] && x.mayBeUnlisted(d) {
			x.trace(d, string(d.name))
		}
	}
}

// mayBeUnlisted reports whether d looks like an item that the server lists in some other mode.
func (x *Index) mayBeUnlisted(d *declaration) bool {
	switch {
	case d.bySDK():
		return d.kind == audit.KindTool || d.kind == audit.KindPrompt
	case d.form == formObject:
		return x.summaryOf(d).hasSchema
	case d.form == formCall:
		return d.name.Whole() && isDeclaring(d.site) && x.summaryOf(d).hasSchema
	}
	return d.form == formKeyed && d.written.Parent.Is("pair") && x.summaryOf(d).hasSchema && x.summaryOf(d).hasHandler
}

func (x *Index) trace(d *declaration, names ...string) {
	seen := map[*syntax.Node]bool{nil: true}
	mark := func(n *syntax.Node) (fresh bool) {
		if seen[n] {
			return false
		}
		seen[n] = true
		x.usage.tools.Add(n.Span(), names...)
		return true
	}
	e := x.evaluator(d.context)
	var queue []term
	for _, key := range []string{keyInputSchema, keyAnnotations, keyDescription, keyTitle} {
		m, _ := e.field(d, key)
		queue = append(queue, m.value.sub(m.node), e.valueOf(m).term)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if t := queue[0]; mark(t.node) {
			queue = append(queue, x.dependencies(d, t)...)
		}
	}
	// These may gain a member, but their other members, such as the handler, shape nothing.
	config := e.configOf(d)
	members, _ := e.allMembers(config)
	mark(d.site)
	mark(config.node)
	for _, m := range members {
		mark(m.node.Parent)
	}
}

// dependencies also looks among the callers, if t is handed to the function that declares d.
func (x *Index) dependencies(d *declaration, t term) []term {
	e := x.evaluator(d.context)
	all := e.dependencies(t)
	if e.wanted != nil && d.name.Whole() && e.wanted.Contains(d.site) {
		frames, _ := x.framesOf(e.wanted, d.context, 0)
		for _, f := range frames {
			all = append(all, x.evaluator(&f).dependencies(t)...)
		}
	}
	return all
}

// dependencies lists the expressions that t takes its value from.
func (e *evaluator) dependencies(t term) []term {
	sources := func(v value) []term {
		return slices.Concat([]term{v.term, v.call}, v.others, lists.Map(v.writes, v.sub))
	}
	switch n := t.node; n.Kind {
	case "identifier", "shorthand_property_identifier":
		return sources(e.eval(t))
	case "member_expression", "subscript_expression":
		owner := e.eval(t.sub(n.Field("object")))
		if owner.module != nil || n.Is("subscript_expression") && e.eval(t).known() {
			return sources(e.eval(t))
		}
		if m, known := e.member(owner, n.Field("property").Text()); n.Is("member_expression") && (m.found() || known) {
			return []term{m.value.sub(m.node)}
		}
	}
	// The name of a variable or a method is no use of it.
	return lists.Map(lists.Filter(t.node.Children, func(child *syntax.Node) bool { return child.Role != "name" }), t.sub)
}

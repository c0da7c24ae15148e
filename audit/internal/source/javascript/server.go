package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// Server finds the constructor, and the place that gives the instructions.
func (x *Index) Server(instructions bool) locator.Server {
	found := x.servers(x.latest())
	if len(found) == 0 {
		return locator.Server{}
	}
	server := locator.Server{At: locator.Prefer(found, func(d *declaration) bool { return d.form == formConstructor })[0].written.Span()}
	if !instructions {
		return server
	}
	// A server that answers initialize itself never sends what its constructor was given.
	senders := locator.Prefer(found, func(d *declaration) bool { return d.form == formInitialize })
	sender := senders[0]
	sure := !slices.ContainsFunc(senders, func(d *declaration) bool { return d.site != sender.site })
	e := x.evaluator(sender.context)
	if written, _ := e.field(sender, keyInstructions); written.found() {
		server.Instructions = match.At(keyOf(written.node).Span(), sure && e.sure())
	}
	if sure {
		server.SetInstructions = func(text string) []match.Change { return x.ifEditable(e.setInstructions(sender, text)) }
	}
	return server
}

// servers lists the constructors and answers to initialize that may be the listed server's.
func (x *Index) servers(b *batch) []*declaration {
	found := lists.Filter(b.all, func(d *declaration) bool {
		return d.kind == audit.KindServer && (d.form == formConstructor || isAnswer(d))
	})
	if len(found) == 0 {
		return nil
	}
	home := x.firstToolFile(b)
	if name := x.ServerName(); name != "" {
		found = locator.Prefer(found, func(d *declaration) bool { return d.name.Matches(name) })
		if !found[0].name.Matches(name) && home == "" && len(x.Names(audit.KindTool)) > 0 {
			return nil
		}
	}
	if home != "" {
		found = locator.Prefer(found, func(d *declaration) bool { return x.packageOf(d.site.File.Path) == x.packageOf(home) })
	}
	return locator.Best(found, x.preference)
}

// isAnswer tells an answer to initialize from a client's record of one.
func isAnswer(d *declaration) bool {
	function := d.site.Enclosing(functionKinds...)
	return function != nil && match.ContainsAny(strings.ToLower(holderOf(function).Text()), "initializerequest", `"initialize"`, "'initialize'")
}

// firstToolFile is the file that declares one of the listed tools, if any does.
func (x *Index) firstToolFile(b *batch) string {
	for _, name := range x.Names(audit.KindTool) {
		if c := x.choose(b, locator.Key{Kind: audit.KindTool, Name: name}); c.found() && c.sure() {
			return c.steps[0].at.File.Path
		}
	}
	return ""
}

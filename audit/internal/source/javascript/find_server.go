package javascript

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

func (x *Index) findServer(b *batch, f audit.Finding) match.Match {
	found := x.servers(b)
	if len(found) == 0 {
		return match.Match{}
	}
	d := keepBest(found, func(d *declaration) int { return count(d.form == formConstructor) })[0]
	m := at(d.written, false)
	// A server that answers initialize itself never sends what its constructor was given.
	speakers := keepBest(found, func(d *declaration) int { return count(d.form == formInitialize) })
	speaker := speakers[0]
	sure := !slices.ContainsFunc(speakers, func(d *declaration) bool { return d.site != speaker.site })
	e := x.evaluator(speaker.context)
	if f.Pointer == jsontree.Pointer(keyInstructions) {
		if written, _ := e.field(speaker, keyInstructions); written.found() {
			m = at(keyOf(written.node), sure && e.sure())
		}
	}
	if sure && f.Fix != nil {
		m.Changes = e.ifEditable(e.instruct(speaker, f.Fix.Patch))
	}
	return m
}

// servers lists the constructors and answers to initialize that may be the listed server's.
func (x *Index) servers(b *batch) []*declaration {
	var found []*declaration
	for _, d := range b.all {
		if d.kind == audit.KindServer && (d.form == formConstructor || isAnswer(d)) {
			found = append(found, d)
		}
	}
	if len(found) == 0 {
		return nil
	}
	home := x.firstToolFile(b)
	if name := x.listing.ServerName; name != "" {
		found = keepBest(found, func(d *declaration) int { return count(d.name.matches(name)) })
		if !found[0].name.matches(name) && home == "" && len(x.listing.Items(audit.KindTool)) > 0 {
			return nil
		}
	}
	if home != "" {
		found = keepBest(found, func(d *declaration) int {
			return count(x.loader.packageOf(d.site.File.Path) == x.loader.packageOf(home))
		})
	}
	return keepBest(found, x.preference)
}

// isAnswer tells an answer to initialize from a client's record of one.
func isAnswer(d *declaration) bool {
	function := enclosing(d.site, functionKinds...)
	return function != nil && containsAny(strings.ToLower(holderOf(function).Text()), "initializerequest", `"initialize"`, "'initialize'")
}

// firstToolFile is the file that declares one of the listed tools, if any does.
func (x *Index) firstToolFile(b *batch) string {
	for _, name := range slices.Sorted(maps.Keys(x.listing.Items(audit.KindTool))) {
		if c := x.choose(b, itemKey{audit.KindTool, name}); c.found() && c.sure() {
			return c.steps[0].at.File.Path
		}
	}
	return ""
}

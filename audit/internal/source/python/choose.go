package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	// alike is the share of parameter names that a schema must have in common with the listed one.
	alike         = 0.5
	maxMountDepth = 3
	maxRivals     = 200
)

// choice is a declaration, as judged against what the server listed.
type choice struct {
	*declaration
	locator.Signs
	index  *Index
	listed *jsontree.Value
	schema cursor
	// sure is set when nothing speaks against the declaration, and settled when the search can end.
	sure, settled bool
	// last is the last of the rivals that are as good, if there are any.
	last *declaration
}

// choose finds the declaration of an item. It has none if nothing fits.
func (x *Index) choose(kind audit.Kind, name string) choice {
	key := locator.Key{Kind: kind, Name: name}
	c, ok := x.choices[key]
	if ok {
		return c
	}
	for _, files := range x.stages(name) {
		x.scanner.scan(files)
		if c = x.best(kind, name); c.settled {
			break
		}
	}
	x.choices[key] = c
	if c.declaration != nil {
		x.usage.names[c.declaration] = append(x.usage.names[c.declaration], name)
	}
	return c
}

func (x *Index) best(kind audit.Kind, name string) choice {
	candidates := slices.Clone(x.scanner.byStem[match.Hole])
	for _, tail := range tails(name) {
		rivals := x.scanner.byStem[stem(tail)]
		candidates = append(candidates, locator.Prefer(rivals, func(d *declaration) bool { return len(rivals) < maxRivals || d.evidence > nameOnly })...)
	}
	var rivals []choice
	for _, d := range candidates {
		if c, credible := x.judge(d, kind, name); credible {
			rivals = append(rivals, c)
		}
	}
	if len(rivals) == 0 {
		return choice{}
	}
	rivals = locator.Prefer(locator.Best(rivals, choice.Score), func(c choice) bool { return x.IsAnchor(c.at.File.Path) })
	best := rivals[0]
	for _, c := range rivals[1:] {
		if c.at != best.at || c.handler.node != best.handler.node || !c.handler.known() && c.options.site != best.options.site {
			if x.listedSiblings(c.declaration, name) > x.listedSiblings(best.declaration, name) {
				best, c = c, best
			}
			best.sure, best.settled, best.last = false, false, c.declaration
		}
	}
	return best
}

// filePrefix is a file, and a prefix that the names of its declarations may have gained.
type filePrefix struct {
	file   *workspace.File
	prefix string
}

// listedSiblings counts the listed tools that d's file declares, under the prefix that would give d the
// name. Of two files that declare one name alike, the one that ran explains more of the listing.
func (x *Index) listedSiblings(d *declaration, name string) int {
	around := filePrefix{x.scanner.foundIn[d], strings.TrimSuffix(name, string(d.name))}
	return x.siblingCounts.Get(around, func() (count int) {
		for _, other := range x.scanner.byFile[around.file] {
			count += locator.Count(other.evidence > nameOnly && x.Listed(audit.KindTool, around.prefix+string(other.name)) != nil)
		}
		return count
	})
}

// judge compares a declaration with a listed item, and reports whether it may be the item's.
func (x *Index) judge(d *declaration, kind audit.Kind, name string) (c choice, credible bool) {
	family := kind
	if kind == audit.KindTemplate {
		family = audit.KindResource
	}
	if !x.inBatch[x.scanner.foundIn[d]] || d.kind != family && (d.kind != "" || family == audit.KindResource) {
		return c, false
	}
	named, likeNamed := x.fit(d, name)
	if !named && !likeNamed {
		return c, false
	}
	e := x.evaluator()
	c = choice{declaration: d, index: x, listed: x.Listed(kind, name)}
	c.Named, c.Structured, c.Registered = named, d.evidence > nameOnly, d.evidence == registered
	c.Described = sameText(e.description(d), c.listed.Get("description").Text())
	c.schema, c.Overlap = e.schemaOf(d, kind, locator.Parameters(c.listed))

	schemaAlike := c.Listed == 0 || c.Share() >= alike
	confirmed := c.Described && schemaAlike
	c.sure = confirmed || c.Structured && (named && schemaAlike || c.Same())
	c.settled = c.sure && named && c.Registered && (c.listed == nil || c.Described || c.Same())
	if !named && d.name.Visible() == 0 {
		return c, confirmed
	}
	return c, named && c.Structured || c.Described || c.Same() || family == audit.KindResource && c.listed != nil
}

// fit reports whether a declaration gives the name, or else one that the name may be derived from.
func (x *Index) fit(d *declaration, name string) (named, likeNamed bool) {
	if !d.name.Whole() {
		return false, d.name.MatchesVisibly(name)
	}
	own, listed := match.Fold(string(d.name)), match.Fold(name)
	if d.kind == audit.KindResource {
		_, ownPath, _ := strings.Cut(string(d.name), "://")
		return strings.TrimSuffix(name, "/") == strings.TrimSuffix(string(d.name), "/"), strings.HasSuffix(name, "/"+ownPath)
	}
	prefix, prefixed := strings.CutSuffix(listed, own)
	return string(d.name) == name || prefixed && prefix != "" && x.scanner.mountedAs(d.server.node, prefix, maxMountDepth), true
}

// sameText reports whether a description in the source is the listed one, to which a server may add or from which it may cut.
func sameText(written match.Pattern, listed string) bool {
	const minDistinctive = 12
	if written.Visible() == 0 || strings.TrimSpace(listed) == "" || !written.Whole() && written.Visible() < minDistinctive {
		return false
	}
	return written.MatchesVisibly(listed) || min(written.Visible(), len(listed)) >= minDistinctive &&
		((written+match.Hole).MatchesVisibly(listed) || match.Pattern(listed+match.Hole).MatchesVisibly(string(written)))
}

// schemaOf picks, of all that may be a declaration's schema, the one most like the wanted parameters.
func (e *evaluator) schemaOf(d *declaration, kind audit.Kind, wanted map[string]bool) (best cursor, overlap locator.Overlap) {
	overlap.Listed = len(wanted)
	for i, source := range e.schemaSources(d, kind) {
		if o := locator.OverlapOf(e.propertyNames(source), wanted); i == 0 || o.Share() > overlap.Share() {
			best, overlap = source, o
		}
	}
	return best, overlap
}

func (e *evaluator) schemaSources(d *declaration, kind audit.Kind) []cursor {
	var sources []cursor
	if given := d.options.find("arguments"); given != nil && kind == audit.KindPrompt {
		return []cursor{{at: given.at, written: given.value, arguments: true}}
	}
	if given := d.options.find(schemaKeys...); given != nil {
		// Each may be a whole schema, or its bare properties.
		add := func(written *entry) {
			whole := e.cursorOf(written)
			properties := whole
			properties.isProperties = true
			sources = append(sources, whole, properties)
		}
		add(given)
		// A helper that cannot be followed tends to pass on the model or the properties that it is given.
		if given.value.is("call") {
			for _, argument := range e.arguments(given.value).positional {
				add(&entry{at: given.at, value: argument})
			}
		}
	}
	if d.handler.known() {
		sources = append(sources, cursor{types: []value{d.handler}})
		for _, f := range e.parameters(d.handler) {
			if d.evidence != registered {
				sources = append(sources, cursor{types: e.alternatives(f.annotation)})
			}
		}
	}
	if d.class.known() {
		sources = append(sources, cursor{types: []value{d.class}})
	}
	return sources
}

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

// What each sign is worth, beside a declaration's evidence.
const (
	scoreName        = 5
	scoreLikeName    = 1
	scoreDescription = 4
	scoreParameters  = 4
	scoreAnchor      = 0.01
	// alike is the share of parameter names that a schema must have in common with the listed one.
	alike         = 0.5
	maxMountDepth = 3
	maxRivals     = 200
)

// choice is a declaration, as judged against what the server listed.
type choice struct {
	*declaration
	index  *Index
	listed *jsontree.Value
	schema cursor
	score  float64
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
	var best choice
	for _, d := range candidates {
		c, ok := x.scoreCandidate(d, kind, name)
		switch {
		case !ok:
		case best.declaration == nil || c.score > best.score:
			best = c
		case c.score == best.score && (c.at != best.at || c.handler.node != best.handler.node || !c.handler.known() && c.options.site != best.options.site):
			if x.listedSiblings(d, name) > x.listedSiblings(best.declaration, name) {
				best, d = c, best.declaration
			}
			best.sure, best.settled, best.last = false, false, d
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
	count, counted := x.siblingCounts[around]
	if !counted {
		for _, other := range x.scanner.byFile[around.file] {
			if other.evidence > nameOnly && x.Listed(audit.KindTool, around.prefix+string(other.name)) != nil {
				count++
			}
		}
		x.siblingCounts[around] = count
	}
	return count
}

func (x *Index) scoreCandidate(d *declaration, kind audit.Kind, name string) (choice, bool) {
	family := kind
	if kind == audit.KindTemplate {
		family = audit.KindResource
	}
	if !x.inBatch[x.scanner.foundIn[d]] || d.kind != family && (d.kind != "" || family == audit.KindResource) {
		return choice{}, false
	}
	named, likeNamed := x.fit(d, name)
	if !named && !likeNamed {
		return choice{}, false
	}
	e := x.evaluator()
	c := choice{declaration: d, index: x, listed: x.Listed(kind, name), score: float64(d.evidence) + scoreLikeName}
	described := sameText(e.description(d), c.listed.Get("description").Text())
	wanted := locator.Parameters(c.listed)
	var shared float64
	c.schema, shared = e.schemaOf(d, kind, wanted)
	confirmed := described && (shared >= alike || len(wanted) == 0)
	if !named && d.name.Visible() == 0 && !confirmed {
		return choice{}, false
	}
	if (!named || d.evidence == nameOnly) && !described && (shared < 1 || len(wanted) == 0) && (family != audit.KindResource || c.listed == nil) {
		return choice{}, false
	}
	c.score += scoreParameters * shared
	if named {
		c.score += scoreName
	}
	if described {
		c.score += scoreDescription
	}
	if x.IsAnchor(d.at.File.Path) {
		c.score += scoreAnchor
	}
	c.sure = confirmed || d.evidence > nameOnly && (named && (len(wanted) == 0 || shared >= alike) || shared == 1)
	c.settled = c.sure && named && d.evidence == registered && (c.listed == nil || described || shared == 1)
	return c, true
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
func (e *evaluator) schemaOf(d *declaration, kind audit.Kind, wanted map[string]bool) (best cursor, shared float64) {
	for i, source := range e.schemaSources(d, kind) {
		o := locator.OverlapOf(e.propertyNames(source), wanted)
		share := float64(o.Shared) / float64(o.Union())
		if i == 0 || share > shared {
			best, shared = source, share
		}
	}
	return best, shared
}

func (e *evaluator) schemaSources(d *declaration, kind audit.Kind) []cursor {
	var sources []cursor
	if given := d.options.find("arguments"); given != nil && kind == audit.KindPrompt {
		return []cursor{{at: given.at, written: given.value, arguments: true}}
	}
	if given := d.options.find(schemaKeys...); given != nil {
		root := e.cursorOf(given)
		bareProperties := root
		bareProperties.isProperties = true
		sources = append(sources, root, bareProperties)
		// A helper that cannot be followed tends to pass on the model or the properties that it is given.
		if given.value.is("call") {
			for _, argument := range e.arguments(given.value).positional {
				inner := e.cursorOf(&entry{at: given.at, value: argument})
				sources = append(sources, inner)
				inner.isProperties = true
				sources = append(sources, inner)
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

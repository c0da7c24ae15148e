package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// What each sign is worth, beside a declaration's evidence.
const (
	worthName        = 5
	worthLikeName    = 1
	worthDescription = 4
	worthParameters  = 4
	worthAnchor      = 0.01
	// alike is the share of parameter names that a schema must have in common with the listed one.
	alike         = 0.5
	maxMountDepth = 3
	maxRivals     = 200
)

// choice is a declaration, as judged against what the server listed.
type choice struct {
	*declaration
	listed *jsontree.Value
	schema spot
	score  float64
	// sure is set when nothing speaks against the declaration, and settled when the search can end.
	sure, settled bool
	// last is the last of the rivals that are as good, if there are any.
	last *declaration
}

// choose finds the declaration of an item. It has none if nothing fits.
func (x *Index) choose(kind audit.Kind, name string) choice {
	key := itemKey{kind, name}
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
	candidates := slices.Clone(x.scanner.byStem[hole])
	for _, tail := range tails(name) {
		rivals := x.scanner.byStem[stem(tail)]
		candidates = append(candidates, prefer(rivals, func(d *declaration) bool { return len(rivals) < maxRivals || d.evidence > namesake })...)
	}
	var best choice
	for _, d := range candidates {
		c, ok := x.judge(d, kind, name)
		switch {
		case !ok:
		case best.declaration == nil || c.score > best.score:
			best = c
		case c.score == best.score && (c.at != best.at || c.handler.node != best.handler.node || !c.handler.known() && c.options.site != best.options.site):
			if x.company(d, name) > x.company(best.declaration, name) {
				best, d = c, best.declaration
			}
			best.sure, best.settled, best.last = false, false, d
		}
	}
	return best
}

// neighbourhood is the declarations of one file, as they would be listed after a prefix.
type neighbourhood struct {
	file   *workspace.File
	prefix string
}

// company counts the listed tools that d's file declares, under the prefix that would give d the
// name. Of two files that declare one name alike, the one that ran explains more of the listing.
func (x *Index) company(d *declaration, name string) int {
	around := neighbourhood{x.scanner.foundIn[d], strings.TrimSuffix(name, string(d.name))}
	count, counted := x.companies[around]
	if !counted {
		for _, other := range x.scanner.byFile[around.file] {
			if other.evidence > namesake && x.listing.Items(audit.KindTool)[around.prefix+string(other.name)] != nil {
				count++
			}
		}
		x.companies[around] = count
	}
	return count
}

func (x *Index) judge(d *declaration, kind audit.Kind, name string) (choice, bool) {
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
	c := choice{declaration: d, listed: x.listing.Items(kind)[name], score: float64(d.evidence) + worthLikeName}
	described := sameText(e.description(d), c.listed.Get("description").Text())
	wanted := listedParameters(c.listed)
	var shared float64
	c.schema, shared = e.schemaOf(d, kind, wanted)
	confirmed := described && (shared >= alike || len(wanted) == 0)
	if !named && d.name.weight() == 0 && !confirmed {
		return choice{}, false
	}
	if (!named || d.evidence == namesake) && !described && (shared < 1 || len(wanted) == 0) && (family != audit.KindResource || c.listed == nil) {
		return choice{}, false
	}
	c.score += worthParameters * shared
	if named {
		c.score += worthName
	}
	if described {
		c.score += worthDescription
	}
	if x.isAnchor(d.at) {
		c.score += worthAnchor
	}
	c.sure = confirmed || d.evidence > namesake && (named && (len(wanted) == 0 || shared >= alike) || shared == 1)
	c.settled = c.sure && named && d.evidence == registered && (c.listed == nil || described || shared == 1)
	return c, true
}

// fit reports whether a declaration gives the name, or else one that the name may be derived from.
func (x *Index) fit(d *declaration, name string) (named, likeNamed bool) {
	if !d.name.whole() {
		return false, d.name.matches(name)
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
func sameText(written pattern, listed string) bool {
	const telling = 12
	if written.weight() == 0 || strings.TrimSpace(listed) == "" || !written.whole() && written.weight() < telling {
		return false
	}
	return written.matches(listed) || min(written.weight(), len(listed)) >= telling &&
		((written+hole).matches(listed) || pattern(listed+hole).matches(string(written)))
}

func listedParameters(item *jsontree.Value) map[string]bool {
	names := map[string]bool{}
	for _, property := range item.Get("inputSchema", "properties").Members() {
		names[property.Key] = true
	}
	for _, argument := range item.Get("arguments").Items() {
		names[argument.Get("name").Text()] = true
	}
	return names
}

// schemaOf picks, of all that may be a declaration's schema, the one most like the wanted parameters.
func (e *evaluator) schemaOf(d *declaration, kind audit.Kind, wanted map[string]bool) (best spot, shared float64) {
	for i, source := range e.schemaSources(d, kind) {
		names, common := e.propertyNames(source), 0
		for _, name := range names {
			if wanted[name] {
				common++
			}
		}
		share := float64(common) / float64(cmp.Or(len(names)+len(wanted)-common, 1))
		if i == 0 || share > shared {
			best, shared = source, share
		}
	}
	return best, shared
}

func (e *evaluator) schemaSources(d *declaration, kind audit.Kind) []spot {
	var sources []spot
	if given := d.options.find("arguments"); given != nil && kind == audit.KindPrompt {
		return []spot{{at: given.at, written: given.value, arguments: true}}
	}
	if given := d.options.find(schemaKeys...); given != nil {
		root := e.spotOf(given)
		bareProperties := root
		bareProperties.isProperties = true
		sources = append(sources, root, bareProperties)
		// A helper that cannot be followed tends to pass on the model or the properties that it is given.
		if given.value.is("call") {
			for _, argument := range e.arguments(given.value).positional {
				inner := e.spotOf(&entry{at: given.at, value: argument})
				sources = append(sources, inner)
				inner.isProperties = true
				sources = append(sources, inner)
			}
		}
	}
	if d.handler.known() {
		sources = append(sources, spot{types: []value{d.handler}})
		for _, f := range e.parameters(d.handler) {
			if d.evidence != registered {
				sources = append(sources, spot{types: e.alternatives(f.annotation)})
			}
		}
	}
	if d.class.known() {
		sources = append(sources, spot{types: []value{d.class}})
	}
	return sources
}

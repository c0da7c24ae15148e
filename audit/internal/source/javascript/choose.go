package javascript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// choice is the declaration that is taken for a listed item.
type choice struct {
	index *Index
	name  string
	// steps are the sites that together declare the item, such as an object and the wrapper that
	// registers it. The one that spells out the name comes first.
	steps []*declaration
	// rivals are the declarations that are as likely, the chosen one included, in order.
	rivals []*declaration
	// guessed is set when the name is not the listed one, and too little else makes up for it.
	guessed bool
	listed  *jsontree.Value
}

func (c choice) found() bool { return len(c.steps) > 0 }
func (c choice) sure() bool  { return len(c.rivals) == 1 && !c.guessed }

// listedSchema gives a prompt as it is, since it holds its arguments itself.
func (c choice) listedSchema(key string) *jsontree.Value { return cmp.Or(c.listed.Get(key), c.listed) }

// summary is what a declaration says, to compare with what was listed.
type summary struct {
	description           match.Pattern
	parameters            []member
	hasSchema, hasHandler bool
	// closed is set when there are no parameters but those.
	closed bool
}

func (x *Index) summaryOf(d *declaration) *summary {
	return x.summary.Get(d, func() *summary {
		e := x.evaluator(d.context)
		described, _ := e.field(d, keyDescription)
		description, _ := e.textOf(e.forced(e.valueOf(described)))
		f := &summary{description: description.Squeeze(), hasHandler: e.handlerOf(d).found()}
		e = x.evaluator(d.context)
		m, schema := e.schemaOf(d, keyInputSchema)
		f.parameters, f.closed = e.propertiesOf(schema).list()
		f.hasSchema = m.name == keyInputSchema || e.isSchema(schema) || len(f.parameters) > 0 && schema.node.Is("array")
		return f
	})
}

func overlapOf(written []member, listed map[string]bool) locator.Overlap {
	names := make([]string, len(written))
	for i, m := range written {
		names[i] = m.name
	}
	return locator.OverlapOf(names, listed)
}

// minDistinctive is how many bytes of a text must be known before a match says anything.
const minDistinctive = 8

// candidate is a declaration with what speaks for it.
type candidate struct {
	*declaration
	*summary
	locator.Signs
}

// credible reports whether a declaration of the right name is more than a mention of it.
func (c candidate) credible(isListed bool) bool {
	switch {
	case c.Described:
		return true
	case c.closed && c.Written > 0 && c.Listed > 0 && c.Shared == 0:
		return false
	case c.bySDK() || c.kind == audit.KindResource || c.kind == audit.KindTemplate:
		return true
	case c.form == formKeyed || c.form == formCall && !isDeclaring(c.site):
		return c.hasSchema && (c.Shared > 0 || !isListed || c.Listed == 0)
	}
	return c.hasSchema || c.hasHandler && (c.kind != "" || !isListed && c.description != match.Hole)
}

// choose finds the declaration of an item, searching more files only as long as it has none.
func (x *Index) choose(b *batch, key locator.Key) choice {
	c, ok := b.chosen[key]
	if ok || key.Name == "" {
		return c
	}
	listed := x.Listed(key.Kind, key.Name)
	x.scanMentions(b, key.Name)
	found := x.candidates(b.byName[match.Pattern(key.Name)], key.Kind, listed)
	if len(found) == 0 {
		x.scanLikely(b)
		found = x.candidates(b.byName[match.Pattern(key.Name)], key.Kind, listed)
	}
	if len(found) == 0 {
		found = x.renamed(b, key, listed)
	}
	if len(found) > 0 {
		c = x.best(b, key.Name, found)
		c.index, c.name, c.listed = x, key.Name, listed
	}
	b.chosen[key] = c
	return c
}

func (x *Index) candidates(declarations []*declaration, kind audit.Kind, listed *jsontree.Value) []candidate {
	description := string(match.Pattern(listed.Get(keyDescription).Text()).Squeeze())
	names := locator.Parameters(listed)
	var found []candidate
	for _, d := range declarations {
		if d.kind != "" && d.kind != kind && (d.kind != audit.KindResource || kind != audit.KindTemplate) {
			continue
		}
		c := candidate{declaration: d, summary: x.summaryOf(d)}
		c.Described = c.description.Known() >= minDistinctive && c.description.Matches(description)
		c.Overlap, c.Structured, c.Registered = overlapOf(c.parameters, names), c.hasSchema || d.bySDK(), d.bySDK()
		if c.credible(listed != nil) {
			found = append(found, c)
		}
	}
	return found
}

// renamed finds the declarations whose name gains a prefix, changes its case or is known in part.
func (x *Index) renamed(b *batch, key locator.Key, listed *jsontree.Value) []candidate {
	const minPart = 3
	wanted := match.Fold(key.Name)
	var related, others []*declaration
	for _, d := range b.all {
		name := strings.TrimSuffix(match.Fold(string(d.name)), "tool")
		switch {
		case x.Listed(key.Kind, string(d.name)) != nil:
		case len(name) >= minPart && (d.name.Matches(key.Name) || strings.HasSuffix(wanted, name) || strings.HasPrefix(wanted, name)):
			related = append(related, d)
		case d.form != formCall && listed != nil:
			others = append(others, d)
		}
	}
	found := slices.DeleteFunc(x.candidates(related, key.Kind, listed), func(c candidate) bool {
		return !c.Described && (c.Shared == 0 || c.Shared < c.Written) && (c.kind == "" || !c.name.Matches(key.Name))
	})
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(x.candidates(others, key.Kind, listed), func(c candidate) bool {
		return !c.Described || c.Shared != c.Written || !c.Structured
	})
}

func (x *Index) best(b *batch, name string, found []candidate) choice {
	found = locator.Prefer(locator.Best(found, candidate.Score), func(c candidate) bool { return c.kind != "" })
	found = locator.Best(found, func(c candidate) int { return x.preference(c.declaration) })
	winner := found[0].declaration
	c := choice{steps: []*declaration{winner}, rivals: []*declaration{winner}}
	confirmed := found[0].Described || found[0].Same() && winner.name.Matches(name)
	c.guessed = winner.name != match.Pattern(name) && !confirmed
	for _, other := range found[1:] {
		if winner.rivals(other.declaration) {
			c.rivals = append(c.rivals, other.declaration)
		}
	}
	for _, d := range b.byOrigin[winner.origin] {
		isStep := d != winner && !winner.rivals(d) && (d.name == winner.name || !d.forwarded) && (d.kind == "" || winner.kind == "" || d.kind == winner.kind)
		if isStep && (d.form != formCall || isDeclaring(d.site) || x.summaryOf(d).hasSchema) {
			c.steps = append(c.steps, d)
		}
	}
	distance := func(d *declaration) int {
		return 2*locator.Count(!d.site.Contains(d.origin) && d.form != formKeyed) + locator.Count(d.forwarded)
	}
	slices.SortStableFunc(c.steps, func(a, b *declaration) int { return cmp.Compare(distance(a), distance(b)) })
	return c
}

// preference puts TypeScript before what may be compiled from it, and then the anchors first.
func (x *Index) preference(d *declaration) int {
	file := d.at.File.Path
	return 2*locator.Count(workspace.IsTypeScript(file)) + locator.Count(x.IsAnchor(file))
}

package javascript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// choice is the declaration that is taken for a listed item.
type choice struct {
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

// facts is what a declaration says, to compare with what was listed.
type facts struct {
	description           pattern
	parameters            []member
	hasSchema, hasHandler bool
	// closed is set when there are no parameters but those.
	closed bool
}

func (x *Index) factsOf(d *declaration) *facts {
	if x.facts[d] == nil {
		e := x.evaluator(d.context)
		described, _ := e.field(d, keyDescription)
		description, _ := e.spell(e.forced(e.valueOf(described)))
		f := &facts{description: pattern(match.Squeeze(string(description))), hasHandler: e.handlerOf(d).found()}
		e = x.evaluator(d.context)
		m, schema := e.schemaOf(d, keyInputSchema)
		f.parameters, f.closed = e.propertiesOf(schema).list()
		f.hasSchema = m.name == keyInputSchema || e.isSchema(schema) || len(f.parameters) > 0 && schema.node.Is("array")
		x.facts[d] = f
	}
	return x.facts[d]
}

// resemblance compares a declaration with a listed item.
type resemblance struct {
	sameDescription bool
	overlap
}

// overlap counts the names in a source, in the listing, and in both.
type overlap struct{ written, listed, shared int }

func (o overlap) same() bool { return o.shared > 0 && o.shared == o.written && o.shared == o.listed }

func overlapOf(written []member, listed map[string]bool) overlap {
	o := overlap{written: len(written), listed: len(listed)}
	for _, m := range written {
		if listed[m.name] {
			o.shared++
		}
	}
	return o
}

// parameterNames reads a schema's properties or a prompt's arguments.
func parameterNames(holder *jsontree.Value) map[string]bool {
	names := map[string]bool{}
	for _, m := range holder.Get("properties").Members() {
		names[m.Key] = true
	}
	for _, argument := range holder.Get("arguments").Items() {
		names[argument.Get("name").Text()] = true
	}
	return names
}

// minTelling is how many bytes of a text must be known before a match says anything.
const minTelling = 8

// candidate is a declaration with what speaks for it.
type candidate struct {
	*declaration
	*facts
	resemblance
}

// credible reports whether a declaration of the right name is more than a mention of it.
func (c candidate) credible(isListed bool) bool {
	switch {
	case c.sameDescription:
		return true
	case c.closed && c.overlap.written > 0 && c.listed > 0 && c.shared == 0:
		return false
	case c.bySDK() || c.kind == audit.KindResource || c.kind == audit.KindTemplate:
		return true
	case c.form == formKeyed || c.form == formCall && !isDeclaring(c.site):
		return c.hasSchema && (c.shared > 0 || !isListed || c.listed == 0)
	}
	return c.hasSchema || c.hasHandler && (c.kind != "" || !isListed && c.description != hole)
}

func (c candidate) score() int {
	score := 40 * c.shared / max(1, c.overlap.written+c.listed-c.shared)
	for _, sign := range []struct {
		holds  bool
		points int
	}{{c.sameDescription, 30}, {c.hasSchema || c.bySDK(), 20}, {c.bySDK(), 5}, {c.kind != "", 2}} {
		if sign.holds {
			score += sign.points
		}
	}
	return score
}

// choose finds the declaration of an item, searching more files only as long as it has none.
func (x *Index) choose(b *batch, key itemKey) choice {
	c, ok := b.chosen[key]
	if ok || key.name == "" {
		return c
	}
	listed := x.listing.Items(key.kind)[key.name]
	x.scanMentions(b, key.name)
	found := x.candidates(b.byName[pattern(key.name)], key.kind, listed)
	if len(found) == 0 {
		x.scanLikely(b)
		found = x.candidates(b.byName[pattern(key.name)], key.kind, listed)
	}
	if len(found) == 0 {
		found = x.renamed(b, key, listed)
	}
	if len(found) > 0 {
		c = x.best(b, key.name, found)
		c.listed = listed
	}
	b.chosen[key] = c
	return c
}

func (x *Index) candidates(declarations []*declaration, kind audit.Kind, listed *jsontree.Value) []candidate {
	description := match.Squeeze(listed.Get(keyDescription).Text())
	names := parameterNames(cmp.Or(listed.Get(keyInputSchema), listed))
	var found []candidate
	for _, d := range declarations {
		if d.kind != "" && d.kind != kind && (d.kind != audit.KindResource || kind != audit.KindTemplate) {
			continue
		}
		c := candidate{declaration: d, facts: x.factsOf(d)}
		c.sameDescription = c.description.weight() >= minTelling && c.description.matches(description)
		c.overlap = overlapOf(c.parameters, names)
		if c.credible(listed != nil) {
			found = append(found, c)
		}
	}
	return found
}

// renamed finds the declarations whose name gains a prefix, changes its case or is known in part.
func (x *Index) renamed(b *batch, key itemKey, listed *jsontree.Value) []candidate {
	const minPart = 3
	wanted := match.Fold(key.name)
	var related, others []*declaration
	for _, d := range b.all {
		name := strings.TrimSuffix(match.Fold(string(d.name)), "tool")
		switch {
		case x.listing.Items(key.kind)[string(d.name)] != nil:
		case len(name) >= minPart && (d.name.matches(key.name) || strings.HasSuffix(wanted, name) || strings.HasPrefix(wanted, name)):
			related = append(related, d)
		case d.form != formCall && listed != nil:
			others = append(others, d)
		}
	}
	found := slices.DeleteFunc(x.candidates(related, key.kind, listed), func(c candidate) bool {
		return !c.sameDescription && (c.shared == 0 || c.shared < c.overlap.written) && (c.kind == "" || !c.name.matches(key.name))
	})
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(x.candidates(others, key.kind, listed), func(c candidate) bool {
		return !c.sameDescription || c.shared != c.overlap.written || !c.bySDK() && !c.hasSchema
	})
}

func (x *Index) best(b *batch, name string, found []candidate) choice {
	found = keepBest(found, candidate.score)
	found = keepBest(found, func(c candidate) int { return x.preference(c.declaration) })
	winner := found[0].declaration
	c := choice{steps: []*declaration{winner}, rivals: []*declaration{winner}}
	confirmed := found[0].sameDescription || found[0].same() && winner.name.matches(name)
	c.guessed = winner.name != pattern(name) && !confirmed
	for _, other := range found[1:] {
		if winner.rivals(other.declaration) {
			c.rivals = append(c.rivals, other.declaration)
		}
	}
	for _, d := range b.byOrigin[winner.origin] {
		isStep := d != winner && !winner.rivals(d) && (d.name == winner.name || !d.relayed) && (d.kind == "" || winner.kind == "" || d.kind == winner.kind)
		if isStep && (d.form != formCall || isDeclaring(d.site) || x.factsOf(d).hasSchema) {
			c.steps = append(c.steps, d)
		}
	}
	remoteness := func(d *declaration) int {
		return 2*count(!d.site.Contains(d.origin) && d.form != formKeyed) + count(d.relayed)
	}
	slices.SortStableFunc(c.steps, func(a, b *declaration) int { return cmp.Compare(remoteness(a), remoteness(b)) })
	return c
}

// preference puts TypeScript before what may be compiled from it, and then the anchors first.
func (x *Index) preference(d *declaration) int {
	file := d.at.File.Path
	return 2*count(workspace.IsTypeScript(file)) + count(slices.Contains(x.anchors, file))
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// keepBest keeps those of all that share the highest score, in their order.
func keepBest[T any](all []T, score func(T) int) []T {
	var best []T
	highest := 0
	for _, item := range all {
		if s := score(item); best == nil || s > highest {
			best, highest = []T{item}, s
		} else if s == highest {
			best = append(best, item)
		}
	}
	return best
}

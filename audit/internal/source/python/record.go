package python

import (
	"cmp"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// record is what a dictionary or the arguments of a call hold, with all spreads followed.
type record struct {
	entries    []entry
	positional []value
	// open is set when there may be entries that could not be read.
	open bool
	// site is where a new entry is written: a dictionary, a call, or a decorator that has no call yet.
	site *syntax.Node
}

type entry struct {
	key      string
	keyValue value
	// at is the key, or the value if that is given by position.
	at    *syntax.Node
	value value
}

// dictUpdate is a statement such as d["a"]["b"] = v, or d["a"].update(v), which has no last key.
type dictUpdate struct {
	path   []value
	value  value
	merges bool
}

// get finds the entry with exactly this key.
func (r record) get(key string) *entry {
	for i, candidate := range slices.Backward(r.entries) {
		if candidate.key == key {
			return &r.entries[i]
		}
	}
	return nil
}

// under is get for callers that need only the value.
func (r record) under(key string) value { return cmp.Or(r.get(key), &entry{}).value }

// find gives the entry for the first of the keys that is present, in any spelling.
func (r record) find(keys ...string) *entry {
	for _, key := range keys {
		for i, candidate := range slices.Backward(r.entries) {
			if match.Fold(candidate.key) == match.Fold(key) {
				return &r.entries[i]
			}
		}
	}
	return nil
}

// valueOf is find for callers that need only the value.
func (r record) valueOf(keys ...string) value { return cmp.Or(r.find(keys...), &entry{}).value }

func (r record) argument(position int) value {
	if position < len(r.positional) {
		return r.positional[position]
	}
	return value{}
}

// named turns the first positional arguments into entries.
func (r record) named(names ...string) record {
	count := min(len(names), len(r.positional))
	entries := make([]entry, count, count+len(r.entries))
	for i, given := range r.positional[:count] {
		entries[i] = entry{key: names[i], at: given.node, value: given}
	}
	r.entries, r.positional = append(entries, r.entries...), r.positional[count:]
	return r
}

// arguments reads the arguments of a call.
func (e *evaluator) arguments(call value) record {
	r := record{site: call.node}
	list := call.node.Field("arguments")
	if !list.Is("argument_list") {
		return record{positional: []value{call.at(list)}, open: true}
	}
	for _, n := range list.Children {
		switch {
		case !e.spend():
			r.open = true
			return r
		case n.Is("keyword_argument"):
			name := n.Field("name")
			r.entries = append(r.entries, entry{name.Text(), spelling(name), name, call.at(n.Field("value"))})
		case n.Is("dictionary_splat"):
			spread := e.eval(call.at(n.Child(0)))
			e.merge(&r, spread)
			// A wrapper that passes its keywords on takes a new one from its caller.
			if spread.keywords != nil {
				r.site = spread.keywords.site
			}
		case n.Is("list_splat"):
			r.positional = append(r.positional, e.items(call.at(n.Child(0)))...)
		default:
			r.positional = append(r.positional, call.at(n))
		}
	}
	return r
}

// dictionary reads a dictionary, however it is built.
func (e *evaluator) dictionary(v value) (record, bool) {
	if !e.enter() {
		return record{}, false
	}
	defer e.leave()
	var r record
	switch v = e.eval(v); {
	case v.keywords != nil:
		r = *v.keywords
		r.entries = slices.Clone(r.entries)
	case v.is("dictionary"):
		r.site = v.node
		for _, n := range v.node.Children {
			if n.Is("pair") {
				e.put(&r, v.at(n.Field("key")), v.at(n.Field("value")))
			} else {
				e.merge(&r, v.at(n.Child(0)))
			}
		}
	case v.is("dictionary_comprehension"):
		turns := e.turns(v)
		r.open = len(turns) == 0
		for _, turn := range turns {
			e.put(&r, turn.field("body").field("key"), turn.field("body").field("value"))
		}
	case v.madeBy() == "dict" && v.is("call"):
		given := e.arguments(v)
		for _, base := range given.positional {
			e.merge(&r, base)
		}
		r.entries, r.open, r.site = append(r.entries, given.entries...), r.open || given.open, given.site
	case v.is("binary_operator", "augmented_assignment") && v.node.Field("operator").Is("|", "|="):
		e.merge(&r, v.field("left"))
		if e.merge(&r, v.field("right")); len(r.entries) == 0 {
			return record{}, false
		}
	default:
		return record{}, false
	}
	for _, a := range v.updates {
		e.applyUpdate(&r, a)
	}
	return r, true
}

// record reads a dictionary, or the keywords of a constructor that stands for one.
func (e *evaluator) record(v value) (record, bool) {
	v = e.eval(v)
	if r, ok := e.dictionary(v); ok || !v.is("call") {
		return r, ok
	}
	if lastName(v.node) != "model_copy" || !e.enter() {
		return e.namedArguments(v), true
	}
	defer e.leave()
	r, ok := e.record(receiver(v))
	update, _ := e.dictionary(e.arguments(v).valueOf("update"))
	r.entries, r.site = slices.Concat(r.entries, update.entries), update.site
	return r, ok
}

func (e *evaluator) put(r *record, key, v value) {
	name := e.text(key)
	if !name.Whole() {
		r.open = true
		return
	}
	at := key.node
	if origin, _ := e.origin(key); key.frame != nil && origin != nil {
		at = origin
	}
	r.entries = append(r.entries, entry{string(name), key, at, v})
}

func (e *evaluator) merge(r *record, spread value) {
	spread = e.eval(spread)
	more, ok := e.dictionary(spread)
	r.open = r.open || !ok || more.open
	for _, added := range more.entries {
		if e.spend() {
			added.value.doubtful = added.value.doubtful || spread.doubtful && r.get(added.key) != nil
			r.entries = append(r.entries, added)
		}
	}
}

func (e *evaluator) applyUpdate(r *record, a dictUpdate) {
	switch {
	case len(a.path) == 0:
		e.merge(r, a.value)
	case len(a.path) == 1 && !a.merges:
		e.put(r, a.path[0], a.value)
	default:
		if inner := r.get(string(e.text(a.path[0]))); inner != nil {
			a.path = a.path[1:]
			inner.value.updates = append(slices.Clip(inner.value.updates), a)
		}
	}
}

// withUpdates adds to the value of a variable the changes that follow its binding.
func (e *evaluator) withUpdates(v value, changes []*syntax.Node, b binding, use value) value {
	for _, statement := range changes {
		later := scopeOf(use.node) == scopeOf(statement) && statement.End > use.node.Start
		if !e.spend() || statement.Start < b.name.Start || later || e.runs(use.at(statement), use.node) == no {
			continue
		}
		target, a := statement.Field("left"), dictUpdate{value: use.at(statement.Field("right"))}
		if statement.Is("call") {
			given := e.arguments(use.at(statement))
			target, a = statement.Field("function").Field("object"), dictUpdate{value: given.argument(0), merges: true}
			if len(given.positional) == 0 {
				a.value = value{keywords: &record{entries: given.entries, open: given.open}, settled: true}
			}
		}
		for ; target.Is("subscript"); target = target.Field("value") {
			a.path = slices.Insert(a.path, 0, use.at(target.Field("subscript")))
		}
		v.updates = append(slices.Clip(v.updates), a)
	}
	return v
}

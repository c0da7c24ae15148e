package audit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// element is an item, an argument of a prompt, or a value that a tool takes or gives, however its schema is spelt.
type element struct {
	// path is the same on both sides. It is empty for the item itself.
	path string
	// name is empty for a value that has none, such as the entries of a list.
	name string
	// pointers lead to its declarations, and schemas are all that apply to it, through branches and references.
	pointers []string
	schemas  []*jsontree.Value
	// closedAt leads to the first of the schemas that refuses unknown fields.
	closedAt string
	// level is 0 for the item, 1 for a parameter or an argument, and 2 for whatever lies deeper.
	level int
}

// elements holds those of one item, in the order of its listing.
type elements struct {
	list   []*element
	byPath map[string]*element
}

// elementsOf takes the names that the head gives to parameters.
func elementsOf(item *jsontree.Value, renamed map[string]string) elements {
	all := elements{byPath: map[string]*element{}}
	add := func(path string, schema *jsontree.Value, level int) *element {
		if all.byPath[path] == nil {
			all.byPath[path] = &element{path: path, level: level}
			all.list = append(all.list, all.byPath[path])
		}
		p := all.byPath[path]
		p.schemas = append(p.schemas, schema)
		return p
	}
	add("", item, 0).pointers = []string{""}
	for i, argument := range item.Get("arguments").Items() {
		name := argument.Get("name").Text()
		p := add(jsontree.Pointer("arguments", name), argument, 1)
		p.name, p.pointers = name, append(p.pointers, "/arguments/"+strconv.Itoa(i))
	}
	paths := newSchemaPaths(item, renamed)
	for _, n := range paths.inOrder {
		for _, path := range paths.pathsTo(n) {
			p := add(path, n.Value, 2)
			if n.IsProperty() && !n.IsTest() {
				p.name, p.pointers = n.Key, append(p.pointers, n.Pointer())
			}
			if n.IsClosed() && p.closedAt == "" {
				p.closedAt = n.Pointer()
			}
			if name, isParameter := strings.CutPrefix(path, "/inputSchema/properties/"); isParameter && !strings.Contains(name, "/") {
				p.level = 1
			}
		}
	}
	return all
}

// elements gives those of the item on each side.
func (v versions) elements() (head, base elements) {
	return elementsOf(v.head, nil), elementsOf(v.base, renamedParameters(v.head, v.base))
}

func (p *element) isOutput() bool { return strings.HasPrefix(p.path, "/outputSchema") }

func (p *element) description() string {
	return lists.Find(p.schemas, func(s *jsontree.Value) bool { return s.Get("description").HasText() }).Get("description").Text()
}

// parameters gives a tool's top-level parameters, or a prompt's arguments.
func (all elements) parameters() []*element {
	return lists.Filter(all.list, func(p *element) bool { return p.level == 1 && p.name != "" })
}

// removals tells what the head has deleted from the base.
type removals struct {
	itemDiff
	// pointers holds, for each item that was asked about, where the base declares the elements that the head lacks.
	pointers map[ItemKey]map[string]bool
}

// cover reports whether all that a finding of the base is about was deleted.
func (r removals) cover(f Finding) bool {
	return !slices.ContainsFunc(f.Faults(), func(o Occurrence) bool {
		if o.Kind == f.Kind && o.Name == f.Name && f.Kind == KindPrompt {
			o.Pointer = f.Pointer // With the argument's index.
		}
		return o.Kind == KindServer || o.Name == "" || !r.has(r.keyOnHead(Item{ItemKey: ItemKey{o.Kind, o.Name}}), o.Pointer)
	})
}

func (r removals) has(key ItemKey, pointer string) bool {
	both := r.versions[key]
	if both.head == nil {
		return true
	}
	if r.pointers[key] == nil {
		head, base := both.elements()
		r.pointers[key] = map[string]bool{}
		for _, p := range base.list {
			for _, declared := range p.pointers {
				// A definition stays as long as one of its uses does.
				gone, seen := r.pointers[key][declared]
				r.pointers[key][declared] = (gone || !seen) && head.byPath[p.path] == nil
			}
		}
	}
	for end := len(pointer); end > 0; end = strings.LastIndexByte(pointer[:end], '/') {
		if r.pointers[key][pointer[:end]] {
			return true
		}
	}
	return false
}

// isClosedSince reports whether a value that could be any object on the base can now be only `{}`.
func (p *element) isClosedSince(base *element) bool {
	hasFields := func(s *jsontree.Value) bool {
		return len(s.Get("properties").Members())+len(s.Get("patternProperties").Members()) > 0
	}
	isObject := func(s *jsontree.Value) bool {
		return s.Get("type").Text() == "object" || slices.Contains(s.Get("type").Texts(), "object")
	}
	isOpen := func(s *jsontree.Value) bool { return isObject(s) && !s.Get("additionalProperties").IsFalse() }
	wasFree := func(s *jsontree.Value) bool {
		// Deep in a schema, an empty list of properties is how an object that only marks a choice is written.
		marks := base.level > 1 && s.Get("properties") != nil && s.Get("additionalProperties") == nil
		return isOpen(s) && !hasFields(s) && !marks || len(base.schemas) == 1 && s.Canonical("description", "title", "default") == "{}"
	}
	return p.closedAt != "" && slices.ContainsFunc(p.schemas, isObject) && p.path != "/inputSchema" && !p.isOutput() &&
		!slices.ContainsFunc(p.schemas, isOpen) && !slices.ContainsFunc(slices.Concat(p.schemas, base.schemas), hasFields) &&
		slices.ContainsFunc(base.schemas, wasFree)
}

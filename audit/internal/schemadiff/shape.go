package schemadiff

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
)

// node is a schema, with its place in the item.
type node struct {
	value   *jsontree.Value
	pointer string
	// allOf is set when several schemas apply at once, each with its alternatives. The value is then the first of them.
	allOf [][]node
}

// parts lists the schemas that the node stands for.
func (n node) parts() []node {
	if n.allOf == nil {
		return []node{n}
	}
	return slices.Concat(lists.Map(slices.Concat(n.allOf...), node.parts)...)
}

func (n node) child(key string) node {
	return node{value: n.value.Step(key), pointer: n.pointer + jsontree.Pointer(key)}
}

// typeSet holds the kinds of JSON value. A number is an integer or a fraction.
type typeSet uint8

const (
	typeString typeSet = 1 << iota
	typeInteger
	typeFraction
	typeBoolean
	typeObject
	typeArray
	typeNull

	typeNumber = typeInteger | typeFraction
	typeAny    = typeNull<<1 - 1
)

var typeNames = []struct {
	name string
	set  typeSet
}{
	{"string", typeString}, {"number", typeNumber}, {"integer", typeInteger}, {"boolean", typeBoolean},
	{"object", typeObject}, {"array", typeArray}, {"null", typeNull},
}

func (t typeSet) String() string {
	if t == typeAny {
		return "any type"
	}
	var names []string
	for _, known := range typeNames {
		if t&known.set == known.set {
			names, t = append(names, "`"+known.name+"`"), t&^known.set
		}
	}
	return cmp.Or(strings.Join(names, " or "), "no type")
}

func typeNamed(name string) typeSet {
	for _, known := range typeNames {
		if known.name == name {
			return known.set
		}
	}
	return 0
}

func typeOf(value *jsontree.Value) typeSet {
	switch number, isNumber := schematree.Number(value); {
	case value.IsString():
		return typeString
	case value.IsObject():
		return typeObject
	case value.IsArray():
		return typeArray
	case value.IsBool():
		return typeBoolean
	case !isNumber, math.IsInf(number, 0):
		return typeNull
	case number == math.Trunc(number):
		return typeInteger
	}
	return typeNumber
}

// bounds are the keywords that limit a size. An upper one is kept negated, so that more is always tighter.
var bounds = [...]struct {
	keyword, exclusive string
	of                 typeSet
	sign               float64
}{
	{"minimum", "exclusiveMinimum", typeNumber, 1}, {"maximum", "exclusiveMaximum", typeNumber, -1},
	{"minLength", "", typeString, 1}, {"maxLength", "", typeString, -1},
	{"minItems", "", typeArray, 1}, {"maxItems", "", typeArray, -1},
	{"minProperties", "", typeObject, 1}, {"maxProperties", "", typeObject, -1},
}

// forms are the keywords for which two different values cannot be ranked.
var forms = [...]struct {
	keyword string
	of      typeSet
}{
	{"pattern", typeString}, {"format", typeString}, {"multipleOf", typeNumber}, {"uniqueItems", typeArray}, {"contains", typeArray},
	{"propertyNames", typeObject}, {"patternProperties", typeObject},
	{"dependentRequired", typeObject}, {"dependentSchemas", typeObject}, {"dependencies", typeObject},
	{"not", typeAny}, {"if", typeAny}, {"then", typeAny}, {"else", typeAny},
}

// idleForms admit everything. Some generators write them out, and others do not.
var idleForms = map[string]string{"uniqueItems": "false", "propertyNames": `{"type":"string"}`}

// limit is a bound as it was written. Its zero value is no bound.
type limit struct {
	written   string
	tightness float64
}

func (l limit) compare(other limit) int {
	if l.written == "" || other.written == "" {
		return cmp.Compare(len(l.written), len(other.written))
	}
	return cmp.Compare(l.tightness, other.tightness)
}

// shape is what a schema admits, however that was spelt: references are followed and branches merged.
type shape struct {
	types typeSet
	// Every value of the open types is admitted. Of the other types, only the values are.
	open   typeSet
	values map[string]typeSet
	limits [len(bounds)]limit
	// forms holds the settings of each form, all of which apply.
	forms  [len(forms)]map[string]bool
	preset string
	closed bool
	// properties, items and extra each hold alternatives.
	properties   map[string][]node
	required     map[string]bool
	items, extra []node
	// definite names the properties that every branch of a union gives a schema.
	definite map[string]bool
	// positions holds the alternatives for each place in a tuple.
	positions [][]node
	// choices holds what each branch of a union requires.
	choices []map[string]bool
}

func anything() shape { return shape{types: typeAny, open: typeAny} }

func (s shape) admits(value string, of typeSet) bool { return s.open&of == of || s.values[value] != 0 }

// formats spells the settings of `format`, which is the second form.
func (s shape) formats() string { return beyond(s.forms[1], nil) }

func (s shape) patterns() string { return beyond(s.forms[0], nil) }

func (s shape) itemAt(index int) []node {
	if index < len(s.positions) {
		return s.positions[index]
	}
	return s.items
}

// variants holds the sets of fields of which an object must have one.
func (s shape) variants() []map[string]bool {
	if s.choices == nil {
		return []map[string]bool{maps.Clone(s.required)}
	}
	return s.choices
}

// reader reads the shapes of one schema document.
type reader struct {
	tree *schematree.Tree
	// budget is shared by both sides. References can make a small schema stand for a huge one.
	budget *int
	// followed holds the targets of the references that led to the schema being read.
	followed []*jsontree.Value
}

const maxIndirections = 32

func (r reader) anyOf(alternatives []node, depth int) shape {
	if len(alternatives) == 0 {
		return anything()
	}
	merged := r.read(alternatives[0], depth)
	for _, alternative := range alternatives[1:] {
		merged = merged.union(r.read(alternative, depth))
	}
	return merged
}

func (r reader) read(n node, depth int) shape {
	// A cycle has nothing more to say by then, but the end of a long chain may have changed.
	if depth > maxIndirections && !r.inCycle() {
		*r.budget = -1
	}
	if *r.budget < 0 || depth > maxIndirections {
		return anything()
	}
	if n.allOf != nil {
		s := r.anyOf(n.allOf[0], depth)
		for _, part := range n.allOf[1:] {
			s = s.intersect(r.anyOf(part, depth))
		}
		return s
	}
	if *r.budget -= effort(n.value); *r.budget < 0 {
		return anything()
	}
	s := r.own(n)
	if target := r.tree.Resolve(n.value); target != nil {
		behind := r
		behind.followed = append(slices.Clip(r.followed), target.Value)
		s = s.intersect(behind.read(node{value: target.Value, pointer: target.Pointer()}, depth+1))
	}
	for _, part := range branches(n, "allOf") {
		s = s.intersect(r.read(part, depth+1))
	}
	return s.intersect(r.anyOf(slices.Concat(branches(n, "anyOf"), branches(n, "oneOf")), depth+1))
}

func (r reader) inCycle() bool {
	for i, target := range r.followed {
		if slices.Contains(r.followed[:i], target) {
			return true
		}
	}
	return false
}

// effort is how much of a schema own reads.
func effort(schema *jsontree.Value) int {
	total := 1 + len(schema.Get("properties").Members())
	for _, keyword := range []string{"enum", "required", "prefixItems", "items"} {
		total += len(schema.Get(keyword).Items())
	}
	for _, form := range forms {
		total += schema.Get(form.keyword).Count() - 1
	}
	return total
}

func branches(n node, keyword string) []node {
	var nodes []node
	for i := range n.value.Get(keyword).Items() {
		nodes = append(nodes, n.child(keyword).child(strconv.Itoa(i)))
	}
	return nodes
}

// own reads the keywords of a schema, but for those that join other schemas to it.
func (r reader) own(n node) shape {
	schema := n.value
	s := shape{types: declaredTypes(schema), preset: spelling(schema.Get("default"))}
	s.properties, s.required = map[string][]node{}, lists.Set(schema.Get("required").Items(), (*jsontree.Value).Text)
	if listed := admittedValues(schema); listed != nil {
		s.values = map[string]typeSet{}
		var types typeSet
		for _, value := range listed {
			s.values[spelling(value)], types = typeOf(value), types|typeOf(value)
		}
		s.types &= types
		if s.values["true"]&s.values["false"] != 0 {
			s.open = s.types & typeBoolean
		}
	} else if s.types == typeNull {
		s.values = map[string]typeSet{"null": typeNull}
	} else {
		s.open = s.types
	}
	for i, bound := range bounds {
		for _, keyword := range []string{bound.keyword, bound.exclusive} {
			if number, ok := schematree.Number(schema.Get(keyword)); ok && keyword != "" && !math.IsInf(number, 0) {
				found := limit{keyword + ": " + schema.Get(keyword).Canonical(), bound.sign * number}
				if keyword == bound.exclusive && s.types&typeFraction == 0 {
					found.tightness = math.Floor(found.tightness) + 1
				} else if keyword == bound.exclusive {
					found.tightness = math.Nextafter(found.tightness, math.Inf(1))
				}
				if !vacuous(found, bound.of) && found.compare(s.limits[i]) > 0 {
					s.limits[i] = found
				}
			}
		}
	}
	for i, form := range forms {
		if schema.Get(form.keyword) == nil {
			continue
		}
		if written := r.essence(n.child(form.keyword)); written != "" && written != idleForms[form.keyword] {
			s.forms[i] = map[string]bool{written: true}
		}
	}
	for _, member := range schema.Get("properties").Members() {
		s.properties[member.Key] = []node{n.child("properties").child(member.Key)}
		s.definite = merged(s.definite, map[string]bool{member.Key: true})
	}
	if items := n.child("items"); items.value.IsObject() {
		s.items = []node{items}
	}
	for _, position := range slices.Concat(branches(n, "prefixItems"), branches(n, "items")) {
		s.positions = append(s.positions, []node{position})
	}
	extra := n.child("additionalProperties")
	if extra.value == nil {
		extra = n.child("unevaluatedProperties")
	}
	if s.closed = extra.value.IsFalse(); extra.value.IsObject() {
		s.extra = []node{extra}
	}
	return s
}

// vacuous is true of a length of at least zero, and of the bounds that zod 4 puts on every integer.
func vacuous(l limit, of typeSet) bool {
	const largestSafeInteger = 1<<53 - 1
	return l.tightness <= -largestSafeInteger || of != typeNumber && l.tightness == 0 && strings.HasPrefix(l.written, "min")
}

func declaredTypes(schema *jsontree.Value) typeSet {
	declared := schema.Get("type")
	switch {
	// zod 3 writes an optional value as a union with `{"not": {}}`.
	case schema.IsFalse(), schema.Get("not").IsObject() && len(schema.Get("not").Members()) == 0:
		return 0
	case !declared.IsString() && !declared.IsArray():
		return typeAny
	}
	types := typeNamed(declared.Text())
	for _, name := range declared.Items() {
		types |= typeNamed(name.Text())
	}
	if schema.Get("nullable").IsTrue() {
		types |= typeNull
	}
	return types
}

func admittedValues(schema *jsontree.Value) []*jsontree.Value {
	if constant := schema.Get("const"); constant != nil {
		return []*jsontree.Value{constant}
	}
	return schema.Get("enum").Items()
}

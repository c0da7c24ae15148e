package golang

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

type kind int

const (
	// kindUnknown may still have a type, and the inputs that it was computed from.
	kindUnknown kind = iota
	kindNil
	kindBool
	kindText
	// kindObject is a struct, a map or a JSON object. A pointer is the value that it points to.
	kindObject
	kindList
	kindFunction
	kindType
	// kindForeign is a name from a package that is not in the sources.
	kindForeign
	// kindCall is what a call of a foreign function gave.
	kindCall
	// kindChoice is one of several values, depending on a condition that is not known.
	kindChoice
)

const (
	maxTextBytes    = 64 << 10
	maxItems        = 2000
	maxAlternatives = 8
	maxInputs       = 32
)

// value is as much as is known of what an expression gives.
type value struct {
	kind kind
	// at is the expression that made the value. use is where it was named, if it is a constant.
	at, use site
	typ     typeRef
	// text is the content of a text or a boolean, or the name of what is foreign or was selected.
	text string
	// origin is the import path of what is foreign.
	origin string
	// items are the elements of a list, the alternatives of a choice or the arguments of a call.
	items    []*value
	typeArgs []typeRef
	// inputs are values that this one was made from, or was handed on with.
	inputs []*value

	fn  *function
	obj *object
	// product is the parameter that an option declares, or the JSON that a text holds.
	product *value
}

// object is the content of a value of kindObject.
type object struct {
	keys    []string
	entries map[string]*entry
	// fill adds the entries when they are first needed, since a type may refer to itself.
	fill func()
	// addressed is set once there is a pointer to the object, which an assignment does not copy.
	addressed bool

	// declaration is set if the object describes an item.
	declaration *declaration
	// builder is set if options shape the object.
	builder *builder
	// reflection is set if the object is a schema that a library derives from a type.
	reflection *reflection
}

// entry is a field of a struct or a key of a map.
type entry struct {
	// key is nowhere if a library supplies the entry.
	key   site
	value *value
	// earlier is the entry that this one overwrote, perhaps only under some condition.
	earlier *entry
	// field is set if the entry is the property that is made from a field of a struct.
	field *field
}

func unknown(at site) *value { return &value{at: at} }

func newText(at site, text string) *value {
	if len(text) > maxTextBytes {
		text = text[:maxTextBytes] + match.Hole
	}
	return &value{kind: kindText, at: at, text: text}
}

func newList(at site, items []*value) *value {
	return &value{kind: kindList, at: at, items: items[:min(len(items), maxItems)]}
}

func newObject(at site) *value {
	return &value{kind: kindObject, at: at, obj: &object{entries: map[string]*entry{}}}
}

// written is where the author put the value to use.
func (v *value) written() site {
	if v.use.exists() {
		return v.use
	}
	return v.at
}

// as gives a text the type of its declaration or conversion, and so that type's methods.
func (v *value) as(t typeRef) *value {
	if v.kind != kindText {
		return v
	}
	typed := *v
	typed.typ = t
	return &typed
}

func (v *value) isText() bool { return v.kind == kindText && match.Pattern(v.text).Whole() }

// pattern is the value as a text, with holes for what is not known.
func (v *value) pattern() string {
	if v.kind == kindText {
		return v.text
	}
	return match.Hole
}

func (v *value) alternatives() []*value {
	if v.kind == kindChoice {
		return v.items
	}
	return []*value{v}
}

// either is a value that is a or b. Of two lists it is their union, since options and tools are
// commonly appended under a condition.
func either(a, b *value) *value {
	switch {
	case a == nil || a == b || a.kind == kindNil:
		return b
	case b.kind == kindNil:
		return a
	case a.kind == kindList && b.kind == kindList:
		if len(a.items) <= len(b.items) && slices.Equal(a.items, b.items[:len(a.items)]) {
			return b
		}
		return newList(b.at, distinct(slices.Concat(a.items, b.items)))
	case a.kind == kindUnknown && b.kind == kindUnknown:
		return a
	}
	items := distinct(slices.Concat(a.alternatives(), b.alternatives()))
	return &value{kind: kindChoice, at: b.at, items: items[:min(len(items), maxAlternatives)]}
}

func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(all, func(one T) bool {
		repeated := seen[one]
		seen[one] = true
		return repeated
	})
}

// associate notes values that may tell more about v.
func (v *value) associate(others ...*value) {
	for _, other := range others {
		scalar := other.kind == kindText || other.kind == kindBool || other.kind == kindNil
		if !scalar && other != v && len(v.inputs) < maxInputs && !slices.Contains(v.inputs, other) {
			v.inputs = append(slices.Clip(v.inputs), other)
		}
	}
}

// keys lists the keys of an object in the order that they were set, and nothing for other values.
func (v *value) keys() []string {
	if v == nil || v.obj == nil {
		return nil
	}
	if fill := v.obj.fill; fill != nil {
		v.obj.fill = nil
		fill()
	}
	return v.obj.keys
}

// entry gives the first of the keys that the value has, or nil.
func (v *value) entry(keys ...string) *entry {
	if len(v.keys()) == 0 {
		return nil
	}
	for _, key := range keys {
		if e := v.obj.entries[key]; e != nil {
			return e
		}
	}
	return nil
}

// get is the value of the first of the keys that v has, or nil.
func (v *value) get(keys ...string) *value {
	if e := v.entry(keys...); e != nil {
		return e.value
	}
	return nil
}

func (v *value) set(key string, at site, content *value) { v.put(key, entry{key: at, value: content}) }

func (v *value) put(key string, e entry) {
	if v.obj == nil || len(v.keys()) >= maxItems {
		return
	}
	old := v.obj.entries[key]
	switch {
	case old == nil:
		v.obj.keys = append(v.obj.keys, key)
	case old.key == e.key:
		e.earlier = old.earlier
	case old.key.exists():
		e.earlier = old
	}
	v.obj.entries[key] = &e
}

// child is the object under a key. If there is none, it is added as one that a library supplies.
func (v *value) child(key string) *value {
	if v.get(key) == nil {
		child := newObject(site{})
		v.set(key, site{}, child)
		return child
	}
	return v.get(key)
}

// versions lists an entry and those that it overwrote, latest first.
func (e *entry) versions() []*entry {
	var all []*entry
	for ; e != nil && len(all) < maxAlternatives; e = e.earlier {
		all = append(all, e)
	}
	return all
}

// irregularKeys are the fields of the SDKs' structs whose JSON key does not follow from their name.
var irregularKeys = map[string]string{
	"URI": "uri", "URITemplate": "uriTemplate", "MIMEType": "mimeType", "ID": "id", "Defs": "$defs", "Ref": "$ref",
	"RawInputSchema": "inputSchema", "RawOutputSchema": "outputSchema",
}

// fieldKey is the key under which an object holds a struct's field. It is the key that the SDKs
// list, so that a JSON Pointer leads through structs, maps and JSON texts alike.
func fieldKey(name string) string {
	if key, ok := irregularKeys[name]; ok {
		return key
	}
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToLower(first)) + name[size:]
}

// fieldName is the field of the SDKs' structs that has a regular key.
func fieldName(key string) string { return strings.ToUpper(key[:1]) + key[1:] }

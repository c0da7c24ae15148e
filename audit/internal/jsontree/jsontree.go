// Package jsontree reads JSON that a stranger wrote. Unlike encoding/json it keeps the order of
// keys, duplicate keys and each value's own bytes, matches keys by case, and never fails on a
// value of an unexpected type. Every method accepts a nil Value, which stands for "absent".
package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

const (
	// MaxDepth bounds nesting, and with it the recursion of everything that walks a tree.
	MaxDepth = 256
	// MaxValues bounds a tree's memory, which for tiny values is fifty times that of its text.
	MaxValues = 2_000_000
)

// ErrTooLarge is the error for a document that passes MaxDepth or MaxValues.
var ErrTooLarge = fmt.Errorf("JSON with more than %d levels or %d values", MaxDepth, MaxValues)

// Value is one JSON value.
type Value struct {
	raw     []byte
	offset  int
	text    string
	members []Member
	items   []*Value
	// index keeps Get quick on a large object, and hasText on a long blank string.
	index   map[string]*Value
	hasText bool
}

// Member is one key of an object, with its value.
type Member struct {
	Key   string
	Value *Value
}

// Parse reads exactly one JSON value. The tree refers to data, which must not change afterwards.
func Parse(data []byte) (*Value, error) {
	p := newParser(data)
	value, err := p.value()
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	if end := p.InputOffset(); len(bytes.Trim(data[end:], " \t\r\n")) > 0 {
		return nil, fmt.Errorf("unexpected text after the JSON value that ends at byte %d", end)
	}
	return value, nil
}

// Lenient is Parse for bytes that are optional or were checked before: it gives nil for
// anything that is not JSON.
func Lenient(data []byte) *Value {
	if len(data) == 0 {
		return nil
	}
	value, _ := Parse(data)
	return value
}

type parser struct {
	*jsontext.Decoder
	data   []byte
	values int
}

func newParser(data []byte) *parser {
	return &parser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), data: data}
}

func (p *parser) value() (*Value, error) {
	if p.values++; p.values > MaxValues || p.StackDepth() > MaxDepth {
		return nil, ErrTooLarge
	}
	start := p.InputOffset()
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	value := &Value{}
	switch token.Kind() {
	case '"':
		value.text = token.String()
		value.hasText = strings.TrimSpace(value.text) != ""
	case '{':
		err = p.members(value)
		value.indexMembers()
	case '[':
		err = p.items(value)
	default:
	}
	if err != nil {
		return nil, err
	}
	value.raw = bytes.TrimLeft(p.data[start:p.InputOffset()], " \t\r\n:,")
	value.offset = int(p.InputOffset()) - len(value.raw)
	return value, nil
}

func (p *parser) members(object *Value) error {
	for {
		token, err := p.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		key := token.String()
		value, err := p.value()
		if err != nil {
			return err
		}
		object.members = append(object.members, Member{Key: key, Value: value})
	}
}

func (v *Value) indexMembers() {
	const worthAnIndex = 32
	if len(v.members) < worthAnIndex {
		return
	}
	v.index = make(map[string]*Value, len(v.members))
	for _, member := range v.members {
		v.index[member.Key] = member.Value
	}
}

func (p *parser) items(array *Value) error {
	for p.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return err
		}
		array.items = append(array.items, item)
	}
	_, err := p.ReadToken()
	return err
}

// Count is the number of values in v, itself included.
func (v *Value) Count() int {
	count := 1
	for _, member := range v.Members() {
		count += member.Value.Count()
	}
	for _, item := range v.Items() {
		count += item.Count()
	}
	return count
}

func (v *Value) startsWith(first byte) bool { return v != nil && v.raw[0] == first }

// IsObject reports whether v is an object.
func (v *Value) IsObject() bool { return v.startsWith('{') }

// IsArray reports whether v is an array.
func (v *Value) IsArray() bool { return v.startsWith('[') }

// IsString reports whether v is a string.
func (v *Value) IsString() bool { return v.startsWith('"') }

// IsTrue reports whether v is the boolean true.
func (v *Value) IsTrue() bool { return v.startsWith('t') }

// IsFalse reports whether v is the boolean false.
func (v *Value) IsFalse() bool { return v.startsWith('f') }

// IsBool reports whether v is true or false.
func (v *Value) IsBool() bool { return v.IsTrue() || v.IsFalse() }

// IsSet reports whether v is present and not null.
func (v *Value) IsSet() bool { return v != nil && !v.startsWith('n') }

// absent has the fields of a nil Value.
var absent Value

func (v *Value) orAbsent() *Value {
	if v == nil {
		return &absent
	}
	return v
}

// Raw is the value as it was written.
func (v *Value) Raw() json.RawMessage { return v.orAbsent().raw }

// Offset is where the value starts in the parsed bytes.
func (v *Value) Offset() int { return v.orAbsent().offset }

// Text is a string's content, and empty for every other value.
func (v *Value) Text() string { return v.orAbsent().text }

// HasText reports whether v is a string that holds more than white space.
func (v *Value) HasText() bool { return v.orAbsent().hasText }

// Members are an object's members in order, duplicates included.
func (v *Value) Members() []Member { return v.orAbsent().members }

// Items are an array's elements.
func (v *Value) Items() []*Value { return v.orAbsent().items }

// Texts gives the Text of each of an array's elements.
func (v *Value) Texts() []string { return lists.Map(v.Items(), (*Value).Text) }

// Get follows keys through nested objects. Of duplicate keys the last counts, as it does in
// JavaScript, Python and Go clients.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v != nil && v.index != nil {
			v = v.index[key]
			continue
		}
		members := v.Members()
		v = nil
		for _, member := range slices.Backward(members) {
			if member.Key == key {
				v = member.Value
				break
			}
		}
	}
	return v
}

// Step follows one key of a JSON Pointer, which for an array is an index.
func (v *Value) Step(key string) *Value {
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(v.Items()) {
		return v.items[index]
	}
	return v.Get(key)
}

// At follows a JSON Pointer, and gives nil where it leads nowhere.
func (v *Value) At(pointer string) *Value {
	for _, key := range Keys(pointer) {
		v = v.Step(key)
	}
	return v
}

// Canonical spells the value so that two values that differ only in key order, white space or
// string escapes are equal. It leaves out the given keys of v itself.
func (v *Value) Canonical(without ...string) string {
	var out strings.Builder
	v.writeCanonical(&out, without)
	return out.String()
}

func (v *Value) writeCanonical(out *strings.Builder, without []string) {
	switch {
	case v.IsObject():
		members := slices.DeleteFunc(slices.Clone(v.members), func(m Member) bool { return slices.Contains(without, m.Key) })
		slices.SortStableFunc(members, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		out.WriteByte('{')
		for i, member := range members {
			if i > 0 {
				out.WriteByte(',')
			}
			out.Write(String(member.Key))
			out.WriteByte(':')
			member.Value.writeCanonical(out, nil)
		}
		out.WriteByte('}')
	case v.IsArray():
		out.WriteByte('[')
		for i, item := range v.items {
			if i > 0 {
				out.WriteByte(',')
			}
			item.writeCanonical(out, nil)
		}
		out.WriteByte(']')
	case v.IsString():
		out.Write(String(v.text))
	default:
		out.Write(v.Raw())
	}
}

// String encodes text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func String(text string) json.RawMessage {
	quoted, _ := jsontext.AppendQuote(nil, text) // The only error is for the bytes that it replaced.
	return quoted
}

// Pointer joins keys into an RFC 6901 JSON Pointer.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString(string(jsontext.Pointer("").AppendToken(key)))
	}
	return pointer.String()
}

// Keys splits a JSON Pointer; it undoes Pointer.
func Keys(pointer string) []string { return slices.Collect(jsontext.Pointer(pointer).Tokens()) }

package jsontree

import (
	"bytes"
	"errors"
	"io"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// ParseAll reads JSON values that follow one another. Together they must keep within MaxValues.
func ParseAll(data []byte) ([]*Value, error) {
	p := newParser(data)
	var values []*Value
	for {
		value, err := p.value()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// Object makes an object of parsed values, which keep their offsets. Its own offset is the given one.
func Object(offset int, members ...Member) *Value {
	parts := lists.Map(members, func(m Member) []byte { return append(append(String(m.Key), ':'), m.Value.raw...) })
	return &Value{raw: enclose('{', parts, '}'), offset: offset, members: members}
}

// Array is Object for an array.
func Array(offset int, items ...*Value) *Value {
	parts := lists.Map(items, func(item *Value) []byte { return item.raw })
	return &Value{raw: enclose('[', parts, ']'), offset: offset, items: items}
}

func enclose(opening byte, parts [][]byte, closing byte) []byte {
	return append(append([]byte{opening}, bytes.Join(parts, []byte(","))...), closing)
}

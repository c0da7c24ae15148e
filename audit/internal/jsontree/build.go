package jsontree

import (
	"bytes"
	"errors"
	"io"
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
	parts := make([][]byte, len(members))
	for i, member := range members {
		parts[i] = append(append(String(member.Key), ':'), member.Value.raw...)
	}
	return &Value{raw: enclose('{', parts, '}'), offset: offset, members: members}
}

// Array is Object for an array.
func Array(offset int, items ...*Value) *Value {
	parts := make([][]byte, len(items))
	for i, item := range items {
		parts[i] = item.raw
	}
	return &Value{raw: enclose('[', parts, ']'), offset: offset, items: items}
}

func enclose(opening byte, parts [][]byte, closing byte) []byte {
	return append(append([]byte{opening}, bytes.Join(parts, []byte(","))...), closing)
}

package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// maxNesting leaves room for the levels that a saved catalog puts around an item.
const maxNesting = jsontree.MaxDepth - 6

// frame is one line, event or body, taken apart.
type frame struct {
	messages []*jsontree.Value
	isBatch  bool
	// junk is the part that is not JSON-RPC. It is nil if there is none, and empty for a blank line.
	junk []byte
}

// parseFrame finds the messages in data. So that the audit can go on, it also finds a reply that
// lacks "jsonrpc", and a message that follows text without a line end of its own.
func parseFrame(data []byte) (frame, error) {
	value, err := jsontree.Parse(cutDeepValues(data))
	if errors.Is(err, jsontree.ErrTooLarge) {
		return frame{}, fmt.Errorf("sent %w", err)
	}
	if isMessage(value) {
		return frame{messages: []*jsontree.Value{value}}, nil
	}
	if batch := value.Items(); len(batch) > 0 && !slices.ContainsFunc(batch, func(v *jsontree.Value) bool { return !isMessage(v) }) {
		return frame{messages: batch, isBatch: true}, nil
	}
	if value.Get("id") != nil && hasOutcome(value) {
		return frame{messages: []*jsontree.Value{value}, junk: data}, nil
	}
	if start := bytes.Index(data, []byte(`{"`)); start > 0 {
		if glued := jsontree.Lenient(cutDeepValues(data[start:])); isMessage(glued) {
			return frame{messages: []*jsontree.Value{glued}, junk: data[:start]}, nil
		}
	}
	return frame{junk: append([]byte{}, data...)}, nil
}

// reply gives the frame's first reply, or nil.
func (f frame) reply() *jsontree.Value { return lists.Find(f.messages, isReply) }

func isMessage(value *jsontree.Value) bool {
	return value.Get("jsonrpc").Text() == "2.0" &&
		(value.Get("method").IsString() || hasOutcome(value) || isReply(value) && value.Get("id") != nil)
}

func isReply(message *jsontree.Value) bool { return message.Get("method") == nil }

func hasOutcome(message *jsontree.Value) bool {
	return message.Get("result") != nil || message.Get("error") != nil
}

// cutDeepValues puts a mark in place of whatever is nested past maxNesting, so that one
// bottomless schema does not cost the rest of its list. Other data comes back as it is.
func cutDeepValues(data []byte) []byte {
	var cut []byte
	depth, kept, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			if depth++; depth == maxNesting+1 {
				cut, kept = append(cut, data[kept:i]...), i
			}
		case b == '}' || b == ']':
			if depth--; depth == maxNesting {
				cut, kept = fmt.Appendf(cut, `{"$comment":"%s%s"}`, protocol.CutMark, text.Digest(string(data[kept:i]))), i+1
			}
		}
	}
	if cut == nil || depth != 0 {
		return data
	}
	return append(cut, data[kept:]...)
}

package audit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// catalogRoot finds or makes the object that holds the lists, in whatever form a person saved them.
// Every value in it has its offset in data.
func catalogRoot(data []byte) (*jsontree.Value, error) {
	root, err := jsontree.Parse(data)
	var messages []*jsontree.Value
	if err != nil && !errors.Is(err, jsontree.ErrTooLarge) {
		messages, err = messagesIn(data, err)
	}
	asTools := func(list *jsontree.Value) *jsontree.Value {
		return jsontree.Object(root.Offset(), jsontree.Member{Key: KindTool.ListKey(), Value: list})
	}
	switch {
	case errors.Is(err, jsontree.ErrTooLarge):
		return nil, fmt.Errorf("the file is %w, which is past what any server needs; leave out the item that is so large", err)
	case err != nil:
		return nil, notJSON(data, err)
	case messages != nil:
		return mergeResults(messages)
	case isMessage(root):
		return mergeResults([]*jsontree.Value{root})
	case areMessages(root.Items()):
		return mergeResults(root.Items())
	case root.IsArray():
		return asTools(root), nil
	case root.Get("name") != nil && root.Get("inputSchema") != nil:
		return asTools(jsontree.Array(root.Offset(), root)), nil
	}
	return root, nil
}

func isMessage(value *jsontree.Value) bool {
	return value.Get("jsonrpc") != nil || value.Get("result").IsObject() && value.Get("tools") == nil && value.Get("name") == nil
}

func areMessages(values []*jsontree.Value) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value *jsontree.Value) bool { return !isMessage(value) })
}

// messagesIn reads a file of nothing but messages, each on any number of lines as jq prints them, or else
// a transcript. For any other file it gives notOneValue, the error that reading it as one value gave.
func messagesIn(data []byte, notOneValue error) ([]*jsontree.Value, error) {
	messages, err := jsontree.ParseAll(data)
	if !areMessages(messages) && !errors.Is(err, jsontree.ErrTooLarge) {
		messages, err = jsontree.ParseAll(onlyMessages(data))
	}
	if err == nil && messages == nil {
		return nil, notOneValue
	}
	return messages, err
}

// onlyMessages blanks all of a transcript but its messages, which are one to a line, bare or as the data of
// a server-sent event. It gives nil if a line that looks like a message is damaged, since tools would be lost.
func onlyMessages(transcript []byte) []byte {
	blanked, offset := bytes.Repeat([]byte(" "), len(transcript)), 0
	for line := range bytes.Lines(transcript) {
		payload := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
		if message := jsontree.Lenient(payload); isMessage(message) {
			copy(blanked[offset+bytes.IndexByte(line, '{'):], payload)
		} else if message == nil && bytes.HasPrefix(payload, []byte("{")) {
			return nil
		}
		offset += len(line)
	}
	return blanked
}

// mergeResults joins the replies to a handshake and to the pages of lists.
func mergeResults(messages []*jsontree.Value) (*jsontree.Value, error) {
	var members []jsontree.Member
	pages := map[string][]*jsontree.Value{}
	var first, refusal *jsontree.Value
	for _, message := range messages {
		if message.Get("error").IsSet() {
			refusal = message.Get("error")
		}
		first = cmp.Or(first, message.Get("result"))
		for _, member := range message.Get("result").Members() {
			if member.Value.IsArray() && slices.ContainsFunc(ListKinds(), func(kind Kind) bool { return kind.ListKey() == member.Key }) {
				pages[member.Key] = append(pages[member.Key], member.Value)
			} else {
				members = append(members, member)
			}
		}
	}
	if len(pages) == 0 && refusal != nil {
		return nil, fmt.Errorf("the file holds the error %s in place of a list; save a reply that succeeded", text.Quote(refusal.Canonical()))
	}
	for key, arrays := range pages {
		items := slices.Concat(lists.Map(arrays, (*jsontree.Value).Items)...)
		members = append(members, jsontree.Member{Key: key, Value: jsontree.Array(arrays[0].Offset(), items...)})
	}
	return jsontree.Object(first.Offset(), members...), nil
}

func notJSON(data []byte, err error) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty; make a catalog with `audit --save-catalog FILE`")
	}
	cause := err.Error()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		line := 1 + bytes.Count(data[:min(int(syntax.ByteOffset), len(data))], []byte("\n"))
		cause = fmt.Sprintf("line %d: %s", line, syntax.Err)
	}
	return fmt.Errorf(`the file is not JSON (%s); it should hold one object such as {"tools": [...]}`, text.Line(cause))
}

package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// catalogRoot finds the object that holds the lists, in whatever form a person saved them.
func catalogRoot(data []byte) (*jsontree.Value, error) {
	root, err := jsontree.Parse(data)
	var messages []*jsontree.Value
	switch {
	case errors.Is(err, jsontree.ErrTooLarge):
		return nil, fmt.Errorf("the file is %w, which is past what any server needs; leave out the item that is so large", err)
	case err != nil:
		if messages = messagesInARow(data); len(messages) == 0 {
			messages = messagesIn(data)
		}
		if len(messages) == 0 {
			return nil, notJSON(data, err)
		}
	case isMessage(root):
		messages = []*jsontree.Value{root}
	case root.IsArray() && len(root.Items()) > 0 && !slices.ContainsFunc(root.Items(), func(v *jsontree.Value) bool { return !isMessage(v) }):
		messages = root.Items()
	case root.IsArray():
		return jsontree.Parse(slices.Concat([]byte(`{"tools":`), root.Raw(), []byte("}")))
	case root.Get("name") != nil && root.Get("inputSchema") != nil:
		return jsontree.Parse(slices.Concat([]byte(`{"tools":[`), root.Raw(), []byte("]}")))
	default:
		return root, nil
	}
	return mergeResults(messages)
}

func isMessage(value *jsontree.Value) bool {
	return value.Get("jsonrpc") != nil || value.Get("result").IsObject() && value.Get("tools") == nil && value.Get("name") == nil
}

// messagesInARow reads a file of nothing but messages, each on any number of lines, as jq prints them.
func messagesInARow(file []byte) []*jsontree.Value {
	var messages []*jsontree.Value
	decoder := json.NewDecoder(bytes.NewReader(file))
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return messages
		}
		message := jsontree.Lenient(raw)
		if !isMessage(message) {
			return nil
		}
		messages = append(messages, message)
	}
}

// messagesIn reads a transcript: a message on each line, bare or as the data of a server-sent
// event. It gives none if a line that looks like a message is damaged, since tools would be lost.
func messagesIn(transcript []byte) []*jsontree.Value {
	var messages []*jsontree.Value
	for line := range bytes.Lines(transcript) {
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
		if message := jsontree.Lenient(line); isMessage(message) {
			messages = append(messages, message)
		} else if message == nil && bytes.HasPrefix(line, []byte("{")) {
			return nil
		}
	}
	return messages
}

// mergeResults joins the replies to a handshake and to the pages of lists.
func mergeResults(messages []*jsontree.Value) (*jsontree.Value, error) {
	var members []string
	pages := map[string][]string{}
	var refusal *jsontree.Value
	for _, message := range messages {
		if message.Get("error").IsSet() {
			refusal = message.Get("error")
		}
		for _, member := range message.Get("result").Members() {
			if isList := slices.ContainsFunc(ListKinds(), func(kind Kind) bool { return kind.ListKey() == member.Key }); isList && member.Value.IsArray() {
				if pages[member.Key] == nil {
					pages[member.Key] = []string{}
				}
				for _, item := range member.Value.Items() {
					pages[member.Key] = append(pages[member.Key], string(item.Raw()))
				}
			} else {
				members = append(members, string(jsontree.String(member.Key))+":"+string(member.Value.Raw()))
			}
		}
	}
	if len(pages) == 0 && refusal != nil {
		return nil, fmt.Errorf("the file holds the error %s in place of a list; save a reply that succeeded", text.Quote(refusal.Canonical()))
	}
	for key, items := range pages {
		members = append(members, fmt.Sprintf("%q:[%s]", key, strings.Join(items, ",")))
	}
	return jsontree.Parse(json.RawMessage("{" + strings.Join(members, ",") + "}"))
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

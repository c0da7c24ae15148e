package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

func eventsOf(stream io.Reader) []string {
	var described []string
	for events := newEventReader(stream); ; {
		e, err := events.next()
		if err != nil {
			return described
		}
		description := fmt.Sprintf("%s#%s %s", e.name, e.id, e.data)
		if e.retry != nil {
			description += " after " + e.retry.String()
		}
		described = append(described, description)
	}
}

var eventStreams = map[string][]string{
	"data: a\n\n":                                 {"message# a"},
	"\uFEFFdata:a\r\ndata:  b\r\n\r\n":            {"message# a\n b"},
	"event: endpoint\rdata: /x:y\r\r":             {"endpoint# /x:y"},
	": comment\n\n\nid: 7\nretry: 50\ndata\n\n":   {"message#7  after 50ms"},
	"retry: -1\nother: x\ndata: a\n\ndata: cut\n": {"message# a"},
}

func TestReadsEventsAsServersWriteThem(t *testing.T) {
	for stream, want := range eventStreams {
		if got := eventsOf(strings.NewReader(stream)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", stream, got)
		}
	}
}

// FuzzEvents checks that neither the size of the reads nor the kind of line end changes the events.
func FuzzEvents(f *testing.F) {
	for stream := range eventStreams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want := eventsOf(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)))
		for _, reader := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := eventsOf(reader); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

// FuzzFrame checks that nothing vanishes unreported, and that cutting keeps JSON valid and readable.
func FuzzFrame(f *testing.F) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{"a":"\"[{"}}`
	deep := `{"jsonrpc":"2.0","result":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}"
	for _, seed := range []string{"", message, "[" + message + "]", "Ready" + message, `{"id":1,"error":null}`, deep, deep[:400]} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseFrame(data)
		if err == nil && len(got.messages) == 0 && (got.junk == nil || !bytes.Equal(got.junk, data)) {
			t.Errorf("no message, and the junk is %q", got.junk)
		}
		if slices.ContainsFunc(got.messages, func(v *jsontree.Value) bool { return !v.IsObject() }) {
			t.Error("a message is no object")
		}
		if json.Valid(data) && jsontree.Lenient(cutDeepValues(data)) == nil {
			t.Errorf("cut to %q", cutDeepValues(data))
		}
	})
}

package rules

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// report gives the running rule a defect of this item.
func (it *item) report(d defect) {
	d.item = it
	it.server.report(d)
}

// reportf is report for the usual defect, which has only a place and a message.
func (it *item) reportf(pointer, format string, args ...any) {
	it.report(defect{pointer: pointer, message: fmt.Sprintf(format, args...)})
}

func (s *server) reportf(pointer, format string, args ...any) {
	s.report(defect{pointer: pointer, message: fmt.Sprintf(format, args...)})
}

// each makes a check out of one that looks at a single item.
func each(kind audit.Kind, inspect func(*item)) check {
	return func(s *server) {
		for _, it := range s.items[kind] {
			// An entry that is no object gets the one finding for its missing name.
			if it.value.IsObject() {
				inspect(it)
			}
		}
	}
}

func eachTool(inspect func(tool *item)) check { return each(audit.KindTool, inspect) }

// both runs one check after the other.
func both(first, second check) check {
	return func(s *server) {
		first(s)
		second(s)
	}
}

// unnamed reports the items of a kind that lack the key by which clients ask for them.
func unnamed(kind audit.Kind, consequence string) check {
	return func(s *server) {
		for _, it := range s.items[kind] {
			if it.name == "" {
				it.reportf("/"+kind.NameKey(), "%s has no `%s`, so %s.", it.subject(), kind.NameKey(), consequence)
			}
		}
	}
}

// repeated reports each name that several items of a kind share, once.
func repeated(kind audit.Kind) check {
	return func(s *server) {
		counts := map[string]int{}
		for _, it := range s.items[kind] {
			counts[it.name]++
		}
		for _, it := range s.items[kind] {
			if it.name != "" && counts[it.name] > 1 {
				it.reportf("/"+kind.NameKey(), "%s is listed %d times, and a client can reach only one of them. Give each its own `%s`.",
					it.subject(), counts[it.name], kind.NameKey())
			}
		}
	}
}

// lacking reports the items of a kind that have no text under key.
func lacking(kind audit.Kind, key, advice string) check {
	return each(kind, func(it *item) {
		if !it.value.Get(key).HasText() {
			it.reportf("/"+key, "%s has no `%s`. %s", it.subject(), key, advice)
		}
	})
}

// eachPart makes a check out of one that looks at each thing that a server describes: its items of
// every kind, and then its own `serverInfo`.
func eachPart(inspect func(part)) check {
	return func(s *server) {
		for _, it := range s.all {
			if it.value.IsObject() {
				inspect(part{server: s, report: it.report, kind: it.kind, value: it.value, subject: it.subject()})
			}
		}
		inspect(part{server: s, report: s.report, kind: audit.KindServer, value: s.ServerInfo(), pointer: "/serverInfo", subject: "The server"})
	}
}

// part is an item or the server's `serverInfo`.
type part struct {
	*server
	report func(defect)
	kind   audit.Kind
	value  *jsontree.Value
	// pointer is where the findings' pointers start, and subject where their messages do.
	pointer, subject string
}

func (p part) reportf(pointer, format string, args ...any) {
	p.report(defect{pointer: pointer, message: fmt.Sprintf(format, args...)})
}

// quoteJSON shows a value in a message as it was written, so that `"1"` and `1` differ.
func quoteJSON(value *jsontree.Value) string {
	const plenty = 1024
	raw := value.Raw()
	return text.Quote(strings.Join(strings.Fields(strings.ToValidUTF8(string(raw[:min(len(raw), plenty)]), "")), " "))
}

// quoteAll quotes the first few of some words, and counts the rest.
func quoteAll(words []string) string {
	const most = 5
	return text.List(text.QuoteFew(words, most), "and")
}

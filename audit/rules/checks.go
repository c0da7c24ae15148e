package rules

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// each makes a check out of one that looks at a single item.
func each(kind audit.Kind, inspect func(s *server, it *item) []defect) check {
	return func(s *server, report func(defect)) {
		for _, it := range s.items[kind] {
			// An entry that is no object gets the one finding for its missing name.
			if !it.value.IsObject() {
				continue
			}
			for _, d := range inspect(s, it) {
				d.item = it
				report(d)
			}
		}
	}
}

// at is the usual result of looking at an item: one defect, with no fix.
func at(pointer, message string) []defect {
	return []defect{{pointer: pointer, message: message}}
}

// unnamed reports the items of a kind that lack the key by which clients ask for them.
func unnamed(kind audit.Kind, consequence string) check {
	return func(s *server, report func(defect)) {
		for _, it := range s.items[kind] {
			if it.name == "" {
				report(defect{item: it, pointer: "/" + kind.NameKey(),
					message: fmt.Sprintf("%s has no `%s`, so %s.", it.subject(), kind.NameKey(), consequence)})
			}
		}
	}
}

// repeated reports each name that several items of a kind share, once.
func repeated(kind audit.Kind) check {
	return func(s *server, report func(defect)) {
		counts := map[string]int{}
		for _, it := range s.items[kind] {
			counts[it.name]++
		}
		for _, it := range s.items[kind] {
			if it.name != "" && counts[it.name] > 1 {
				report(defect{item: it, pointer: "/" + kind.NameKey(),
					message: fmt.Sprintf("%s is listed %d times, and a client can reach only one of them. Give each its own `%s`.",
						it.subject(), counts[it.name], kind.NameKey())})
			}
		}
	}
}

// lacking reports the items of a kind that have no text under key.
func lacking(kind audit.Kind, key, advice string) check {
	return each(kind, func(_ *server, it *item) []defect {
		if it.value.Get(key).HasText() {
			return nil
		}
		return at("/"+key, fmt.Sprintf("%s has no `%s`. %s", it.subject(), key, advice))
	})
}

// eachPart makes a check out of one that looks at each thing that a server describes: its items of
// every kind, and then its own `serverInfo`.
func eachPart(inspect func(s *server, p part) []defect) check {
	return func(s *server, report func(defect)) {
		for _, kind := range audit.ListKinds() {
			each(kind, func(s *server, it *item) []defect {
				return inspect(s, part{kind: kind, value: it.value, subject: it.subject()})
			})(s, report)
		}
		for _, d := range inspect(s, part{kind: audit.KindServer, value: s.ServerInfo(), pointer: "/serverInfo", subject: "The server"}) {
			report(d)
		}
	}
}

// part is an item or the server's `serverInfo`.
type part struct {
	kind  audit.Kind
	value *jsontree.Value
	// pointer is where the findings' pointers start, and subject where their messages do.
	pointer, subject string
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

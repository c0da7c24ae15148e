package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/protocol"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	maxPages     = 10_000
	maxListItems = 20_000
	// maxListValues leaves room for the four lists of both eras in one saved catalog.
	maxListValues = jsontree.MaxValues / 4
	// maxListRounds bounds how often a server that keeps announcing changes is listed.
	maxListRounds = 3
)

func listMethod(kind audit.Kind) string {
	if kind == audit.KindTemplate {
		return "resources/templates/list"
	}
	return string(kind) + "s/list"
}

func capabilityFor(kind audit.Kind) string {
	if kind == audit.KindTemplate {
		return "resources"
	}
	return string(kind) + "s"
}

// listing is one list, read as far as it could be.
type listing struct {
	items []json.RawMessage
	// failure says why it could not be read to the end.
	failure string
	pages   []page
}

// page is what the probes need to know of one page of a list.
type page struct {
	kind   audit.Kind
	cursor json.RawMessage
	names  []string
}

func pageOf(kind audit.Kind, cursor json.RawMessage, answer reply) page {
	name := func(item *jsontree.Value) string { return item.Get(kind.NameKey()).Text() }
	return page{kind, cursor, lists.Map(answer.result.Get(kind.ListKey()).Items(), name)}
}

// listAll fills in the catalog's lists. On an error it also gives the method that met it.
func (s *session) listAll(ctx context.Context, catalog *audit.Catalog) (string, error) {
	capabilities := jsontree.Lenient(catalog.Capabilities)
	kinds := slices.DeleteFunc(audit.ListKinds(), func(kind audit.Kind) bool { return !capabilities.Get(capabilityFor(kind)).IsSet() })
	declared := len(kinds) > 0
	if !declared {
		// That is a finding already; its tools are still worth auditing.
		kinds = []audit.Kind{audit.KindTool}
	}
	s.listed, catalog.Observations.ListFailures = kinds, nil
	failures := map[audit.Kind]string{}
	for round := range maxListRounds {
		for _, kind := range kinds {
			if round > 0 && !s.stale[kind] {
				continue
			}
			s.stale[kind] = false
			list, err := s.list(ctx, kind)
			if err != nil {
				return listMethod(kind), err
			}
			*catalog.List(kind), failures[kind] = list.items, list.failure
			if s.pages[kind] = list.pages; list.failure != "" {
				delete(s.pages, kind)
			}
		}
	}
	for _, kind := range kinds {
		if declared && failures[kind] != "" {
			catalog.Observations.ListFailures = append(catalog.Observations.ListFailures, audit.ListFailure{Kind: kind, Reason: s.hideSecrets(failures[kind])})
		}
	}
	return "", nil
}

func (s *session) list(ctx context.Context, kind audit.Kind) (listing, error) {
	list := listing{items: []json.RawMessage{}}
	seenCursors, seenPages, values := map[string]bool{}, map[string]bool{}, 0
	var cursor, first *jsontree.Value
	for range maxPages {
		answer, err := s.call(ctx, listMethod(kind), params{Cursor: cursor.Raw(), Meta: s.meta})
		if err != nil && !isRefusal(answer.status) {
			return list, err
		}
		items, next := answer.result.Get(kind.ListKey()), answer.result.Get("nextCursor")
		digest := text.Digest(string(items.Raw()))
		// Before the stateless era, many servers wrote an empty cursor for "no more".
		emptyMeantEnd := s.meta == nil && cursor.IsString() && cursor.Text() == "" && (answer.failure != nil || seenPages[digest])
		if emptyMeantEnd || kind == audit.KindTemplate && cursor == nil && answer.code() == methodNotFound {
			return list, nil
		}
		if list.failure = pageFault(answer, kind); list.failure != "" {
			return list, nil
		}
		first = cmp.Or(first, answer.result)
		s.inspectPage(listMethod(kind), answer.result, first)
		list.pages = append(list.pages, pageOf(kind, cursor.Raw(), answer))
		// A server that ignores the cursor repeats its page, which is one fault and not a duplicate of each item.
		if !seenPages[digest] || !next.IsSet() {
			for _, item := range items.Items() {
				list.items = append(list.items, item.Raw())
				s.expectUnlessProbing(!bytes.Contains(item.Raw(), []byte(protocol.CutMark)), protocol.TooDeep, item.Get(kind.NameKey()).Text())
			}
		}
		if values += items.Count(); len(list.items) > maxListItems || values > maxListValues {
			return list, fmt.Errorf("listed more than %d items or %d JSON values", maxListItems, maxListValues)
		}
		if !next.IsSet() {
			return list, nil
		}
		if seenCursors[string(next.Raw())] {
			list.failure = "never ends: it gave the cursor " + text.Quote(next.Canonical()) + " twice"
			return list, nil
		}
		cursor, seenCursors[string(next.Raw())], seenPages[digest] = next, true, true
	}
	list.failure = fmt.Sprintf("never ends: it still gave a cursor after %d pages", maxPages)
	return list, nil
}

func pageFault(answer reply, kind audit.Kind) string {
	switch {
	case answer.fault != nil:
		return answer.fault.Error()
	case answer.failure != nil:
		return "answered " + answer.refusal()
	case !answer.result.IsObject():
		return "answered " + text.Quote(answer.result.Canonical()) + " instead of an object"
	case !answer.result.Get(kind.ListKey()).IsArray():
		return "has no array under `" + kind.ListKey() + "`"
	}
	return ""
}

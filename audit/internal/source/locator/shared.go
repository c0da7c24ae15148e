package locator

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/memo"
)

// sharing knows which places of one language several listed items have in common.
type sharing struct {
	Input
	language Language
	users    memo.Map[Key, map[match.Span]int]
}

// ownPlace moves a finding about an item as a whole out of a helper, wrapper or constant that other items use too, to
// the nearest key that is the item's own. It gives no match for a finding that may stay, and for a change.
func (s *sharing) ownPlace(q Query, at match.Span) match.Match {
	keys := jsontree.Keys(q.Pointer)
	if names, _ := NamesIn(keys); q.Rule == "" || names != nil || len(keys) == 0 || keys[0] == "arguments" || keys[0] == q.Kind.NameKey() {
		return match.Match{}
	}
	item, own := s.language.Item(q.Key), at
	for named := item.Place(nil).Span; own != named && len(keys) > 0 && s.usersOf(q.Kind, keys)[own] > 1; {
		keys = keys[:len(keys)-1]
		own = item.Place(keys).Span
	}
	if own == at {
		return match.Match{}
	}
	return match.At(own, false)
}

// usersOf counts, for each place, the items whose keys lead to it.
func (s *sharing) usersOf(kind audit.Kind, keys []string) map[match.Span]int {
	return s.users.Get(Key{Kind: kind, Name: jsontree.Pointer(keys...)}, func() map[match.Span]int {
		users := map[match.Span]int{}
		for _, name := range s.Names(kind) {
			if item := s.language.Item(Key{Kind: kind, Name: name}); item != nil {
				users[item.Place(keys).Span]++
			}
		}
		return users
	})
}

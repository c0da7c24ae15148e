package locator

import (
	"encoding/json"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/memo"
)

// Listing is what the search needs of a masked catalog, in a form that can be sent to another process.
type Listing struct {
	ServerName string
	// Names holds the names of each kind, sorted and distinct, and Items the last item of each name.
	Names map[audit.Kind][]string
	Items map[Key]json.RawMessage

	parsed memo.Map[Key, *jsontree.Value]
}

// NewListing takes what the search needs of a catalog.
func NewListing(catalog *audit.MaskedCatalog) Listing {
	l := Listing{ServerName: catalog.ServerInfo().Get("name").Text(), Names: map[audit.Kind][]string{}, Items: map[Key]json.RawMessage{}}
	for _, item := range catalog.AllItems() {
		l.Names[item.Kind], l.Items[item.ItemKey] = append(l.Names[item.Kind], item.Name), item.Value.Raw()
	}
	for kind, names := range l.Names {
		slices.Sort(names)
		l.Names[kind] = slices.Compact(names)
	}
	return l
}

// Find gives an item as the server listed it, or nil.
func (l *Listing) Find(kind audit.Kind, name string) *jsontree.Value {
	key := Key{Kind: kind, Name: name}
	if l.Items[key] == nil {
		return nil
	}
	return l.parsed.Get(key, func() *jsontree.Value { return jsontree.Lenient(l.Items[key]) })
}

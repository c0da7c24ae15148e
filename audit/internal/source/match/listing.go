package match

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Listing is what the running server said. It tells rival declarations of one name apart, and
// shows whether a schema in the source is the one that was listed. The zero value knows nothing.
type Listing struct {
	// ServerName is the name in serverInfo.
	ServerName string
	items      map[audit.Kind]map[string]*jsontree.Value
	noise      map[string]string
}

// NewListing indexes a catalog, which may be nil.
func NewListing(catalog *audit.Catalog) Listing {
	if catalog == nil {
		return Listing{}
	}
	listing := Listing{
		ServerName: jsontree.Lenient(catalog.ServerInfo).Get("name").Text(),
		items:      map[audit.Kind]map[string]*jsontree.Value{},
		noise:      map[string]string{},
	}
	for _, kind := range audit.ListKinds() {
		listing.items[kind] = map[string]*jsontree.Value{}
		for _, raw := range *catalog.List(kind) {
			item := jsontree.Lenient(raw)
			listing.items[kind][item.Get(kind.NameKey()).Text()] = item
		}
	}
	for ; catalog != nil && catalog.Observations != nil; catalog = catalog.Observations.OtherEra {
		for _, line := range catalog.Observations.StdoutNoise {
			listing.noise[text.Digest(text.WithoutVaryingParts(line))] = line
		}
	}
	return listing
}

// Items holds the listed items of a kind, by name.
func (l Listing) Items(kind audit.Kind) map[string]*jsontree.Value { return l.items[kind] }

// Noise is the stray line on stdout that has a digest, or "".
func (l Listing) Noise(digest string) string { return l.noise[digest] }

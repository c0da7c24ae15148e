package scan

import (
	"cmp"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// LocateInCatalog puts the findings that have no location on their lines of the catalog file
// itself, for a format that needs a location when there are no sources.
func (r *Result) LocateInCatalog(name string, file []byte) {
	content, _ := text.Decode(file) // The catalog was read from these bytes.
	root := jsontree.Lenient(content)
	root = cmp.Or(root.Get("result"), root)
	var lineEnds []int
	for offset, b := range content {
		if b == '\n' {
			lineEnds = append(lineEnds, offset)
		}
	}
	items := map[audit.Kind]map[string]*jsontree.Value{audit.KindServer: {"": root}}
	for _, kind := range audit.ListKinds() {
		items[kind] = map[string]*jsontree.Value{}
		for _, item := range cmp.Or(root.Get(kind.ListKey()), root).Items() {
			items[kind][item.Get(kind.NameKey()).Text()] = item
		}
	}

	for _, server := range r.Report.Servers {
		for i, finding := range server.Findings {
			if finding.Location != nil || finding.Status == audit.StatusFixed {
				continue
			}
			value, precision := follow(items[finding.Kind][finding.Name], finding.Pointer)
			line, _ := slices.BinarySearch(lineEnds, value.Offset())
			server.Findings[i].Location = &audit.Location{File: name, Line: line + 1, Precision: precision}
		}
	}
}

// follow goes as far along a pointer as the item has values.
func follow(item *jsontree.Value, pointer string) (*jsontree.Value, audit.Precision) {
	if item == nil || pointer == "" {
		return item, audit.PrecisionFile
	}
	for _, key := range jsontree.Keys(pointer) {
		if item.Step(key) == nil {
			return item, audit.PrecisionItem
		}
		item = item.Step(key)
	}
	return item, audit.PrecisionExact
}

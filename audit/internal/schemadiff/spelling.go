package schemadiff

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// spelling is the same for equal values, such as 1 and 1.0.
func spelling(value *jsontree.Value) string {
	written := value.Canonical()
	if whole, fraction, _ := strings.Cut(written, "."); !value.IsString() && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return written
}

// essence spells a schema without its prose, which has no bearing on what it admits.
func essence(schema *jsontree.Value) string {
	var out strings.Builder
	writeEssence(&out, schema)
	return out.String()
}

func writeEssence(out *strings.Builder, value *jsontree.Value) {
	members := slices.DeleteFunc(slices.Clone(value.Members()), func(m jsontree.Member) bool {
		return m.Value.IsString() && (m.Key == "description" || m.Key == "title" || m.Key == "$comment")
	})
	slices.SortStableFunc(members, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
	separator := ""
	switch {
	case value.IsObject():
		out.WriteString("{")
		for _, member := range members {
			out.WriteString(separator + string(jsontree.String(member.Key)) + ":")
			writeEssence(out, member.Value)
			separator = ","
		}
		out.WriteString("}")
	case value.IsArray():
		out.WriteString("[")
		for _, item := range value.Items() {
			out.WriteString(separator)
			writeEssence(out, item)
			separator = ","
		}
		out.WriteString("]")
	default:
		out.WriteString(spelling(value))
	}
}

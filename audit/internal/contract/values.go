package contract

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
)

func equal(a, b *jsontree.Value) bool {
	_, differs := difference(a, b)
	return !differs
}

// difference points at the first place where two values differ. The order of keys and the spelling
// of a string or a number make no difference.
func difference(a, b *jsontree.Value) (pointer string, differs bool) {
	var keys []string
	switch {
	case a.IsObject() && b.IsObject():
		keys = lists.Map(slices.Concat(a.Members(), b.Members()), func(m jsontree.Member) string { return m.Key })
		slices.Sort(keys)
		keys = slices.Compact(keys)
	case a.IsArray() && b.IsArray():
		for i := range max(len(a.Items()), len(b.Items())) {
			keys = append(keys, strconv.Itoa(i))
		}
	default:
		return "", a.Canonical() != b.Canonical() && !sameNumber(a, b)
	}
	for _, key := range keys {
		if inner, differs := difference(a.Step(key), b.Step(key)); differs {
			return jsontree.Pointer(key) + inner, true
		}
	}
	return "", false
}

// sameNumber compares more digits than a float64 has, since ids and amounts can have more.
func sameNumber(a, b *jsontree.Value) bool {
	const longest, bits = 100, 512
	var numbers [2]*big.Float
	for i, value := range []*jsontree.Value{a, b} {
		if _, isNumber := schematree.Number(value); !isNumber || len(value.Raw()) > longest {
			return false
		}
		if numbers[i], _, _ = big.ParseFloat(string(value.Raw()), 10, bits, big.ToNearestEven); numbers[i] == nil {
			return false
		}
	}
	return numbers[0].Cmp(numbers[1]) == 0
}

package schemadiff

import (
	"fmt"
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

// essence spells a schema without its prose, which has no bearing on what it admits, and with the
// target of each reference in its place.
func (r reader) essence(n node) string {
	w := essenceWriter{reader: r, pointer: n.pointer}
	w.write(n.value, 0)
	return w.out.String()
}

type essenceWriter struct {
	reader
	// pointer leads to the schema that is spelt.
	pointer string
	out     strings.Builder
	// targets holds those that are being written, and those that proved recursive. A reference to one is spelt as its index.
	targets []*jsontree.Value
	cycles  int
}

// write takes the number of references that led to the value.
func (w *essenceWriter) write(value *jsontree.Value, depth int) {
	if depth > 0 {
		*w.budget--
	}
	if *w.budget < 0 {
		return
	}
	switch {
	case value.IsObject():
		w.writeObject(value, depth)
	case value.IsArray():
		w.out.WriteString("[")
		for i, item := range value.Items() {
			if i > 0 {
				w.out.WriteString(",")
			}
			w.write(item, depth)
		}
		w.out.WriteString("]")
	default:
		w.writeText(spelling(value), depth)
	}
}

// writeText charges for a text behind a reference by its length, since it may be written many times.
func (w *essenceWriter) writeText(written string, depth int) {
	const bytesForEachEffort = 64
	if w.out.WriteString(written); depth > 0 {
		*w.budget -= len(written) / bytesForEachEffort
	}
}

func (w *essenceWriter) writeObject(value *jsontree.Value, depth int) {
	isTarget := depth > 0 && slices.Contains(w.targets, value)
	members := slices.DeleteFunc(slices.Clone(value.Members()), func(m jsontree.Member) bool {
		return m.Value.IsString() && slices.Contains(prose, m.Key) || isTarget && slices.Contains(addressing, m.Key)
	})
	slices.SortStableFunc(members, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
	target := w.tree.Resolve(value)
	// A change in a schema that encloses this one is reported there.
	follows := target != nil && !strings.HasPrefix(w.pointer, target.Pointer()+"/")
	if follows && len(members) == 1 {
		w.writeTarget(target.Value, depth+1)
		return
	}
	w.out.WriteString("{")
	for i, member := range members {
		if i > 0 {
			w.out.WriteString(",")
		}
		if w.writeText(string(jsontree.String(member.Key))+":", depth); follows && member.Key == "$ref" {
			w.writeTarget(target.Value, depth+1)
		} else {
			w.write(member.Value, depth)
		}
	}
	w.out.WriteString("}")
}

func (w *essenceWriter) writeTarget(target *jsontree.Value, depth int) {
	const mostTargets = 1000
	if i := slices.Index(w.targets, target); i >= 0 {
		w.cycles++
		fmt.Fprintf(&w.out, `{"$ref":%d}`, i)
		return
	}
	if len(w.targets) == mostTargets {
		*w.budget = -1
		return
	}
	index, cycles := len(w.targets), w.cycles
	w.targets = append(w.targets, target)
	if w.write(target, depth); w.cycles == cycles {
		w.targets = w.targets[:index]
	}
}

var (
	prose = []string{"description", "title", "$comment"}
	// addressing are the keywords that only serve references.
	addressing = []string{"$id", "id", "$anchor", "$dynamicAnchor", "$schema", "$defs", "definitions"}
)

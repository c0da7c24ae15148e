package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// lookalike is for a schema that cannot be followed from its tool. It searches the tool's file,
// and what that imports, for the object that is most like the listed one.
func (x *Index) lookalike(c choice, key string, keys []string) match.Match {
	last := lastProperty(keys)
	if last < 0 {
		return match.Match{}
	}
	name, home := keys[last], c.steps[0].at
	listed := parameterNames(stepInto(c.listedSchema(key), keys[:last-1]))
	var found []*syntax.Node
	for _, file := range x.neighbours(home.File) {
		if !listed[name] || !strings.Contains(file.Text, name) {
			continue
		}
		if m := x.loader.load(file.Path); m != nil {
			found = append(found, m.pairsNamed(name)...)
		}
	}
	found = slices.DeleteFunc(found, func(pair *syntax.Node) bool {
		e := x.evaluator(nil)
		return !e.isSchema(e.eval(term{node: valueOf(pair)}))
	})
	found = keepBest(found, func(pair *syntax.Node) int {
		written, _ := x.evaluator(nil).allMembers(value{term: term{node: pair.Parent}})
		o := overlapOf(written, listed)
		return 100 * o.shared / max(1, o.written+o.listed-o.shared)
	})
	found = keepBest(found, func(pair *syntax.Node) int { return count(pair.File == home.File) })
	found = keepBest(found, func(pair *syntax.Node) int { return -max(pair.Start-home.Start, home.Start-pair.Start) })
	if len(found) == 0 {
		return match.Match{}
	}
	return at(keyOf(found[0]), false)
}

// neighbours lists a file and the nearest of those that it imports, directly or not.
func (x *Index) neighbours(file *workspace.File) []*workspace.File {
	const most = 40
	if x.near[file] == nil {
		near := []*workspace.File{file}
		for i := 0; i < len(near) && len(near) < most; i++ {
			for _, name := range x.loader.importsOf(near[i]) {
				if imported, err := x.loader.files.Read(name); err == nil && len(near) < most && !slices.Contains(near, imported) {
					near = append(near, imported)
				}
			}
		}
		x.near[file] = near
	}
	return x.near[file]
}

// pairsNamed lists the members of the file's object literals that have the key.
func (m *module) pairsNamed(key string) []*syntax.Node {
	if m.pairs == nil {
		m.pairs = map[string][]*syntax.Node{}
		m.root.Walk(func(n *syntax.Node) {
			if n.Is("pair", "shorthand_property_identifier") {
				name := nameOf(keyOf(n))
				m.pairs[name] = append(m.pairs[name], n)
			}
		})
	}
	return m.pairs[key]
}

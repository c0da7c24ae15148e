package schematree

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// Failure is the reason that a reference leads nowhere.
type Failure int

// The failures. The zero value is none.
const (
	// Dangling is a reference into the schema, where there is no such schema.
	Dangling Failure = iota + 1
	// External is a reference to another document.
	External
)

// scope is the root or a schema with an `$id`: what the references within it are relative to.
type scope struct {
	root    *Node
	base    *url.URL
	anchors map[string]*Node
}

// linker resolves the references of one tree.
type linker struct {
	*Tree
	scopes map[string]*scope
	// indexed counts the nodes whose ids and anchors are known.
	indexed int
}

// Resolve gives the target of the `$ref` in a schema of the tree, or nil. It serves code that walks the JSON itself.
func (t *Tree) Resolve(schema *jsontree.Value) *Node {
	if n := t.byValue[schema]; n != nil {
		return n.Target
	}
	return nil
}

func (t *Tree) link() {
	if !slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.Get("$ref") != nil }) {
		return
	}
	t.byValue = make(map[*jsontree.Value]*Node, len(t.Nodes))
	l := &linker{Tree: t, scopes: map[string]*scope{}}
	// The list grows when a reference leads to a schema outside the keywords, as in `#/components/Note`.
	for i := 0; i < len(t.Nodes); i++ {
		for ; l.indexed < len(t.Nodes); l.indexed++ {
			l.index(t.Nodes[l.indexed])
		}
		n := t.Nodes[i]
		if reference := n.Get("$ref"); reference.IsString() {
			if n.Target, n.Unresolved = l.resolve(n.scope, reference.Text()); n.Target != nil {
				n.Target.referrers = append(n.Target.referrers, n)
			}
		}
	}
}

func (l *linker) index(n *Node) {
	l.byValue[n.Value] = n
	if n.Parent == nil {
		l.open(n, &url.URL{Scheme: "schema", Host: "tool", Path: "/"})
	} else {
		n.scope = n.Parent.scope
	}
	id := n.Get("$id")
	if l.Dialect == Draft4 {
		id = n.Get("id")
	}
	address, fragment, _ := strings.Cut(id.Text(), "#")
	if address != "" {
		if base, err := n.scope.base.Parse(address); err == nil && len(base.String()) <= MaxPath {
			l.open(n, base)
		}
	}
	for _, anchor := range []string{fragment, n.Get("$anchor").Text(), n.Get("$dynamicAnchor").Text()} {
		if anchor != "" {
			n.scope.anchors[anchor] = n
		}
	}
}

func (l *linker) open(n *Node, base *url.URL) {
	n.scope = &scope{root: n, base: base, anchors: map[string]*Node{}}
	l.scopes[base.String()] = n.scope
}

func (l *linker) resolve(from *scope, reference string) (*Node, Failure) {
	address, fragment, _ := strings.Cut(reference, "#")
	if address != "" {
		if dialectNamed(address) != Unknown {
			return nil, 0 // Validators carry the metaschemas with them.
		}
		base, err := from.base.Parse(address)
		if err != nil || l.scopes[base.String()] == nil {
			return nil, External
		}
		from = l.scopes[base.String()]
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	switch {
	case fragment == "":
		return from.root, 0
	case fragment[0] == '/':
		return l.follow(from.root, jsontree.Keys(fragment))
	case from.anchors[fragment] != nil:
		return from.anchors[fragment], 0
	case l.Cut != nil:
		return nil, 0 // The anchor may be in the part that was not read.
	}
	return nil, Dangling
}

func (l *linker) follow(nearest *Node, keys []string) (*Node, Failure) {
	value, rest := nearest.Value, keys
	for i, key := range keys {
		if value = value.Step(key); l.byValue[value] != nil {
			nearest, rest = l.byValue[value], keys[i+1:]
		}
	}
	switch {
	case len(rest) == 0:
		return nearest, 0
	case !isSchema(value):
		return nil, Dangling
	case keywords[rest[0]].holds != noSchema:
		return nil, 0 // It is there, but was cut or is a map of schemas.
	}
	return l.addChild(nearest, value, rest...), 0
}

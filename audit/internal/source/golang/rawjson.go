package golang

import (
	"go/ast"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// decoded is the object in a raw string or an embedded file that holds one, and otherwise v.
func decoded(v *value) *value {
	if v.kind != kindText || !strings.HasPrefix(strings.TrimSpace(v.text), "{") {
		return v
	}
	if v.product == nil {
		v.product = v
		source, start := v.at.text(), v.at.start()
		if is[*ast.BasicLit](v.at.node) {
			source, start = strings.Trim(source, "`"), start+1
		}
		if tree, err := jsontree.Parse([]byte(source)); err == nil {
			v.product = fromJSON(v.at.file, start, tree)
		}
	}
	return v.product
}

// fromJSON converts a part of the JSON text that starts at an offset of a file.
func fromJSON(f *file, start int, tree *jsontree.Value) *value {
	place := func(v *jsontree.Value) site {
		return site{f, extent{start + v.Offset(), start + v.Offset() + len(v.Raw())}}
	}
	at := place(tree)
	switch {
	case tree.IsString():
		return newText(at, tree.Text())
	case tree.IsBool():
		return newBool(at, tree.IsTrue())
	case tree.IsArray():
		var items []*value
		for _, item := range tree.Items() {
			items = append(items, fromJSON(f, start, item))
		}
		return newList(at, items)
	case !tree.IsObject():
		return unknown(at)
	}
	object, previous := newObject(at), at.start()
	for _, member := range tree.Members() {
		// Only punctuation and the key lie between two values.
		content := place(member.Value)
		if previous > content.start() {
			continue
		}
		between := f.Text[previous:content.start()]
		key := extent{previous + strings.IndexByte(between, '"'), previous + strings.LastIndexByte(between, '"') + 1}
		object.set(member.Key, site{f, key}, fromJSON(f, start, member.Value))
		previous = content.end()
	}
	return object
}

func (v *value) isJSON() bool { return is[extent](v.at.node) }

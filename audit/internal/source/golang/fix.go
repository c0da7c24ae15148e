package golang

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// editor gathers the changes of one fix, which is made whole or not at all.
type editor struct {
	index *Index
	// home is where the item is named.
	home    site
	changes []match.Change
	failed  bool
}

// setting is a key and the string or boolean that it should have.
type setting struct {
	key   string
	value *jsontree.Value
}

// code is the setting's value in Go.
func (s setting) code() string {
	if s.value.IsString() {
		return strconv.Quote(s.value.Text())
	}
	return strconv.FormatBool(s.value.IsTrue())
}

func (e *editor) result() []match.Change {
	if e.failed {
		return nil
	}
	return e.changes
}

// changes turns a patch of an item into changes to the first of its views that can take them.
func (x *Index) changes(views []*view, patch []audit.PatchOp) []match.Change {
	for _, v := range views {
		e := editor{index: x, home: v.name.written()}
		if e.patch(v, patch); !e.failed {
			return e.changes
		}
	}
	return nil
}

func (e *editor) patch(v *view, patch []audit.PatchOp) {
	var annotations []setting
	for _, op := range patch {
		keys, value := jsontree.Keys(op.Path), jsontree.Lenient(op.Value)
		last := len(keys) - 1
		switch {
		case op.Op != "add" || last < 0:
			e.failed = true
		case keys[0] == "annotations" && last == 0 && value.IsObject():
			for _, member := range value.Members() {
				annotations = append(annotations, setting{member.Key, member.Value})
			}
		case keys[0] == "annotations" && last == 1, op.Path == "/title" && v.lacksTitle():
			annotations = append(annotations, setting{keys[last], value})
		case value.IsString() && (keys[last] == "description" || op.Path == "/title"),
			value.IsBool() && !value.IsTrue() && keys[last] == "additionalProperties" && last > 0:
			e.setBelow(v, keys[:last], setting{keys[last], value})
		default:
			e.failed = true
		}
	}
	if len(annotations) > 0 {
		e.annotate(v, annotations)
	}
}

// setBelow sets a key of the object that some keys of an item lead to.
func (e *editor) setBelow(v *view, keys []string, s setting) {
	c := e.index.machine.follow(v, keys)
	schema := v.item.entry("inputSchema")
	if v.item.obj.builder != nil && slices.Equal(keys, []string{"inputSchema"}) && (schema == nil || !schema.key.exists()) {
		// The constructor makes the schema, so an option of the tool closes it.
		if e.failed = e.failed || !v.sure; !e.overwrite(v.item.get("inputSchema"), nil, s) {
			e.addOption(v.item, e.home, "WithSchemaAdditionalProperties", s)
		}
		return
	}
	if len(c.rest) > 0 || !c.sure || c.value == nil || len(keys) == 0 && !e.isOwn(c.value) {
		e.failed = true
		return
	}
	first := len(e.changes)
	e.set(c, s.key, s.value)
	if c.home != e.home && s.key == "description" {
		e.narrow(e.changes[first:], c.home)
	}
}

// isOwn reports whether an item is written where it is named, rather than inside a wrapper.
func (e *editor) isOwn(item *value) bool { return item.obj.builder != nil || item.at.near(e.home) }

// narrow keeps words about one parameter from another. It names the parameter as what the changes
// declare, if they shape nothing else.
func (e *editor) narrow(changes []match.Change, parameter site) {
	u := e.index.currentUsage()
	for i, change := range changes {
		if u.reused[change.Declaration] {
			e.failed = true
		} else if !change.Import && len(u.tools[change.Declaration]) == len(u.tools[parameter.span()]) {
			changes[i].Declaration = parameter.span()
		}
	}
}

// set gives the object at c a key, in the way that the object is written.
func (e *editor) set(c cursor, key string, content *jsontree.Value) {
	s, target := setting{key, content}, c.value
	switch {
	case target.obj == nil:
		e.failed = true
	case target.obj.mirror != nil:
		e.describeField(c, s)
	case e.overwrite(target, c.listed, s):
	case target.obj.builder != nil:
		e.addOption(target, c.home, options[[2]string{target.obj.builder.optionType, key}], s)
	default:
		e.addKeys(target, e.additionFor(target, s))
	}
}

// overwrite reports whether the author already wrote the key. It then replaces the value, if that
// is a literal which the server listed. Any other was computed, or the server is a stale build.
func (e *editor) overwrite(target *value, listed *jsontree.Value, s setting) bool {
	old := target.entry(s.key)
	if s.key == "description" {
		old = target.entry(descriptionKeys...)
	}
	if old == nil {
		return false
	}
	v := old.value
	inline := isLiteral(v) && !v.use.exists() && old.earlier == nil
	switch {
	case s.value.IsBool() && v.is(s.value.IsTrue()), s.value.IsString() && v.kind == kindText && v.text == s.value.Text():
	case inline && v.kind == kindBool && s.value.IsBool() && (old.key.contains(v.at) || target.at.contains(v.at)),
		inline && v.kind == kindText && s.value.IsString() && (v.text == "" || v.text == listed.Get(s.key).Text()):
		if v.isJSON() {
			e.replace(v.at, v.at, jsonCode(s))
		} else {
			e.replace(v.at, v.at, s.code())
		}
	default:
		e.failed = true
	}
	return true
}

func isLiteral(v *value) bool {
	switch node := v.at.node.(type) {
	case *ast.BasicLit:
		return node.Kind == token.STRING
	case *ast.Ident:
		return v.kind == kindBool
	case extent:
		return node.start > 0 // The whole of an embedded file is not one.
	}
	return false
}

func (e *editor) replace(part, declared site, text string) {
	e.changes = append(e.changes, match.Change{Span: part.span(), Text: text, Declaration: declared.span()})
}

// insert adds a change, whose Text, Slot, Order and Separator are given, at an offset.
func (e *editor) insert(declared site, at int, change match.Change) {
	change.Span, change.Declaration = match.Span{File: declared.file.Path, Start: at, End: at}, declared.span()
	e.changes = append(e.changes, change)
}

package golang

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// editor gathers the changes of one edit, which is made whole or not at all. Each edit works on a copy.
type editor struct {
	index *Index
	// view is nil for an edit that is not of an item.
	view *view
	// home is where the item is named.
	home    site
	changes []match.Change
	failed  bool
}

func (e *editor) result() []match.Change {
	if e.failed {
		return nil
	}
	return append([]match.Change{}, e.changes...)
}

func (item listedItem) Editors() []locator.Editor {
	var editors []locator.Editor
	for _, v := range item.views {
		editors = append(editors, editor{index: item.index, view: v, home: v.name.written()})
	}
	return editors
}

func (e editor) SetText(keys []string, text locator.Setting) []match.Change {
	e.setBelow(keys, text)
	return e.result()
}

func (e editor) Close(keys []string) []match.Change {
	e.setBelow(keys, locator.Setting{Key: "additionalProperties"})
	return e.result()
}

// setBelow sets a key of the object that some keys of an item lead to.
func (e *editor) setBelow(keys []string, s locator.Setting) {
	v := e.view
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
	e.set(c, s)
	if c.home != e.home && s.Key == "description" {
		e.narrow(c.home)
	}
}

// isOwn reports whether an item is written where it is named, rather than inside a wrapper.
func (e *editor) isOwn(item *value) bool { return item.obj.builder != nil || item.at.near(e.home) }

// narrow keeps words about one parameter from another. It names the parameter as what the changes
// declare, if they shape nothing else.
func (e *editor) narrow(parameter site) {
	u := e.index.currentUsage()
	for i, change := range e.changes {
		if len(u.parameters.Users(change.Declaration)) > 1 {
			e.failed = true
		} else if !change.Import && len(u.tools.Users(change.Declaration)) == len(u.tools.Users(parameter.span())) {
			e.changes[i].Declaration = parameter.span()
		}
	}
}

// set gives the object at c a key, in the way that the object is written.
func (e *editor) set(c cursor, s locator.Setting) {
	target := c.value
	switch {
	case target.obj == nil:
		e.failed = true
	case target.obj.reflection != nil:
		e.describeField(c, s)
	case e.overwrite(target, c.listed, s):
	case target.obj.builder != nil:
		e.addOption(target, c.home, options[[2]string{target.obj.builder.optionType, s.Key}], s)
	default:
		e.addKeys(target, e.additionFor(target, s))
	}
}

// overwrite reports whether the author already wrote the key. It then replaces the value, if that
// is a literal which the server listed. Any other was computed, or the server is a stale build.
func (e *editor) overwrite(target *value, listed *jsontree.Value, s locator.Setting) bool {
	old := target.entry(s.Key)
	if s.Key == "description" {
		old = target.entry(descriptionKeys...)
	}
	if old == nil {
		return false
	}
	v := old.value
	inline := isLiteral(v) && !v.use.exists() && old.earlier == nil
	switch {
	case !s.IsText && v.is(s.Flag), s.IsText && v.kind == kindText && v.text == s.Text:
	case inline && v.kind == kindBool && !s.IsText && (old.key.contains(v.at) || target.at.contains(v.at)),
		inline && v.kind == kindText && s.IsText && (v.text == "" || v.text == listed.Get(s.Key).Text()):
		quote := strconv.Quote
		if v.isJSON() {
			quote = quoteJSON
		}
		e.replace(v.at, v.at, s.Code(quote))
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
	e.changes = append(e.changes, match.Replace(declared.span(), part.span(), text)...)
}

func (e *editor) insert(declared site, at, order int, slot, text string) {
	e.changes = append(e.changes, match.Insert(declared.span(), at, order, slot, text))
}

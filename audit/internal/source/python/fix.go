package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// editor turns patches into changes. Each method gives nil if it cannot make the whole change.
type editor struct {
	*evaluator
	styles map[*workspace.File]style
}

func (x *Index) editor() editor { return editor{x.evaluator(), x.styles} }

// itemEditor edits the declaration of one item.
type itemEditor struct {
	editor
	item choice
}

func (c choice) Editors() []locator.Editor {
	if !c.sure {
		return nil
	}
	return []locator.Editor{itemEditor{c.index.editor(), c}}
}

func (ed itemEditor) SetText(keys []string, text locator.Setting) []match.Change {
	c := ed.item
	switch {
	case len(keys) == 0 && text.Key == "description":
		return ed.describeItem(c, text.Text)
	case len(keys) == 0 && c.takes(text.Key):
		return ed.setText(c.options, text.Key, text.Text, c.listed.Get(text.Key).Text())
	}
	switch s, ok := ed.schemaAt(keys); {
	case !ok:
	case s.field != nil:
		if c.evidence == registered || s.field.owner.is("class_definition") || isFromPydantic(c.listed) {
			return ed.describeField(*s.field, text.Text)
		}
	case len(keys) > 1:
		return ed.describeWritten(s.written, text.Text)
	}
	return nil
}

// schemaAt follows keys into an item's parameters, and reports whether the schema there may be edited.
func (ed itemEditor) schemaAt(keys []string) (s cursor, ok bool) {
	if len(keys) == 0 || keys[0] != "inputSchema" && keys[0] != "arguments" {
		return s, false
	}
	s = ed.follow(ed.item, keys)
	return s, !s.doubtful && len(s.missing) == 0
}

// takes reports whether an option is known to reach the client: an SDK reads it, or the source has it already.
func (c choice) takes(option string) bool {
	return c.evidence == registered || c.options.find(option) != nil || c.options.get("inputSchema") != nil
}

// isFromPydantic reports whether a tool's schema has the title that pydantic gives one.
func isFromPydantic(tool *jsontree.Value) bool { return tool.Get("inputSchema", "title").HasText() }

// setText sets a string option. It replaces only a blank text, or the one that was listed.
func (ed editor) setText(r record, key, text, listed string) []match.Change {
	given := r.find(key)
	if given == nil {
		if r.site == nil {
			return nil
		}
		return ed.addEntry(r, key, ed.quoted(r.site, text))
	}
	old := ed.eval(given.value)
	if !old.is("none", "string", "concatenated_string") || old.doubtful {
		return nil
	}
	if written := ed.text(old); !old.is("none") && (!written.Whole() || string(written) == text || written.Visible() > 0 && !written.MatchesVisibly(listed)) {
		return nil
	}
	switch holder := old.node.Parent; {
	case holder.Is("default_parameter", "typed_default_parameter"):
		return ed.addToCaller(old, ed.quoted(old.node, text))
	case holder.Is("assignment"):
		return replacement(given.value.node, ed.quoted(given.at, text))
	}
	return replacement(old.node, ed.quoted(old.node, text))
}

// addToCaller passes an argument to a wrapper that fell back on a default.
func (ed editor) addToCaller(fallback value, code string) []match.Change {
	parameter := fallback.node.Parent
	call := fallback.frame.of(parameter.Parent.Parent)
	if call == nil {
		return nil
	}
	return ed.addEntry(call.given, parameterName(parameter).Text(), code)
}

func (ed editor) describeItem(c choice, text string) []match.Change {
	listed, given := c.listed.Get("description").Text(), ed.eval(c.options.valueOf("description"))
	if c.handler.known() && c.evidence == registered && (!given.known() || given.is("none")) {
		written := ed.description(c.declaration)
		if written.Visible() > 0 && (written.MatchesVisibly(text) || !written.MatchesVisibly(listed)) {
			return nil
		}
		// A docstring would not keep white space as it is, and escapes do not belong in one.
		if docstring(c.handler.node) == nil && !c.options.open && text != "" && text == strings.Join(strings.Fields(text), " ") {
			if literal := ed.quoted(c.at, text); !strings.ContainsAny(literal[1:len(literal)-1], `\"`) {
				if changes := prependStatement(c.handler.node, "docstring", `"""`+text+`"""`); changes != nil {
					return changes
				}
			}
		}
	}
	if !c.takes("description") {
		return nil
	}
	return ed.setText(c.options, "description", text, listed)
}

// describeWritten describes a property that is a dictionary, or a PromptArgument.
func (ed editor) describeWritten(written value, text string) []match.Change {
	v := ed.eval(written)
	r, ok := ed.dictionary(v)
	if !ok && lastPart(v.madeBy()) == "PromptArgument" {
		return ed.setText(ed.arguments(v), "description", text, "")
	}
	switch {
	case !ok:
		return nil
	case v.node == written.node || r.get("description") != nil && !written.is("identifier", "attribute", "subscript"):
		return ed.setText(r, "description", text, "")
	case r.get("description") != nil && ed.text(r.valueOf("description")) != "":
		return nil
	}
	n := written.node
	return override(n, "{**", ", ", "}", []match.Entry{{Key: "description", Code: ed.quoted(n, "description") + ": " + ed.quoted(n, text)}})
}

func (ed editor) describeField(f field, text string) []match.Change {
	if f.declared == nil || f.declared.Broken || f.annotation.node == nil {
		return nil
	}
	if given := ed.option(f, "description"); given != nil && !ed.eval(given.value).is("none") && ed.text(given.value) != "" {
		return nil
	}
	head, arguments := ed.generic(f.annotation)
	inline := len(arguments) > 0 && f.declared.Contains(arguments[0].node)
	for _, call := range ed.fieldCalls(f) {
		isArgument := slices.ContainsFunc(arguments, func(a value) bool { return bare(a.node) == call.node })
		if call.node == f.initial.node || inline && head == "Annotated" && isArgument {
			return ed.setText(ed.arguments(call), "description", text, "")
		}
	}
	name, imports := ed.importName(f.declared, "pydantic", "Field")
	if name == "" {
		return nil
	}
	option, annotation := "description="+ed.quoted(f.declared, text)+")", f.annotation.node
	around := func(n *syntax.Node, before, after string) []match.Change {
		return []match.Change{
			match.Insert(f.declared.Span(), n.Start, orderWrap, "description opens", before),
			match.Insert(f.declared.Span(), n.End, orderWrapEnd, "description", after),
		}
	}
	isModel := f.owner.is("class_definition") && ed.inherits(f.owner, "BaseModel")
	switch {
	case inline && head == "Annotated":
		return withImports(around(arguments[len(arguments)-1].node, "", ", "+name+"("+option), imports)
	case isModel && f.initial.node == nil:
		return withImports(around(annotation, "", " = "+name+"("+option), imports)
	case isModel && !ed.eval(f.initial).is("call"):
		return withImports(around(f.initial.node, name+"(default=", ", "+option), imports)
	case inline && (head == "Required" || head == "NotRequired"):
		annotation = arguments[0].node
	}
	annotated, more := ed.importName(f.declared, "typing", "Annotated")
	if annotated == "" {
		return nil
	}
	return withImports(around(annotation, annotated+"[", ", "+name+"("+option+"]"), imports, more)
}

// Close forbids further properties. The signature of a function has no way to.
func (ed itemEditor) Close(keys []string) []match.Change {
	s, ok := ed.schemaAt(keys)
	if !ok {
		return nil
	}
	if r, ok := ed.dictionary(s.written); ok && !s.isProperties {
		if given := r.get("additionalProperties"); given == nil {
			return ed.addEntry(r, "additionalProperties", "False")
		} else if given.value.is("true") {
			return replacement(given.value.node, "False")
		}
		return nil
	}
	if len(s.types) != 1 || !ed.inherits(s.types[0], "BaseModel") || !s.types[0].is("class_definition") {
		return nil
	}
	model := s.types[0]
	own, forbid := ed.scope(model.node).bindings, ed.quoted(model.node, "forbid")
	switch config := ed.attribute(model, "model_config"); {
	case len(own["Config"]) > 0 || strings.Contains(model.node.Field("superclasses").Text(), "extra="):
		return nil
	case len(own["model_config"]) > 0:
		if r, _ := ed.record(config); model.node.Contains(config.node) && r.get("extra") == nil {
			return ed.addEntry(r, "extra", forbid)
		}
		return nil
	case ed.text(ed.attribute(config, "extra")) == "forbid":
		return nil
	}
	if name, imports := ed.importName(model.node, "pydantic", "ConfigDict"); name != "" && imports == nil {
		return prependStatement(model.node, "model_config", "model_config = "+name+"(extra="+forbid+")")
	}
	return prependStatement(model.node, "model_config", "model_config = {"+ed.quoted(model.node, "extra")+": "+forbid+"}")
}

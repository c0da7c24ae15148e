package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// editor edits the declaration of one item. Each method that gives changes gives nil if it cannot make them all.
type editor struct {
	*evaluator
	item choice
}

func (c choice) Editors() []locator.Editor {
	if !c.sure {
		return nil
	}
	return []locator.Editor{editor{c.index.evaluator(), c}}
}

func (e editor) SetText(keys []string, text locator.Setting) []match.Change {
	c := e.item
	if len(keys) == 0 {
		return e.describeItem(c, text.Text)
	}
	switch s, ok := e.schemaAt(keys); {
	case !ok:
	case s.field != nil:
		if c.evidence == registered || s.field.owner.is("class_definition") || isFromPydantic(c.listed) {
			return e.describeField(*s.field, text.Text)
		}
	case len(keys) > 1:
		return e.describeWritten(s.written, text.Text)
	}
	return nil
}

// schemaAt follows keys into an item's parameters, and reports whether the schema there may be edited.
func (e editor) schemaAt(keys []string) (s cursor, ok bool) {
	if len(keys) == 0 || keys[0] != "inputSchema" && keys[0] != "arguments" {
		return s, false
	}
	s = e.follow(e.item, keys)
	return s, !s.doubtful && len(s.missing) == 0
}

// takes reports whether an option is known to reach the client: an SDK reads it, or the source has it already.
func (c choice) takes(option string) bool {
	return c.evidence == registered || c.options.find(option) != nil || c.options.get("inputSchema") != nil
}

// isFromPydantic reports whether a tool's schema has the title that pydantic gives one.
func isFromPydantic(tool *jsontree.Value) bool { return tool.Get("inputSchema", "title").HasText() }

// setText sets a string option. It replaces only a blank text, or the one that was listed.
func (e *evaluator) setText(r record, key, text, listed string) []match.Change {
	given := r.find(key)
	if given == nil {
		if r.site == nil {
			return nil
		}
		return e.addEntry(r, key, e.quoted(r.site, text))
	}
	old := e.eval(given.value)
	if !old.is("none", "string", "concatenated_string") || old.doubtful {
		return nil
	}
	written := e.text(old)
	if !old.is("none") && (!written.Whole() || string(written) == text || written.Visible() > 0 && !written.MatchesVisibly(listed)) {
		return nil
	}
	switch holder := old.node.Parent; {
	case holder.Is("default_parameter", "typed_default_parameter"):
		// The wrapper fell back on a default, so its caller passes the text.
		if call := old.frame.of(holder.Parent.Parent); call != nil {
			return e.addEntry(call.given, parameterName(holder).Text(), e.quoted(old.node, text))
		}
		return nil
	case holder.Is("assignment"):
		return replacement(given.value.node, e.quoted(given.at, text))
	}
	return replacement(old.node, e.quoted(old.node, text))
}

func (e *evaluator) describeItem(c choice, text string) []match.Change {
	listed, given := c.listed.Get("description").Text(), e.eval(c.options.valueOf("description"))
	if c.handler.known() && c.evidence == registered && (!given.known() || given.is("none")) {
		written := e.description(c.declaration)
		if written.Visible() > 0 && (written.MatchesVisibly(text) || !written.MatchesVisibly(listed)) {
			return nil
		}
		// A docstring would not keep white space as it is, and escapes do not belong in one.
		if docstring(c.handler.node) == nil && !c.options.open && text != "" && text == strings.Join(strings.Fields(text), " ") {
			if literal := e.quoted(c.at, text); !strings.ContainsAny(literal[1:len(literal)-1], `\"`) {
				if changes := prependStatement(c.handler.node, "docstring", `"""`+text+`"""`); changes != nil {
					return changes
				}
			}
		}
	}
	if !c.takes("description") {
		return nil
	}
	return e.setText(c.options, "description", text, listed)
}

// describeWritten describes a property that is a dictionary, or a PromptArgument.
func (e *evaluator) describeWritten(written value, text string) []match.Change {
	v := e.eval(written)
	r, ok := e.dictionary(v)
	if !ok && lastPart(v.madeBy()) == "PromptArgument" {
		return e.setText(e.arguments(v), "description", text, "")
	}
	switch {
	case !ok:
		return nil
	case v.node == written.node || r.get("description") != nil && !written.is("identifier", "attribute", "subscript"):
		return e.setText(r, "description", text, "")
	case r.get("description") != nil && e.text(r.valueOf("description")) != "":
		return nil
	}
	n := written.node
	return override(n, "{**", ", ", "}", e.entries(n, true, locator.TextSetting("description", text)))
}

func (e *evaluator) describeField(f field, text string) []match.Change {
	if f.declared == nil || f.declared.Broken || f.annotation.node == nil {
		return nil
	}
	if given := e.option(f, "description"); given != nil && !e.eval(given.value).is("none") && e.text(given.value) != "" {
		return nil
	}
	head, arguments := e.generic(f.annotation)
	inline := len(arguments) > 0 && f.declared.Contains(arguments[0].node)
	for _, call := range e.fieldCalls(f) {
		isArgument := slices.ContainsFunc(arguments, func(a value) bool { return bare(a.node) == call.node })
		if call.node == f.initial.node || inline && head == "Annotated" && isArgument {
			return e.setText(e.arguments(call), "description", text, "")
		}
	}
	name, imports := e.importName(f.declared, "pydantic", "Field")
	if name == "" {
		return nil
	}
	option, annotation := "description="+e.quoted(f.declared, text)+")", f.annotation.node
	around := func(n *syntax.Node, before, after string) []match.Change {
		return []match.Change{
			match.Insert(f.declared.Span(), n.Start, orderWrap, "description opens", before),
			match.Insert(f.declared.Span(), n.End, orderWrapEnd, "description", after),
		}
	}
	isModel := f.owner.is("class_definition") && e.inherits(f.owner, "BaseModel")
	switch {
	case inline && head == "Annotated":
		return withImports(around(arguments[len(arguments)-1].node, "", ", "+name+"("+option), imports)
	case isModel && f.initial.node == nil:
		return withImports(around(annotation, "", " = "+name+"("+option), imports)
	case isModel && !e.eval(f.initial).is("call"):
		return withImports(around(f.initial.node, name+"(default=", ", "+option), imports)
	case inline && (head == "Required" || head == "NotRequired"):
		annotation = arguments[0].node
	}
	annotated, more := e.importName(f.declared, "typing", "Annotated")
	if annotated == "" {
		return nil
	}
	return withImports(around(annotation, annotated+"[", ", "+name+"("+option+"]"), imports, more)
}

// Close forbids further properties. The signature of a function has no way to.
func (e editor) Close(keys []string) []match.Change {
	s, ok := e.schemaAt(keys)
	if !ok {
		return nil
	}
	if r, ok := e.dictionary(s.written); ok && !s.isProperties {
		if given := r.get("additionalProperties"); given == nil {
			return e.addEntry(r, "additionalProperties", "False")
		} else if given.value.is("true") {
			return replacement(given.value.node, "False")
		}
		return nil
	}
	if len(s.types) != 1 || !e.inherits(s.types[0], "BaseModel") || !s.types[0].is("class_definition") {
		return nil
	}
	model := s.types[0]
	own, forbid := e.scope(model.node).bindings, e.quoted(model.node, "forbid")
	switch config := e.attribute(model, "model_config"); {
	case len(own["Config"]) > 0 || strings.Contains(model.node.Field("superclasses").Text(), "extra="):
		return nil
	case len(own["model_config"]) > 0:
		if r, _ := e.record(config); model.node.Contains(config.node) && r.get("extra") == nil {
			return e.addEntry(r, "extra", forbid)
		}
		return nil
	case e.text(e.attribute(config, "extra")) == "forbid":
		return nil
	}
	if name, imports := e.importName(model.node, "pydantic", "ConfigDict"); name != "" && imports == nil {
		return prependStatement(model.node, "model_config", "model_config = "+name+"(extra="+forbid+")")
	}
	return prependStatement(model.node, "model_config", "model_config = {"+e.quoted(model.node, "extra")+": "+forbid+"}")
}

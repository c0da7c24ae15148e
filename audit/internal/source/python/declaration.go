package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// The keys under which the SDKs, and the wrappers that people write, take the parts of an item.
var (
	nameKeys        = []string{"name", "tool_name", "get_name", "get_tool_name"}
	uriKeys         = []string{"uri", "uri_template"}
	descriptionKeys = []string{"description", "tool_description", "desc", "get_description"}
	schemaKeys      = []string{
		"input_schema", "get_input_schema", "args_schema", "parameters_schema", "input_model", "args_model", "params_model",
		"parameters", "schema", "get_schema", "params", "properties", "model",
	}
	handlerKeys = []string{"fn", "func", "function", "handler", "callback", "apply", "execute", "run", "_run", "handle", "call", "__call__"}
)

// evidence is how sure it is that a declaration declares anything.
type evidence int

const (
	// nameOnly is a function, class or key that only has the name. The listing must confirm it.
	nameOnly evidence = iota
	// custom holds a name together with a schema or a handler, for code of the project's own to read.
	custom
	// registered is handed to an SDK.
	registered
)

// declaration is a place that may declare a tool, prompt or resource.
type declaration struct {
	// kind is empty if the source does not tell. A template counts as a resource.
	kind     audit.Kind
	evidence evidence
	name     match.Pattern
	// at is where the name is spelt. If that is a constant or a table, use is where the item takes it from there.
	at, use *syntax.Node
	options record
	// handler is the function whose signature is the schema, and class the class that stands for the item.
	handler, class value
	// maker is the SDK's decorator, method or class, and server what that was called on.
	maker, server value
}

// nameAt is where a reader would look for the declaration.
func (d *declaration) nameAt() *syntax.Node { return cmp.Or(d.use, d.at) }

func kindNamed(name string) audit.Kind {
	kinds := []audit.Kind{audit.KindTool, audit.KindPrompt, audit.KindResource}
	return lists.Find(kinds, func(kind audit.Kind) bool { return strings.Contains(strings.ToLower(name), string(kind)) })
}

func identityKeys(kind audit.Kind) []string {
	if kind == audit.KindResource {
		return uriKeys
	}
	return nameKeys
}

// identify gives a declaration the name in its options, or else that of its handler.
func (e *evaluator) identify(d *declaration) {
	given := d.options.find(identityKeys(d.kind)...)
	switch {
	case given != nil && !e.eval(given.value).is("none"):
		d.name = e.text(given.value)
		d.at, d.use = e.origin(given.value)
		if d.at == nil || d.at.File != given.at.File && given.value.frame == nil && !d.class.known() {
			d.at = given.at
		}
	case d.handler.known() && d.kind != audit.KindResource:
		d.at = d.handler.node.Field("name")
		d.name = match.Pattern(d.at.Text())
	}
}

// description is the text that the source gives an item.
func (e *evaluator) description(d *declaration) match.Pattern {
	if given := e.eval(d.options.valueOf(descriptionKeys...)); given.known() && !given.is("none") {
		return e.text(given)
	}
	for _, owner := range []value{d.handler, d.class} {
		if doc := docstring(owner.node); doc != nil {
			return e.text(owner.at(doc))
		}
	}
	return ""
}

// library is the dotted name of the outside class behind a server, and "" if that is not known.
func (e *evaluator) library(server value) string {
	if server.class == nil {
		return ""
	}
	base := lists.Find(e.ancestry(*server.class), func(class value) bool { return isSDK(class.external) })
	return cmp.Or(base.external, server.madeBy())
}

func isSDK(dotted string) bool {
	top, _, _ := strings.Cut(dotted, ".")
	return slices.Contains([]string{"mcp", "mcp_types", "fastmcp"}, top)
}

// sdk is the dotted name of the SDK's class or function that takes a declaration, if that is known.
func (e *evaluator) sdk(d *declaration) string {
	if d.maker.external != "" {
		return d.maker.external
	}
	return e.library(d.server)
}

func isStandalone(dotted string) bool { return strings.HasPrefix(dotted, "fastmcp.") }

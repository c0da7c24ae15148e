package rules

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var combinators = []string{"oneOf", "anyOf", "allOf"}

// clientSchemaRules are the limits that the default profiles put on input schemas.
var clientSchemaRules = withLimits([]Rule{
	{
		ID: ruleRootCombinator, Severity: audit.Error,
		Summary: "An input schema has `oneOf`, `anyOf` or `allOf` at its root, directly or behind a `$ref`.",
		Reason:  "The Claude API fails every request that offers the tool, so one such tool takes the whole server down. They are fine further in.",
		Before: exampleTool(`{"type":"object","properties":{"id":{"type":"string"},"title":{"type":"string"}},"oneOf":[{"required":["id"]},` +
			`{"required":["title"]}]}`),
		After: exampleParameters(`"id":{"type":"string","description":"Give this or title."},"title":{"type":"string"}`),
		check: eachTool(rootCombinators),
	},
	{
		ID: rulePropertyKey, Severity: audit.Error,
		Summary: "A parameter's name is not 1 to 64 letters, digits, underscores, dots and hyphens.",
		Reason:  "The Claude API fails every request that offers the tool. It is reported to look at the top level only, so a nested key is info.",
		Before:  exampleParameters(`"page[size]":{"type":"integer"}`),
		After:   exampleParameters(`"page_size":{"type":"integer"}`),
		check:   eachTool(refusedKeys),
	},
	{
		ID: ruleRootProperties, Severity: audit.Warning,
		Summary: "An input schema has no `properties`.",
		Reason: "The OpenAI API refuses it, though some of its clients add the key first. " +
			"The protocol recommends a closed schema without it for a tool with no parameters, and the Go SDK writes that by default, " +
			"so that is info, and only where the config names its `clients`.",
		Before: exampleTool(`{"type":"object"}`),
		After:  exampleParameters(``),
		check:  eachTool(missingProperties),
	},
	{
		ID: ruleArrayItems, Severity: audit.Error,
		Summary: "An array in an input schema has no `items`.",
		Reason:  "VS Code fails each request until the tool is turned off. There is no fix, since only the author knows what the array holds.",
		Before:  exampleParameters(`"tags":{"type":"array"}`),
		After:   exampleParameters(`"tags":{"type":"array","items":{"type":"string"}}`),
		check:   eachInputSchema(arraysWithoutItems),
	},
	{
		ID: ruleLookaround, Severity: audit.Error,
		Summary: "A `pattern` in an input schema has a lookahead or a lookbehind.",
		Reason: "The OpenAI API fails every request that offers the tool. " +
			"zod 4 writes such a pattern for an email address by default, so beside a `format` this is a warning.",
		Before: exampleParameters(`"id":{"type":"string","pattern":"^(?=.{1,9}$)[a-z]+$"}`),
		After:  exampleParameters(`"id":{"type":"string","pattern":"^[a-z]+$","maxLength":9}`),
		check:  eachInputSchema(lookarounds),
	},
	{
		ID: ruleDraft7, Severity: audit.Error,
		Summary: "An input schema is valid in its own dialect, but not under draft-07.",
		Reason:  "VS Code checks every schema against draft-07, and fails each request until the tool is turned off.",
		Before: exampleTool(`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"limit":{"type":"integer","minimum":0,` +
			`"exclusiveMinimum":true}}}`),
		After: exampleParameters(`"limit":{"type":"integer","minimum":1}`),
		check: eachInputSchema(invalidUnderDraft7),
	},
})

// roots are a schema's root and what its `$ref` leads to, which a client may put in its place.
func roots(tree *schematree.Tree) []*schematree.Node {
	var chain []*schematree.Node
	for n := tree.Root; n != nil && len(chain) < schematree.MaxDepth && !slices.Contains(chain, n); n = n.Target {
		chain = append(chain, n)
	}
	return chain
}

func rootCombinators(tool *item) {
	for _, root := range roots(tool.input) {
		for _, keyword := range combinators {
			if broken := tool.limits.naming(keyword); root.Get(keyword) != nil && broken != nil {
				tool.reportf(root.Pointer(keyword),
					"%s has `%s` at the root of its input schema, so %s. "+
						"List all parameters in one object, say in their descriptions which go together, and check that in the handler.",
					tool.subject(), keyword, broken.consequence())
			}
		}
	}
}

func refusedKeys(tool *item) {
	var top map[*schematree.Node]bool
	for _, n := range tool.input.Nodes {
		if !n.IsProperty() || !n.Used || !tool.limits[0].refusesName(n.Key) {
			continue
		}
		if top == nil {
			top = tool.input.TopLevel()
		}
		d, consequence := defect{pointer: n.Pointer()}, "so "+tool.limits.consequence()
		if !top[n.Parent] {
			if strings.HasPrefix(n.Key, "$") || strings.HasPrefix(n.Key, "@") {
				continue // A word of some query language or vocabulary, which the author cannot rename.
			}
			d.severity, consequence = audit.Info, "which "+tool.limits[0].product+" refuses at the top level, though reportedly not this far in"
		}
		d.message = fmt.Sprintf("%s has a name that is not 1 to %d of `a-z`, `A-Z`, `0-9`, %s, %s. Rename it, and map it back in the handler.",
			placeOf(tool, n), tool.limits[0].most, quoteAll(tool.limits[0].words), consequence)
		tool.report(d)
	}
}

func missingProperties(tool *item) {
	root := tool.input.Root
	// A root of another type, or one that is made of other schemas, has a rule of its own.
	if root == nil || root.Get("type").Text() != "object" || root.Get("properties") != nil || root.Get("$ref") != nil ||
		slices.ContainsFunc(combinators, func(keyword string) bool { return root.Get(keyword) != nil }) {
		return
	}
	d := defect{
		pointer: root.Pointer("properties"),
		message: fmt.Sprintf("%s has an input schema without `properties`, so %s, unless the client adds the key. Write `\"properties\": {}`.",
			tool.subject(), tool.limits.consequence()),
		fix: &audit.Fix{Title: "Give tool " + tool.label + " an empty list of parameters",
			Patch: []audit.PatchOp{{Op: "add", Path: root.Pointer("properties"), Value: json.RawMessage(`{}`)}}},
	}
	if root.IsClosed() {
		if !tool.clientsNamed {
			return
		}
		d.severity = audit.Info
		d.message += " The Go SDK leaves it out by default."
	}
	tool.report(d)
}

func arraysWithoutItems(tool *item, n *schematree.Node) {
	items := n.Get("items")
	if !n.HasType("array") || items != nil && !items.IsFalse() || n.Parent == nil {
		return
	}
	advice := "Say what it holds, or write `\"items\": {}` for anything."
	if n.Get("prefixItems") != nil {
		advice = "For a tuple, keep `prefixItems`, write `\"items\": {}` and set `maxItems`."
	}
	tool.reportf(n.Pointer(), "%s is an array without a schema for its `items`, so %s. %s", placeOf(tool, n), tool.limits.consequence(), advice)
}

// patternToken matches a lookaround, which it captures, and what could hide one: an escape or a class.
var patternToken = regexp.MustCompile(`\\.|\[(?:\\.|[^\]\\])*\]|(\(\?<?[=!])`)

func lookarounds(tool *item, n *schematree.Node) {
	token := lists.Find(patternToken.FindAllStringSubmatch(n.Get("pattern").Text(), -1), func(match []string) bool { return match[1] != "" })
	if token == nil {
		return
	}
	d := defect{pointer: n.Pointer("pattern"), message: fmt.Sprintf("%s has a `pattern` with %s, so %s. Rewrite it without, or check that part in the handler.",
		placeOf(tool, n), text.Quote(token[1]), tool.limits.consequence())}
	if n.Get("format").HasText() {
		d.severity = audit.Warning
	}
	tool.report(d)
}

func invalidUnderDraft7(tool *item, n *schematree.Node) {
	if repeated := schematree.Repeated(n.Get("enum")); repeated != nil {
		tool.reportf(n.Pointer("enum"), "%s lists %s twice in its `enum`, which the metaschema of draft-07 does not allow, so %s. Remove one.",
			placeOf(tool, n), text.Quote(repeated.Canonical()), tool.limits.consequence())
	}
	// What draft-07 refuses, later dialects refuse too (but for `additionalItems`), and schema/invalid reports it.
	if tool.input.Dialect >= schematree.Draft7 && n.Get("additionalItems") == nil {
		return
	}
	reported := map[string]bool{}
	for _, fault := range n.Faults(tool.input.Dialect) {
		reported[fault.Path[0]] = true
	}
	for _, fault := range n.Faults(schematree.Draft7) {
		if !reported[fault.Path[0]] {
			tool.report(faultDefect(tool, n, fault,
				fmt.Sprintf("which draft-07 does not allow, so %s. There it must be %s.", tool.limits.consequence(), fault.Want)))
		}
	}
}

package javascript

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// wireKeys are the members of a tool or a prompt as the protocol has them.
var wireKeys = []string{
	"name", keyTitle, keyDescription, keyInputSchema, "outputSchema", keyAnnotations, "arguments", "icons", "execution", "_meta",
}

// editable gives the step of a declaration where a key would reach the listing, if there is one.
func (x *Index) editable(c choice, key string) *declaration {
	for _, d := range c.steps {
		if x.takes(c, d, key) {
			return d
		}
	}
	return nil
}

func (x *Index) takes(c choice, d *declaration, key string) bool {
	e := x.evaluator(d.context)
	config := e.configOf(d)
	switch m, _ := e.field(d, key); {
	case d.relayed:
		// A wrapper's own members are for all the tools that it will ever be given.
		return d.form == formRegistered && config.via != nil
	case d.bySDK():
		return d.form == formRegistered || key != keyTitle
	case m.found():
		return true
	case !config.node.Is("object"):
		return false
	case isFastMCP(d):
		return key != keyTitle
	}
	later := slices.DeleteFunc(slices.Clone(c.steps), func(other *declaration) bool {
		lists := other.bySDK() || other.relayed && other.kind != ""
		return other == d || !lists
	})
	if len(later) > 0 {
		return slices.ContainsFunc(later, func(other *declaration) bool { return x.forwards(other, config.node, key) })
	}
	return e.isWire(d, config) || x.siblingHas(d, key)
}

func isFastMCP(d *declaration) bool {
	added := slices.Contains([]string{"addTool", "addPrompt"}, addedBy(d.site))
	return (added || strings.Contains(d.site.File.Text, "fastmcp")) && writtenMember(d.site, "execute", "load") != nil
}

// forwards reports whether a step passes on a key that the object would gain.
func (x *Index) forwards(d *declaration, object *syntax.Node, key string) bool {
	e := x.evaluator(d.context)
	if m, _ := e.field(d, key); m.found() {
		return strings.Contains(m.node.Text(), key) && e.valueOf(m).absent || strings.Contains(m.value.node.Text(), "."+key)
	}
	config := e.configOf(d)
	return config.node == object || slices.ContainsFunc(config.node.Parts(), func(m *syntax.Node) bool {
		return m.Is("spread_element") && e.eval(config.sub(m.Child(0))).node == object
	})
}

// isWire reports whether an object is fit to be listed as it stands.
func (e *evaluator) isWire(d *declaration, config value) bool {
	members, _ := e.allMembers(config)
	if d.form != formObject || slices.ContainsFunc(members, func(m member) bool { return !slices.Contains(wireKeys, m.name) }) {
		return false
	}
	_, schema := e.schemaOf(d, keyInputSchema)
	inner, skipped := e.core(schema)
	converted := slices.ContainsFunc(skipped, func(s step) bool { return converterName.MatchString(s.name) })
	return d.kind != audit.KindTool && addedBy(d.site) == "" || converted || e.isJSONSchema(inner) || schema.call.node != nil
}

// siblingHas reports whether another declaration in the same idiom already writes the key.
func (x *Index) siblingHas(d *declaration, key string) bool {
	return slices.ContainsFunc(x.batches[len(x.batches)-1].all, func(other *declaration) bool {
		if other.form != d.form || other.kind != d.kind || other.relayed || idiomOf(other) != idiomOf(d) {
			return false
		}
		m, _ := x.evaluator(other.context).field(other, key)
		return m.found() && x.factsOf(other).hasSchema
	})
}

// idiomOf names the function that a declaration calls or is handed to.
func idiomOf(d *declaration) string { return asCall(d.site).name + addedBy(d.site) }

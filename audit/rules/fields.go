package rules

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var fieldRules = []Rule{
	{
		ID: "protocol/field-invalid", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "A field of an item, of `serverInfo` or of the capabilities has the wrong type, or a required one is absent.",
		Reason: "Clients on the official SDKs refuse the whole reply over one such field. Only the fields of the server's own revision are judged. " +
			"A null in a catalog file without `capabilities` is a warning, since the program that saved it may have added it.",
		Source: schemaPage,
		Before: `{"prompts":[{"name":"summarise","arguments":[{"name":"id","required":"yes"}]}]}`,
		After:  `{"prompts":[{"name":"summarise","arguments":[{"name":"id","required":true}]}]}`,
		check:  eachPart(invalidFields),
	},
	{
		ID: "protocol/output-schema-not-object", Category: audit.CategoryProtocol, Severity: audit.Error,
		Summary: "The root of a tool's output schema does not have type `object`.",
		Reason: "Revisions 2025-06-18 and 2025-11-25 require it, and the TypeScript SDK's client refuses the whole list without it. " +
			"Revision 2026-07-28 allows any type. Before 2025-06-18 the field has no meaning, and this is a warning.",
		Source: schemaPage + "; opentokenz/mcpx#28",
		Before: `{"tools":[{"name":"list_tags","outputSchema":{"type":"array","items":{"type":"string"}}}]}`,
		After:  `{"tools":[{"name":"list_tags","outputSchema":{"type":"object","properties":{"tags":{"type":"array","items":{"type":"string"}}}}}]}`,
		check:  eachTool(outputNotObject),
	},
}

func outputNotObject(tool *item) {
	schema := tool.value.Get("outputSchema")
	if !schema.IsObject() || schema.Get("type").Text() == "object" || tool.ProtocolVersion().Text() == revision.Modern {
		return
	}
	d := defect{pointer: "/outputSchema/type", message: fmt.Sprintf(
		"%s has an output schema with %s, so clients on the TypeScript SDK lose every tool. "+
			"Give it `\"type\": \"object\"`, and put any other result under a property.",
		tool.subject(), rootType(schema))}
	if tool.predates(revision.Titles) {
		d.severity = audit.Warning
	}
	tool.report(d)
}

// fieldType is what the protocol's schema asks of a value.
type fieldType struct {
	// name completes "must be".
	name string
	fits func(*jsontree.Value) bool
	// fields are those of an object, and element is the type within an array.
	fields  []itemField
	element *fieldType
}

// itemField is one key of an object. The keys that have rules of their own, such as a tool's name
// and hints, are not listed.
type itemField struct {
	key string
	of  fieldType
	// since and only name the first revision with the field, or the only one.
	since, only string
	required    bool
}

func objectWith(fields ...itemField) fieldType {
	return fieldType{name: "an object", fits: (*jsontree.Value).IsObject, fields: fields}
}

func arrayWith(element fieldType) fieldType {
	return fieldType{name: "an array", fits: (*jsontree.Value).IsArray, element: &element}
}

func stringAmong(words ...string) fieldType {
	return fieldType{name: "one of " + quoteAll(words), fits: func(v *jsontree.Value) bool { return slices.Contains(words, v.Text()) }}
}

var (
	stringType   = fieldType{name: "a string", fits: (*jsontree.Value).IsString}
	booleanType  = fieldType{name: "true or false", fits: (*jsontree.Value).IsBool}
	integerType  = fieldType{name: "a whole number", fits: func(v *jsontree.Value) bool { return schematree.IsOfType(v, "integer") }}
	fractionType = fieldType{name: "a number from 0 to 1", fits: func(v *jsontree.Value) bool {
		number, ok := schematree.Number(v)
		return ok && number >= 0 && number <= 1
	}}

	titleField       = itemField{key: "title", of: stringType, since: revision.Titles}
	descriptionField = itemField{key: "description", of: stringType}
	mimeTypeField    = itemField{key: "mimeType", of: stringType}
	metaField        = itemField{key: "_meta", of: objectWith(), since: revision.Titles}
	listChangedField = itemField{key: "listChanged", of: booleanType}
	iconsField       = itemField{key: "icons", since: revision.Legacy, of: arrayWith(objectWith(
		itemField{key: "src", of: stringType, required: true},
		mimeTypeField,
		itemField{key: "sizes", of: arrayWith(stringType)},
		itemField{key: "theme", of: stringAmong("light", "dark")},
	))}
	audienceField = itemField{key: "annotations", of: objectWith(
		itemField{key: "audience", of: arrayWith(stringAmong("user", "assistant"))},
		itemField{key: "priority", of: fractionType},
		itemField{key: "lastModified", of: stringType, since: revision.Titles},
	)}

	partTypes = map[audit.Kind]fieldType{
		audit.KindTool: objectWith(titleField, metaField, iconsField,
			itemField{key: "annotations", since: revision.Annotations, of: objectWith(itemField{key: "title", of: stringType})},
			itemField{key: "outputSchema", since: revision.Titles, of: objectWith()},
			itemField{key: "execution", only: revision.Legacy,
				of: objectWith(itemField{key: "taskSupport", of: stringAmong("forbidden", "optional", "required")})},
		),
		audit.KindResource: objectWith(titleField, descriptionField, mimeTypeField, metaField, iconsField, audienceField,
			itemField{key: "size", of: integerType}),
		audit.KindTemplate: objectWith(titleField, descriptionField, mimeTypeField, metaField, iconsField, audienceField,
			itemField{key: "name", of: stringType, required: true}),
		audit.KindPrompt: objectWith(titleField, descriptionField, metaField, iconsField,
			itemField{key: "arguments", of: arrayWith(objectWith(titleField, descriptionField, itemField{key: "required", of: booleanType}))}),
		audit.KindServer: objectWith(titleField, iconsField,
			itemField{key: "description", of: stringType, since: revision.Legacy},
			itemField{key: "websiteUrl", of: stringType, since: revision.Legacy}),
	}
	capabilitiesType = objectWith(
		itemField{key: "tools", of: objectWith(listChangedField)},
		itemField{key: "prompts", of: objectWith(listChangedField)},
		itemField{key: "resources", of: objectWith(listChangedField, itemField{key: "subscribe", of: booleanType})},
		itemField{key: "logging", of: objectWith()},
		itemField{key: "experimental", of: objectWith()},
		itemField{key: "completions", of: objectWith(), since: revision.Annotations},
		itemField{key: "tasks", of: objectWith(), only: revision.Legacy},
		itemField{key: "extensions", of: objectWith(), since: revision.Modern},
	)
)

func invalidFields(p part) {
	p.checkType(p.value, partTypes[p.kind], p.pointer)
	if p.kind == audit.KindServer {
		p.checkType(p.Capabilities(), capabilitiesType, "/capabilities")
		p.checkType(p.Instructions(), stringType, "/instructions")
	}
}

func (p part) checkType(value *jsontree.Value, want fieldType, pointer string) {
	if value == nil {
		return
	}
	if !want.fits(value) {
		p.report(p.mistyped(p.subject, pointer, value, want.name))
		return
	}
	for i, element := range value.Items() {
		p.checkType(element, *want.element, pointer+"/"+strconv.Itoa(i))
	}
	for _, field := range want.fields {
		if member := value.Get(field.key); member != nil && p.knows(field) {
			p.checkType(member, field.of, pointer+"/"+field.key)
		} else if field.required && p.knows(field) {
			p.reportf(pointer+"/"+field.key, "%s has no %s, which the protocol requires, so strict clients refuse the whole reply. Add it, as %s.",
				p.subject, text.Quote((pointer + "/" + field.key)[1:]), field.of.name)
		}
	}
}

// knows reports whether the server's revision has the field. An unknown revision has them all.
func (s *server) knows(field itemField) bool {
	if field.only != "" {
		return !s.ProtocolVersion().HasText() || s.ProtocolVersion().Text() == field.only
	}
	return field.since == "" || !s.predates(field.since)
}

// mistyped is the defect of a value that is not what want says that it must be.
func (s *server) mistyped(subject, pointer string, value *jsontree.Value, want string) defect {
	d := defect{pointer: pointer, message: fmt.Sprintf("%s has %s for %s, so strict clients refuse the whole reply. It must be %s",
		subject, quoteJSON(value), text.Quote(pointer[1:]), want)}
	if !value.IsSet() {
		d.message += "; leave out a field that has no value"
		if !s.Complete() {
			d.severity = audit.Warning
		}
	}
	d.message += "."
	return d
}

package audit

import (
	"fmt"
	"strings"
	"testing"
)

func TestAChangeBehindAReferenceOrInAnyPartOfAllOf(t *testing.T) {
	const retyped = " of tool `t` changed from `string` to `integer`."
	deep := strings.Repeat(`{"allOf":[{}],"items":`, 70) + `{"$ref":"#id"}` + strings.Repeat("}", 70)
	for name, test := range map[string]struct{ schema, was, is, want, pointer string }{
		"an anchor":             {schema: `"properties":{"a":{"$ref":"#id"}},"$defs":{"I":{"$anchor":"id",%s}}`, want: "! Parameter `a`" + retyped},
		"an anchor of draft-07": {schema: `"properties":{"a":{"$ref":"#id"}},"definitions":{"I":{"$id":"#id",%s}}`, want: "! Parameter `a`" + retyped},
		"an id":                 {schema: `"properties":{"a":{"$ref":"id.json"}},"$defs":{"I":{"$id":"id.json",%s}}`, want: "! Parameter `a`" + retyped},
		"a pointer within an id": {
			schema: `"properties":{"a":{"$id":"a.json","$ref":"#/$defs/I","$defs":{"I":{%s}}}}`, want: "! Parameter `a`" + retyped},
		"a reference deeper than the rules read": {
			schema: `"properties":{"a":` + deep + `},"$defs":{"I":{"$anchor":"id",%s}}`, want: retyped},
		"the second schema of a field": {
			schema: `"allOf":[{"properties":{"a":{"title":"A"}}},{"properties":{"a":{%s}}}]`,
			want:   "! Parameter `a`" + retyped, pointer: "/inputSchema/allOf/1/properties/a/type"},
		"a field beside a reference": {
			schema: `"properties":{"a":{}},"$ref":"#/$defs/B","$defs":{"B":{"properties":{"a":{%s}}}}`, want: "! Parameter `a`" + retyped},
		"a field that narrows a shared one": {
			schema: `"properties":{"a":{"$ref":"#/$defs/B"},"b":{"allOf":[{"$ref":"#/$defs/B"},{"properties":{"x":{%s}}}]}},"$defs":{"B":{"properties":{"x":{}}}}`,
			want:   "! Parameter `b.x`" + retyped},
		"a shared field, once": {
			schema: `"properties":{"a":{"$ref":"#/$defs/B"},"b":{"allOf":[{"$ref":"#/$defs/B"},{"properties":{"x":{}}}]}},"$defs":{"B":{"properties":{"x":{%s}}}}`,
			want:   "! Parameter `a.x`" + retyped},
		"a field that one branch narrows": {
			schema: `"properties":{"a":{%s}},"anyOf":[{"properties":{"a":{"type":"null"}}},{}]`, want: "! Parameter `a`" + retyped},
		"recursion in both parts": {
			schema: `"allOf":[{"properties":{"a":{},"next":{"$ref":"#"}}},{"properties":{"a":{%s},"next":{"$ref":"#"}}}]`, want: "! Parameter `a`" + retyped},
		"items":      {schema: `"properties":{"a":{"allOf":[{"items":{}},{"items":{%s}}]}}`, want: "! Parameter `a[]`" + retyped},
		"a tuple":    {schema: `"properties":{"a":{"allOf":[{"prefixItems":[{}]},{"prefixItems":[{%s}]}]}}`, want: "! Parameter `a[0]`" + retyped},
		"map values": {schema: `"allOf":[{"additionalProperties":{}},{"additionalProperties":{%s}}]`, want: "! Parameter `*`" + retyped},
		"a second form": {
			schema: `"properties":{"a":{"allOf":[{"multipleOf":3},{"multipleOf":%s}]}}`, was: "5", is: "10",
			want: "! Parameter `a` of tool `t` has `multipleOf: 10` in place of `multipleOf: 5`."},
		"a second union": {
			schema: `"allOf":[{"anyOf":[{},{"required":["a"]}]},{"anyOf":[{"required":["a"]},{"required":[%s]}]}]`, was: `"b"`, is: `"b","c"`,
			want: "! The input of tool `t` now needs more fields where `b` would do."},
	} {
		if test.was == "" {
			test.was, test.is = `"type":"string"`, `"type":"integer"`
		}
		file := `[{"name":"t","inputSchema":{` + test.schema + `}}]`
		changes := changesBetween(t, fmt.Sprintf(file, test.was), fmt.Sprintf(file, test.is), Policy{})
		if len(changes) != 1 || !changes[0].Breaking || !strings.HasSuffix(outline(changes), test.want) {
			t.Errorf("%s: want %q, got:\n%s", name, test.want, outline(changes))
		} else if test.pointer != "" && changes[0].Pointer != test.pointer {
			t.Errorf("%s: the pointer is %s, want %s", name, changes[0].Pointer, test.pointer)
		}
	}
}

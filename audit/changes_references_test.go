package audit

import (
	"fmt"
	"slices"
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
			schema: `"properties":{"a":{"$ref":"#/$defs/B"},"b":{"allOf":[{"$ref":"#/$defs/B"},{"properties":{"x":{%s}}}]}},` +
				`"$defs":{"B":{"properties":{"x":{}}}}`,
			want: "! Parameter `b.x`" + retyped},
		"a shared field, once": {
			schema: `"properties":{"a":{"$ref":"#/$defs/B"},"b":{"allOf":[{"$ref":"#/$defs/B"},{"properties":{"x":{}}}]}},` +
				`"$defs":{"B":{"properties":{"x":{%s}}}}`,
			want: "! Parameter `a.x`" + retyped},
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

// inputChanges compares two tools by the members of their input schemas. It leaves out the changes of text, which go by where it stands.
func inputChanges(t *testing.T, was, is string) string {
	t.Helper()
	const file = `[{"name":"t","inputSchema":{%s}}]`
	lines := strings.Split(outline(changesBetween(t, fmt.Sprintf(file, was), fmt.Sprintf(file, is), Policy{})), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool {
		return !strings.Contains(line, "of tool `t`") || strings.HasPrefix(line, "The text at")
	}), "\n")
}

func TestAChangeBehindAReferenceReadsAsOneInPlace(t *testing.T) {
	const was, is = `{"enum":["x","y"]}`, `{"enum":["x"]}`
	for _, keyword := range []string{
		`"not":@`, `"if":@`, `"then":@`, `"else":@`, `"contains":@`, `"propertyNames":@`, `"patternProperties":{"^x":@}`,
		`"dependentSchemas":{"x":@}`, `"dependencies":{"x":@}`, `"not":{"anyOf":[@,{"items":@}]}`,
	} {
		inPlace := func(schema string) string {
			return `"properties":{"a":{` + strings.ReplaceAll(keyword, "@", schema) + `}}`
		}
		behind := func(schema string) string {
			return inPlace(`{"$ref":"#/$defs/A"}`) + `,"$defs":{"A":{"$ref":"#b"},"B":{"$anchor":"b","title":"B",` + schema[1:] + `}`
		}
		want := inputChanges(t, inPlace(was), inPlace(is))
		if got := inputChanges(t, behind(was), behind(is)); got != want || !strings.HasPrefix(got, "~ ") {
			t.Errorf("%s: want %q, got %q", keyword, want, got)
		}
		if got := inputChanges(t, inPlace(was), behind(was)); got != "" {
			t.Errorf("%s: moving a schema into $defs gave %q", keyword, got)
		}
	}
}

func TestReferencesThatRecurOrMultiply(t *testing.T) {
	const negated = `"properties":{"a":{"not":{"$ref":"#/$defs/D0"}}},"$defs":{`
	doubling, chain := negated, `"properties":{"a":{"$ref":"#/$defs/D0"}},"$defs":{`
	for i := range 60 {
		doubling += fmt.Sprintf(`"D%d":{"anyOf":[{"$ref":"#/$defs/D%d"},{"$ref":"#/$defs/D%[2]d"}]},`, i, i+1)
		chain += fmt.Sprintf(`"D%d":{"$ref":"#/$defs/D%d"},`, i, i+1)
	}
	for name, test := range map[string]struct{ schema, want string }{
		"a cycle": {negated + `"D0":{"items":{"$ref":"#/$defs/D0"},"type":%q}}`, "~ Parameter `a` of tool `t` has `not: "},
		"beside a keyword": {`"properties":{"a":{"not":{"$ref":"#/$defs/D","minimum":1}}},"$defs":{"D":{"type":%q}}`,
			"~ Parameter `a` of tool `t` has `not: "},
		"an enclosing schema": {`"properties":{"a":{"type":%q}},"patternProperties":{"^x":{"$ref":"#"}}`, "! Parameter `a` of tool `t` changed from"},
		"a long chain":        {chain + `"D60":{"type":%q}}`, "too intricate"},
		"doubling":            {doubling + `"D60":{"type":%q}}`, "too intricate"},
	} {
		got := inputChanges(t, fmt.Sprintf(test.schema, "string"), fmt.Sprintf(test.schema, "integer"))
		if !strings.Contains(got, test.want) || strings.Count(got, "tool `t`") != 1 {
			t.Errorf("%s: want one change with %q, got:\n%s", name, test.want, got)
		}
	}
}

func TestAChangeInALaterBranchOfAUnionWhoseFirstIsShared(t *testing.T) {
	const shared = `{"properties":{"x":{"type":"null"}}}`
	schema := func(first, kind string) string {
		union := `{"anyOf":[` + first + `,{"properties":{"x":{"type":"` + kind + `"}}}]}`
		return `"properties":{"a":` + first + `,"b":` + union + `,"c":` + union + `},"$defs":{"S":` + shared + `}`
	}
	const reference = `{"$ref":"#/$defs/S"}`
	want := inputChanges(t, schema(shared, "string"), schema(shared, "integer"))
	if got := inputChanges(t, schema(reference, "string"), schema(reference, "integer")); got != want || strings.Count(got, "! ") != 2 {
		t.Errorf("want:\n%s\ngot:\n%s", want, got)
	}
}

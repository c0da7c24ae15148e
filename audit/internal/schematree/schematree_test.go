package schematree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

func read(t *testing.T, schema string) *Tree {
	t.Helper()
	value, err := jsontree.Parse([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	return Read(value, "", Draft2020)
}

func TestReferences(t *testing.T) {
	const schema = `{"$id":"https://example.com/notes/root","$ref":%q,"anyOf":[{},true],"required":["a"],
		"components":{"Note":{"items":{"$ref":"#/components/Note"}}},
		"$defs":{"a/b~c d":{},"named":{"$anchor":"here"},"old":{"$id":"#legacy"},"inner":{"$id":"tag","$defs":{"x":{"$anchor":"within"}}}}}`
	for reference, want := range map[string]string{
		"#":                             "",
		"#/$defs/a~1b~0c%20d":           "/$defs/a~1b~0c d",
		"#/%24defs/named":               "/$defs/named",
		"#/anyOf/1":                     "/anyOf/1",
		"#here":                         "/$defs/named",
		"#legacy":                       "/$defs/old",
		"tag#within":                    "/$defs/inner/$defs/x",
		"/notes/tag#/$defs/x":           "/$defs/inner/$defs/x",
		"https://example.com/notes/tag": "/$defs/inner",
		"#/components/Note":             "/components/Note",
		"#within":                       "dangling",
		"#/anyOf/2":                     "dangling",
		"#/required/0":                  "dangling",
		"#/$defs/Named":                 "dangling",
		"other.json":                    "external",
		"file:///notes.json#/a":         "external",
		"%zz":                           "external",
	} {
		root := read(t, fmt.Sprintf(schema, reference)).Root
		got := map[Failure]string{0: "nowhere", Dangling: "dangling", External: "external"}[root.Unresolved]
		if root.Target != nil {
			got = root.Target.Pointer()
		}
		if got != want {
			t.Errorf("%s leads to %q, want %q", reference, got, want)
		}
	}
}

func TestKeywordsAgreeWithTheMetaschemas(t *testing.T) {
	values := strings.Fields(`null true 0 -1 1.5 2.0 "string" "1" [] ["string"] ["string","string"] [{}] [1] {} {"a":{}} {"a":1} {"a":["b"]}`)
	for dialect, uri := range map[Dialect]string{Draft7: "http://json-schema.org/draft-07/schema", Draft2020: "https://json-schema.org/draft/2020-12/schema"} {
		metaschema := jsonschema.NewCompiler().MustCompile(uri)
		for name := range keywords {
			for _, value := range values {
				// Draft-07 asserts the format of `$schema`, and only advises against an empty or repeating enum.
				if dialect == Draft7 && (name == "$schema" || name == "enum") {
					continue
				}
				schema := fmt.Sprintf(`{%q:%s}`, name, value)
				faults := 0
				for _, n := range read(t, schema).Nodes {
					faults += len(n.Faults(dialect))
				}
				instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(schema))
				if err := metaschema.Validate(instance); (err == nil) != (faults == 0) {
					t.Errorf("%s in %s: %d faults, but the metaschema says %v", schema, dialect, faults, err)
				}
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	for want, patterns := range map[string][]string{
		"valid": {``, `^(?=.*\d)(?<!x)a+?$`, `^\p{Script=Greek}[\p{L}\p{Letter}-]$`, `[\u{1F600}-\u{1F64F}]`, `(?<$year>\d{4})\k<$year>`, `[^]`, `[\w-.]`,
			`[*+]+`, `\++`, `\\Z`,
			`a{,`, `\_\-\/`, `[(?i)]`, `(?i:a)`, `[[]`, `[a-z-[]`, `\cJ\0`, `\e\h`, `[\s-_]`, `[a-\d]`, `[]`},
		"malformed": {`(`, `a)`, `[a`, `*a`, `[z-a]`, `a{2,1}`, `a**`, `\`},
		"foreign":   {`(?P<a>b)`, `(?i)a`, `\Aa\Z`, `(?>a)`, `a++`},
	} {
		for _, pattern := range patterns {
			got := "valid"
			if fault := CheckPattern(pattern); fault != nil {
				got = map[bool]string{true: "malformed", false: "foreign"}[fault.Foreign == ""]
			}
			if got != want {
				t.Errorf("%s is %s, want %s", pattern, got, want)
			}
		}
	}
}

func TestReferencesThatFanOutCostNoMoreThanTheirText(t *testing.T) {
	const levels = 200
	var definitions []string
	for i := range levels {
		definitions = append(definitions, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%[2]d"},{"$ref":"#/$defs/%[2]d"}]}`, i, (i+1)%levels))
	}
	tree := read(t, `{"$ref":"#/$defs/0","default":1,"$defs":{`+strings.Join(definitions, ",")+`}}`)
	if tree.Root.Refuses(tree.Root.Get("default")) != nil || tree.Nesting() != 0 || len(tree.TopLevel()) != 1+3*levels ||
		len(tree.Root.Group().Properties) != 0 {
		t.Error("a cycle of empty schemas is not taken for an empty one")
	}
}

func TestWhatIsTooDeepIsCutAndNotCalledDangling(t *testing.T) {
	const depth = 2 * MaxDepth
	tree := read(t, `{"$ref":"#`+strings.Repeat("/not", depth)+`","not":`+strings.Repeat(`{"not":`, depth)+`{}`+strings.Repeat(`}`, depth+1))
	if len(tree.Nodes) != MaxDepth+1 || tree.Cut != tree.Nodes[MaxDepth] || tree.Root.Unresolved != 0 {
		t.Errorf("%d nodes, reference %d", len(tree.Nodes), tree.Root.Unresolved)
	}
}

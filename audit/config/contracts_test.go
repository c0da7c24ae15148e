package config

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestContractsAndCalls(t *testing.T) {
	got, err := Parse([]byte(`
contracts:
  - {tools: "*", explicit-annotations: true, closed-schema: true}
  - server: desk
    tools: confirm_order
    annotations: {readOnlyHint: false, destructiveHint: true}
    requires: [account_id, risk_hash]
calls:
  - {tool: list, server: desk, deterministic: true, expect: {/a/0: false, /b~1c: null}}
  - {tool: confirm, fails-closed: true, expect-error: no_execution}
  - {tool: confirm, expect-error: -32602}
  - {tool: confirm, expect-error: "404"}
`))
	none := json.RawMessage(`{}`)
	want := audit.Policy{
		Contracts: []audit.Contract{
			{Tools: "*", ExplicitAnnotations: true, ClosedSchema: true},
			{Server: "desk", Tools: "confirm_order", Annotations: map[string]bool{"readOnlyHint": false, "destructiveHint": true},
				Requires: []string{"account_id", "risk_hash"}},
		},
		Calls: []audit.Call{
			{Server: "desk", Tool: "list", Arguments: none, Deterministic: true,
				Expect: map[string]json.RawMessage{"/a/0": []byte(`false`), "/b~1c": []byte(`null`)}},
			{Tool: "confirm", Arguments: none, FailsClosed: true, ExpectError: []byte(`"no_execution"`)},
			{Tool: "confirm", Arguments: none, ExpectError: []byte(`-32602`)},
			{Tool: "confirm", Arguments: none, ExpectError: []byte(`"404"`)},
		},
	}
	if diff := cmp.Diff(want, got.Policy); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestArgumentsKeepTheirTypes(t *testing.T) {
	for written, want := range map[string]string{
		`"yes"`: `"yes"`, `yes`: `"yes"`, `'true'`: `"true"`, `True`: `true`, `~`: `null`, ``: `null`, `""`: `""`, `"null"`: `"null"`,
		`1000`: `1000`, `"1000"`: `"1000"`, `-1.10`: `-1.10`, `1e3`: `1e3`, `123456789012345678901234567890`: `123456789012345678901234567890`,
		`2026-07-28`: `"2026-07-28"`, `1.2.3`: `"1.2.3"`, `"a\tb\"é"`: `"a\tb\"é"`, "|\n        12\n": `"12\n"`, "|-\n        12\n": `"12"`,
		`[]`: `[]`, `{}`: `{}`, `[1, "2", null, {3: [x]}]`: `[1,"2",null,{"3":["x"]}]`, "\n        - a: 1\n          \"b c\": 2": `[{"a":1,"b c":2}]`,
	} {
		got, err := Parse([]byte("calls:\n  - tool: t\n    arguments:\n      v: " + written))
		if err != nil {
			t.Errorf("%s: %v", written, err)
		} else if arguments := string(got.Policy.Calls[0].Arguments); arguments != `{"v":`+want+`}` {
			t.Errorf("%s became %s", written, arguments)
		}
	}
}

func TestFaultsOfContractsAndCalls(t *testing.T) {
	for file, want := range map[string]string{
		"contracts: {tools: x}":                                   "line 1: `contracts` must be a list",
		"contracts:\n- closed-schema: true":                       "line 2: A contract needs `tools`",
		"contracts:\n- tool: x":                                   "line 2: Unknown key `tool` in `contracts`. Did you mean `tools`?",
		"contracts:\n- tools: x\n  closed-schema: yes":            "line 3: `closed-schema` is `yes`. Write `true` or `false`",
		"contracts:\n- {tools: x, annotations: {readonly: true}}": "Unknown hint `readonly`",
		"contracts:\n- {tools: x, annotations: {readOnlyHint: }}": "Write `true` or `false`",
		"contracts:\n- {tools: x, requires: a}":                   "`requires` must be a list",
		"contracts:\n- {tools: x, requires: ['']}":                "`requires` has an empty entry",
		"calls:\n- deterministic: true":                           "line 2: A call needs a `tool`",
		"calls:\n- tool: get_*":                                   "no tool is called by a pattern",
		"calls:\n- {tool: t, arguments: [a]}":                     "Expected `key: value` pairs in `arguments`",
		"calls:\n- {tool: t, arguments: {zip: 0123}}":             "`zip` is `0123`, which is no number in JSON",
		"calls:\n- {tool: t, arguments: {n: .inf}}":               "no number in JSON",
		"calls:\n- {tool: t, arguments: {a: 1, a: 2}}":            "not valid YAML",
		"calls:\n- tool: t\n  expect:\n    a.b: 1":                "line 4: `a.b` in `expect` is no JSON Pointer",
		"calls:\n- {tool: t, expect-error: true}":                 "Give text that the refusal holds, or its JSON-RPC code",
		"calls:\n- {tool: t, expect-error: ''}":                   "Give text that the refusal holds",
		"calls:\n" + strings.Repeat("- tool: t\n", 51):            "at most 50 are made",
		"rules: {contract/schema-open: off}":                      "always an error",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

package source

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
)

// In a fixture, «text» is inserted by the edits and ‹text› is removed.
var (
	inserted = regexp.MustCompile(`«([^»]*)»`)
	removed  = regexp.MustCompile(`‹([^›]*)›`)
)

func before(fixture string) string {
	return removed.ReplaceAllString(inserted.ReplaceAllString(fixture, ""), "$1")
}

func after(fixture string) string {
	return inserted.ReplaceAllString(removed.ReplaceAllString(fixture, ""), "$1")
}

type fixCase struct {
	name     string
	fixture  string
	findings []audit.Finding
}

func all(findings ...audit.Finding) []audit.Finding { return findings }

// runFixCases runs each case as TypeScript with LF and as JavaScript with CRLF.
func runFixCases(t *testing.T, cases []fixCase) {
	for _, c := range cases {
		for file, newline := range map[string]string{"a.ts": "\n", "dist/index.js": "\r\n"} {
			t.Run(c.name+"/"+file, func(t *testing.T) {
				t.Parallel()
				fixture := c.fixture
				if !strings.HasPrefix(fixture, "import") {
					fixture = zodImport + fixture
				}
				fixture = strings.ReplaceAll(fixture, "\n", newline)
				root := tree{file: before(fixture)}.write(t)
				result := mustLocate(t, Request{Root: root, Dir: ".", Findings: c.findings})
				if result.Places[0].Location.Precision == audit.PrecisionFile {
					t.Error("the tool was not found")
				}
				must(t, Write(root, Edits(result.Splices)))
				if diff := cmp.Diff(after(fixture), read(t, root, file)); diff != "" {
					t.Errorf("(-want +got)\n%s", diff)
				}
			})
		}
	}
}

func TestDescriptions(t *testing.T) {
	a, b := describe("t", "a", "A."), describe("t", "b", "B.")
	runFixCases(t, []fixCase{
		{"two on a line",
			`s.registerTool("t", { inputSchema: { a: z.string()«.describe("A.")», b: (z.coerce.number().int()«.describe("B.")») } }, run);`, all(a, b)},
		{"a chain over several lines", `s.registerTool("t", { inputSchema: {
  a: z
    .string()
    .min(1)«
    .describe("A.")»,
  b: z.enum([
    "x",
  ])«.describe("B.")»,
} }, run);`, all(a, b)},
		{"a blank description",
			`s.registerTool("t", { inputSchema: { a: z.string().describe(‹" "›«"A."»).optional(), ` +
				`b: z.string().describe("").array()«.describe("B.")» } }, run);`,
			all(a, b)},
		{"constants", `const a = z.string();
s.registerTool("t", { inputSchema: { a«: a.describe("A.")», b: a«.describe("B.")» } }, run);`, all(a, b)},
		{"nested", `s.registerTool("t", { inputSchema: { a: z.array(z.object({ b: z.string()«.describe("B.")» }))«.describe("A.")» } }, run);`,
			all(a, describe("t", "a/items/properties/b", "B."))},
		{"quotes and escapes", `import * as v from 'zod/v4';
s.registerTool('t', { inputSchema: { a: v.string()«.describe('It\'s "é" \\ \n\u000d\u2028\u202e\udb40\udc41')» } }, run);`,
			all(describe("t", "a", "It's \"é\" \\ \n\r\u2028\u202e\U000e0041"))},
		{"not zod", `s.registerTool("t", { inputSchema: { a: text(), b: z.string().parse(x) } }, run);`, all(a, b)},
		{"zod/mini", `import { z } from "zod/mini";
s.registerTool("t", { inputSchema: { a: z.string() } }, run);`, all(a)},
		{"a local z", `(z) => s.registerTool("t", { inputSchema: { a: z.string() } }, run);`, all(a)},
		{"a fix is whole or not made", `s.registerTool("t", { inputSchema: { a: z.string() } }, run);`, all(
			fixed(a, a.Fix.Patch[0], add("/icons", `[]`)),
			fixed(b, a.Fix.Patch[0], b.Fix.Patch[0]),
			fixed(param("t", "c"), audit.PatchOp{Op: "remove", Path: a.Fix.Patch[0].Path}),
			fixed(param("t", "d"), add("/inputSchema/properties/a/items/description", `"D."`)),
		)},
		{"minified", `import{z}from"zod";const s=make();s.registerTool("t",{inputSchema:{a:z.string()}},run);` + strings.Repeat("f();", 50), all(a)},
		{"a long line is not minified",
			`s.registerTool("t", { description: "` + strings.Repeat("Long. ", 200) + `", inputSchema: { a: z.string()«.describe("A.")» } }, run);`, all(a)},
	})
}

func TestAnnotations(t *testing.T) {
	readOnly := annotate("t", `{"readOnlyHint":true}`)
	runFixCases(t, []fixCase{
		{"trailing comma and comment",
			"s.registerTool(\"t\", {\n\ttitle: \"T\", // why«\n\tannotations: { readOnlyHint: true },»\n\t// more\n}, run);\n", all(readOnly)},
		{"no trailing comma", `s.registerTool("t", {
    inputSchema: {
        a: z.string()«.describe("A.")»
    }«,» /* a, b
    c */«
    annotations: { readOnlyHint: false, destructiveHint: true }»
}, run);`, all(annotate("t", `{"readOnlyHint":false,"destructiveHint":true}`), describe("t", "a", "A."))},
		{"one line", `s.registerTool("t", { title: "T"«, annotations: { readOnlyHint: true }», }, run);`, all(readOnly)},
		{"no padding, quoted keys", `s.registerTool("t", {"title": "T"«, "annotations": {"readOnlyHint": true}»}, run);`, all(readOnly)},
		{"empty config", `s.registerTool("t", {« annotations: { readOnlyHint: true } »}, run);`, all(readOnly)},
		{"two findings that agree", `s.registerTool("t", { title: "T"«, annotations: { readOnlyHint: true, openWorldHint: false }» }, run);`,
			all(readOnly, byOtherRule(annotate("t", `{"openWorldHint":false,"readOnlyHint":true}`)))},
		{"two findings that disagree", `s.registerTool("t", { title: "T" }, run);`, all(readOnly, byOtherRule(annotate("t", `{"readOnlyHint":false}`)))},
		{"a spread that is known", `const base = { title: "T" };
s.registerTool("t", { ...base«, annotations: { readOnlyHint: true }» }, run);`, all(readOnly)},
		{"a spread that is not", `s.registerTool("t", { ...base, title: "T" }, run);`, all(readOnly)},
		{"a config that is changed later", `const config = { title: "T" };
Object.assign(config, more);
s.registerTool("t", config, run);`, all(readOnly)},
		{"an empty object", `s.registerTool("t", { annotations: {« readOnlyHint: true »} }, run);`, all(readOnly)},
		{"an object that would lose a key", `s.registerTool("t", { annotations: { title: "T" } }, run);`, all(readOnly)},
		{"not booleans", `s.registerTool("t", { title: "T" }, run);`, all(annotate("t", `{"readOnlyHint":"yes"}`), annotate("t", `{"a: 1, b":true}`))},
	})
}

func TestHints(t *testing.T) {
	destructive, open := hint("t", "destructiveHint", "true"), hint("t", "openWorldHint", "false")
	runFixCases(t, []fixCase{
		{"replace and add", `s.registerTool("t", { annotations: { destructiveHint: ‹false›«true, openWorldHint: false» } }, run);`, all(destructive, open)},
		{"two added on their own lines", `s.registerTool("t", { annotations: {
  readOnlyHint: false«,
  destructiveHint: true,
  openWorldHint: false»
} }, run);`, all(destructive, open)},
		{"two added to an empty object",
			`s.registerTool("t", { annotations: {« destructiveHint: true, openWorldHint: false »} }, run);`, all(destructive, open)},
		{"a constant is overridden", `const annotations = { destructiveHint: false };
s.registerTool("t", { annotations: «{ ...»annotations«, destructiveHint: true, openWorldHint: false }» }, run);
s.registerTool("u", { «annotations: { ...»annotations«, destructiveHint: true }» }, run);
s.registerTool("v", { annotations }, run);`, all(destructive, open, hint("u", "destructiveHint", "true"))},
		{"computed, or undone by a spread",
			`s.registerTool("t", { annotations: { destructiveHint: false, ...more, openWorldHint: online } }, run);`, all(destructive, open)},
		{"annotations that come from elsewhere", `s.registerTool("t", { title: "T" }, run);`, all(destructive)},
	})
}

func TestSharedDeclarations(t *testing.T) {
	const (
		untouched = "const Args = z.object({ a: z.string(), b: z.string() });\n"
		edited    = "const Args = z.object({ a: z.string()«.describe(\"A.\")», b: z.string() });\n"
		first     = "s.registerTool(\"t\", { inputSchema: Args }, run);\n"
		second    = `s.registerTool("u", { inputSchema: { ...Args.shape } }, run);`
		config    = "const config = { title: \"T\" };\ns.registerTool(\"t\", config, run);\ns.registerTool(\"u\", config, run);"
		twice     = `s.registerTool("t", { inputSchema: { from: Args, to: Args } }, run);`
	)
	a := describe("t", "a", "A.")
	runFixCases(t, []fixCase{
		{"the same words", edited + first + second, all(a, describe("u", "a", "A."))},
		{"different words", untouched + first + second, all(a, describe("u", "a", "Other."))},
		{"words for one tool", untouched + first + second, all(a)},
		{"a tool whose name is unknown", untouched + first + `names.map((n) => s.registerTool(n, { inputSchema: wrap(Args) }, run));`, all(a)},
		{"a positional tool", untouched + first + `s.tool("u", Args.shape, run);`, all(a)},
		{"a tool object", untouched + first + `const u = { name: "u", inputSchema: toJson(Args) };`, all(a)},
		{"other uses do not count", edited + first + `s.registerTool("u", { inputSchema: { b: Args.shape.b }, outputSchema: Args }, (x) => Args.parse(x));`,
			all(a)},
		{"words for one of two parameters", untouched + twice, all(describe("t", "from/properties/a", "A."), param("t", "to/properties/a"))},
		{"different words for two parameters", untouched + twice, all(describe("t", "from/properties/a", "A."), describe("t", "to/properties/a", "B."))},
		{"hints for one user of a config", config, all(annotate("t", `{"readOnlyHint":true}`))},
		{"more hints for one user of a config", config, all(annotate("t",
			`{"readOnlyHint":true}`), annotate("u", `{"readOnlyHint":true,"openWorldHint":true}`))},
	})
}

func TestSchemaSharedWithAnotherServer(t *testing.T) {
	const server = "import { args } from \"../args.js\";\ns.registerTool(NAME, { inputSchema: args }, run);"
	files := tree{
		"args.ts":  zodImport + "export const args = { a: z.string() };",
		"one/a.ts": strings.Replace(server, "NAME", `"t"`, 1),
	}
	splices := func() []Splice {
		return mustLocate(t, Request{Root: files.write(t), Dir: "one", Findings: all(describe("t", "a", "A."))}).Splices
	}
	if got := splices(); len(got) != 1 || got[0].File != "args.ts" {
		t.Errorf("with one user, got %v, want a splice in args.ts", got)
	}
	files["two/a.ts"] = strings.Replace(server, "NAME", `"u"`, 1)
	if got := splices(); len(got) != 0 {
		t.Errorf("with two users, got %v, want none", got)
	}
}

func TestZodThroughALocalModule(t *testing.T) {
	for module, want := range map[string]int{
		`export const z = bundled();`:   1,
		`export * as z from "zod";`:     1,
		`export { z } from "zod/mini";`: 0,
	} {
		root := tree{"zod.js": module, "a.js": strings.Replace(oneTool, `"zod"`, `"./zod.js"`, 1)}.write(t)
		if got := mustLocate(t, Request{Root: root, Dir: ".", Findings: all(describe("t", "a", "A."))}).Splices; len(got) != want {
			t.Errorf("%s: got %d splices, want %d", module, len(got), want)
		}
	}
}

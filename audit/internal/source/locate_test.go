package source

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

type placement struct {
	finding audit.Finding
	want    string
}

type locateCase struct {
	name    string
	files   tree
	dir     string
	anchors []string
	want    []placement
}

func runLocateCases(t *testing.T, cases []locateCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			request := Request{Root: c.files.write(t), Dir: cmp.Or(c.dir, "."), Anchors: c.anchors}
			for _, p := range c.want {
				request.Findings = append(request.Findings, p.finding)
			}
			for i, location := range mustLocate(t, request).locations() {
				if p, got := c.want[i], show(t, request.Root, location); got != p.want {
					t.Errorf("%s %s%s: got %s, want %s", p.finding.Kind, p.finding.Name, p.finding.Pointer, got, p.want)
				}
			}
		})
	}
}

func TestLocatePointers(t *testing.T) {
	runLocateCases(t, []locateCase{{
		name: "keys of a tool",
		files: tree{"a.ts": zodImport + `server.registerTool(
  "count",
  {
    description: "Count jars.",
    inputSchema: { /* 🫙 */ shelf: z.string(), "a/b": z.string() },
    annotations: {
      readOnlyHint: true,
    },
  }, run);
server.registerTool("bare", {}, run);`},
		want: []placement{
			{tool("count", ""), `item a.ts:3 "count"`},
			{tool("count", "/name"), `exact a.ts:3 "count"`},
			{tool("count", "/title"), `item a.ts:3 "count"`},
			{tool("count", "/description"), "exact a.ts:5 description"},
			{tool("count", "/inputSchema/type"), "exact a.ts:6 inputSchema"},
			{param("count", "shelf"), "exact a.ts:6 shelf"},
			{param("count", "shelf/anyOf"), "exact a.ts:6 shelf"},
			{param("count", "a~1b"), `exact a.ts:6 "a/b"`},
			{param("count", "unknown"), "item a.ts:6 inputSchema"},
			{tool("count", "/annotations/destructiveHint"), "exact a.ts:7 annotations"},
			{tool("count", "/annotations/readOnlyHint"), "exact a.ts:8 readOnlyHint"},
			{tool("bare", "/annotations"), `item a.ts:11 "bare"`},
			{tool("missing", "/annotations"), "file a.ts:1"},
		},
	}, {
		name: "nested schemas",
		files: tree{"a.ts": zodImport + `const Jar = z.object({ label: z.string() });
server.registerTool("t", { inputSchema: z.preprocess(f, z.object({
  jars: z.array(Jar).min(1).optional(),
  spare: Jar.array().nullable(),
  byName: z.record(z.string(), Jar),
  either: z.union([Jar, z.object({ label: z.number() })]),
  opaque: build(),
  properties: z.object({ items: z.string() }),
}).strict()) }, run);`},
		want: []placement{
			{param("t", "jars/items"), "exact a.ts:4 jars"},
			{param("t", "jars/items/properties/label"), "exact a.ts:2 label"},
			{param("t", "spare/anyOf/0/items/properties/label"), "exact a.ts:2 label"},
			{param("t", "byName/additionalProperties/properties/label"), "exact a.ts:2 label"},
			{param("t", "either/anyOf/1/properties/label"), "exact a.ts:7 label"},
			{param("t", "opaque/properties/label"), "item a.ts:8 opaque"},
			{param("t", "properties/properties/items"), "exact a.ts:9 items"},
		},
	}, {
		name: "a name that is registered twice",
		files: tree{"a.js": zodImport + `s.registerTool("t", { inputSchema: { a: z.string() } }, run);
s.registerTool("t", { inputSchema: { a: z.number() } }, run);`},
		want: []placement{
			{audit.Finding{Kind: audit.KindTool, Name: "t", Pointer: "/name", Target: audit.TargetLastDeclaration}, `exact a.js:3 "t"`},
			{param("t", "a"), "item a.js:2 a"},
		},
	}, {
		name:  "a name that Python registers twice",
		files: tree{"a.py": "@app.tool\ndef t(a: str): ...\n@app.tool\ndef t(a: int): ...\n"},
		want: []placement{
			{audit.Finding{Kind: audit.KindTool, Name: "t", Pointer: "/name", Target: audit.TargetLastDeclaration}, "exact a.py:4 t"},
			{tool("t", "/name"), "item a.py:2 t"},
		},
	}, {
		name: "server, prompts and resources",
		files: tree{"a.mjs": `import { Server as Low } from "@modelcontextprotocol/sdk/server/index.js";
import { Server } from "socket.io";
const sockets = new Server();
const s = new Low({ name: "pantry" });
const base = "pantry://jars";
s.registerPrompt("plan", { argsSchema: { day: text } }, run);
s.registerResource("plan", base, {}, run);
s.registerResource("jar", new ResourceTemplate(` + "`${base}/{id}`" + `, {}), {}, run);`},
		want: []placement{
			{audit.Finding{Kind: audit.KindServer, Pointer: "/serverInfo/name"}, "item a.mjs:4 Low"},
			{audit.Finding{Kind: audit.KindPrompt, Name: "plan", Pointer: "/description"}, `item a.mjs:6 "plan"`},
			{audit.Finding{Kind: audit.KindPrompt, Name: "plan", Pointer: "/arguments/day"}, "exact a.mjs:6 day"},
			{audit.Finding{Kind: audit.KindResource, Name: "pantry://jars"}, "item a.mjs:7 base"},
			{audit.Finding{Kind: audit.KindTemplate, Name: "pantry://jars/{id}"}, "item a.mjs:8 `${base}/{id}`"},
			{tool("", "/name"), "file a.mjs:1"},
		},
	}, {
		name:  "a byte order mark, JSX and a syntax error elsewhere",
		files: tree{"a.tsx": "\ufeffs.registerTool('t', { title: 'T' }, () => <b>x</b>);\nconst = ;\n"},
		want:  []placement{{tool("t", "/title"), "exact a.tsx:1 title"}},
	}})
}

func TestLocateFollowsDeclarations(t *testing.T) {
	runLocateCases(t, []locateCase{{
		name: "constants and composition",
		files: tree{"a.ts": zodImport + `const id = z.string();
const Base = z.object({ a: z.string(), b: z.string(), c: z.string() });
const More = Base.extend({ b: z.number() }).strict();
const paging = { limit: z.number() } as const;
const config = ({
  inputSchema: { c: z.boolean(), ...More.omit({ c: true }).shape, ...paging, id, ...(on && { x: id }) },
}) satisfies Config;
enum Names { Count = "count" }
s.registerTool(Names.Count, config, run);`},
		want: []placement{
			{tool("count", "/annotations"), "item a.ts:10 Names.Count"},
			{param("count", "a"), "exact a.ts:3 a"},
			{param("count", "b"), "exact a.ts:4 b"},
			{param("count", "c"), "exact a.ts:7 c"},
			{param("count", "limit"), "exact a.ts:5 limit"},
			{param("count", "id"), "exact a.ts:7 id"},
		},
	}, {
		name: "imports",
		files: tree{
			"app/main.ts": `import { NAME as name, Args } from "../shared/index.js";
import * as all from "../shared";
import fallback from "../shared/args.js";
s.registerTool(name, { inputSchema: { ...Args.shape, ...all.extra, ...fallback } }, run);`,
			"shared/index.ts": "export * from './index.js';\nexport * from './args.js';\nexport { COUNT as NAME } from './names';",
			"shared/names.ts": `const COUNT = "count"; export { COUNT };`,
			"shared/zod.ts":   `export { z } from "zod";`,
			"shared/args.js":  `export const Args = z.object({ a: z.string() });`,
			"shared/args.ts": `import { z } from "./zod.js";
export const Args = z.object({ a: z.string() });
export const extra = { b: z.string() };
export default { c: z.string() };`,
		},
		dir: "app",
		want: []placement{
			{tool("count", "/annotations"), "item app/main.ts:4 name"},
			{param("count", "a"), "exact shared/args.ts:2 a"},
			{param("count", "b"), "exact shared/args.ts:3 b"},
			{param("count", "c"), "exact shared/args.ts:4 c"},
		},
	}, {
		name: "CommonJS",
		files: tree{
			"main.cjs": `const one = require("./one");
const { two } = require("./two.js");
s.registerTool("t", { inputSchema: { ...one.Args.shape, ...two } }, run);`,
			"one.js": "const zod_1 = require('zod');\nexports.Args = void 0;\nexports.Args = zod_1.z.object({ a: zod_1.z.string() });",
			"two.js": "const { z } = require('zod');\nconst two = { b: z.string() };\nmodule.exports = { two };",
		},
		want: []placement{{param("t", "a"), "exact one.js:3 a"}, {param("t", "b"), "exact two.js:2 b"}},
	}, {
		name: "scopes",
		files: tree{"a.ts": zodImport + `const inputSchema = { a: z.string() };
function inner() {
  const inputSchema = { a: z.number() };
  s.registerTool("inner", { inputSchema }, run);
}
const f = ({ inputSchema }: Options) => s.registerTool("parameter", { inputSchema }, run);
for (const inputSchema of all) s.registerTool("loop", { inputSchema }, run);
s.registerTool("outer", { inputSchema }, run);`},
		want: []placement{
			{param("inner", "a"), "exact a.ts:4 a"},
			{param("parameter", "a"), "item a.ts:7 inputSchema"},
			{param("loop", "a"), "item a.ts:8 inputSchema"},
			{param("outer", "a"), "exact a.ts:2 a"},
		},
	}, {
		name: "what cannot be known is not exact",
		files: tree{"a.js": zodImport + `const changed = { a: z.string() };
changed.a = z.number();
const x = { ...y }, y = { ...x }, p = q, q = p;
s.registerTool("changed", { inputSchema: changed }, run);
s.registerTool("overridden", { inputSchema: { a: z.string(), ...more() } }, run);
s.registerTool("cycle", { inputSchema: x, annotations: p }, run);
s.registerTool("json", { inputSchema: { type: "object", properties: { type: {} } } }, run);`},
		want: []placement{
			{param("changed", "a"), "item a.js:3 a"},
			{param("overridden", "a"), "item a.js:6 a"},
			{param("cycle", "a"), "item a.js:7 inputSchema"},
			{tool("cycle", "/annotations/readOnlyHint"), "item a.js:7 annotations"},
			{param("json", "type"), "exact a.js:8 type"},
		},
	}})
}

func TestLocateChoosesAmongFiles(t *testing.T) {
	const declares = `s.registerTool("t", { title: "T" }, run);`
	title := func(want string) []placement { return []placement{{tool("t", "/title"), want}} }
	runLocateCases(t, []locateCase{{
		name: "sources beat build output and decoys",
		files: tree{
			"src/a.js": declares, "dist/a.js": declares, "src/a.test.js": declares, "examples/a.js": declares,
			"node_modules/p/a.js": declares, "cli.js": `import "./dist/a.js";`,
		},
		want: title("exact src/a.js:1 title"),
	}, {
		name:  "TypeScript beats JavaScript in any folder",
		files: tree{"lib/a.js": declares, "src/a.ts": declares},
		want:  title("exact src/a.ts:1 title"),
	}, {
		name:  "build output alone",
		files: tree{"dist/index.js": declares, "scripts/try.js": `call("t");`},
		want:  title("exact dist/index.js:1 title"),
	}, {
		name:  "a source in an unknown idiom beats its build output",
		files: tree{"dist/index.js": declares, "src/a.ts": `define({ name: "t" });`},
		want:  title(`item src/a.ts:1 "t"`),
	}, {
		name:    "an anchor breaks a tie",
		files:   tree{"dist/cjs/a.js": declares, "dist/esm/a.js": declares},
		anchors: []string{"dist/esm/a.js"},
		want:    title("exact dist/esm/a.js:1 title"),
	}, {
		name:  "a server inside examples",
		files: tree{"examples/one/a.js": declares, "src/a.js": declares},
		dir:   "examples/one",
		want:  title("exact examples/one/a.js:1 title"),
	}, {
		name:  "an imported file is no decoy",
		files: tree{"a.ts": `import "./docs/search.js";`, "docs/search.ts": declares},
		want:  title("exact docs/search.ts:1 title"),
	}, {
		name:  "a package that is not imported by path",
		files: tree{"app/a.ts": `import "@acme/tools";`, "tools/a.ts": declares},
		dir:   "app",
		want:  title(`item tools/a.ts:1 "t"`),
	}, {
		name:    "the first anchor that is a file",
		files:   tree{"a.ts": "", "src/b.ts": "", "package.json": "{}"},
		anchors: []string{"dist/index.js", "src", "../package.json", "./package.json"},
		want:    title("file package.json:1"),
	}, {
		name:  "any file at all",
		files: tree{"node_modules/p/LICENSE": ""},
		dir:   "gone",
		want:  title("file node_modules/p/LICENSE:1"),
	}})
}

func TestLocateInOtherIdioms(t *testing.T) {
	runLocateCases(t, []locateCase{{
		name: "JavaScript",
		files: tree{"a.js": `// Call "count" first.
server.tool(
  "count", "Counts.", shape, run);
const tools = [{ name: "label" }];
switch (name) { case "label": case "dispatched": log("count", "twice", "twice"); }`},
		want: []placement{
			{param("count", "shelf"), "item a.js:3 shape"},
			{tool("label", "/name"), `item a.js:4 "label"`},
			{tool("dispatched", ""), "file a.js:1"},
			{tool("twice", ""), "file a.js:1"},
		},
	}, {
		name: "Python and Go",
		files: tree{
			"main.go":        "package main\nvar t = mcp.NewTool(\"label\")",
			"main_test.go":   "package main\nvar u = mcp.NewTool(\"label\")",
			"server.py":      "def get(url): pass\n\n@app.tool()\n@logged\nasync def get(key): pass\n",
			"test_server.py": "@app.tool()\ndef get(key): pass\n",
		},
		want: []placement{{tool("label", ""), `item main.go:2 "label"`}, {param("get", "key"), "exact server.py:5 key"}},
	}})
}

func TestAPromptsArgumentIsFoundByItsIndex(t *testing.T) {
	catalog := &audit.Catalog{Prompts: []json.RawMessage{[]byte(`{"name":"plan","arguments":[{"name":"day"},{"name":"0"}]}`)}}
	for name, code := range map[string]string{
		"a.ts": "s.registerPrompt('plan', { argsSchema: {\n'0': {},\nday: {\ndescription: 'D.' } } }, run);",
		"a.py": "Prompt(name='plan', arguments=[\nPromptArgument(name='0'),\nPromptArgument(name='day',\ndescription='D.')])",
		"a.go": "package a; import `github.com/mark3labs/mcp-go/mcp`; var _ = mcp.NewPrompt(`plan`,\n" +
			"mcp.WithArgument(`0`),\nmcp.WithArgument(`day`,\nmcp.ArgumentDescription(`D.`)))",
	} {
		root := tree{name: code}.write(t)
		for pointer, want := range map[string]int{"/arguments/0": 3, "/arguments/0/description": 3, "/arguments/1": 2} {
			finding := audit.Finding{Kind: audit.KindPrompt, Name: "plan", Pointer: pointer}
			if got := mustLocate(t, Request{Root: root, Dir: ".", Findings: all(finding), Catalog: catalog.Mask()}).Places[0].Location; got.Line != want {
				t.Errorf("%s: got %s, want line %d", pointer, show(t, root, got), want)
			}
		}
	}
}

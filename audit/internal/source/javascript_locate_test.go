package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

// In a fixture, ⟦tool⟧ stands on the line of a tool and ⟦tool.a.b⟧ on that of a parameter, which
// must be exact unless the mark ends in "?". The catalog lists what is marked, and describes each
// tool as "About NAME here.".
var jsMark = regexp.MustCompile(`⟦([^⟧?]+)(\??)⟧`)

type jsSchema struct {
	Properties map[string]*jsSchema `json:"properties"`
}

func (s *jsSchema) declare(path []string) {
	for _, name := range path {
		if s.Properties == nil {
			s.Properties = map[string]*jsSchema{}
		}
		s.Properties[name] = cmp.Or(s.Properties[name], &jsSchema{})
		s = s.Properties[name]
	}
}

func checkJSMarks(t *testing.T, marked tree) {
	t.Helper()
	var (
		files   = tree{}
		tools   = jsSchema{}
		request = Request{Dir: "."}
		catalog audit.Catalog
		want    []audit.Location
	)
	for _, name := range slices.Sorted(maps.Keys(marked)) {
		files[name] = jsMark.ReplaceAllString(marked[name], "")
		for i, line := range strings.Split(marked[name], "\n") {
			for _, mark := range jsMark.FindAllStringSubmatch(line, -1) {
				path := strings.Split(mark[1], ".")
				tools.declare(path)
				finding, precision := tool(path[0], ""), audit.PrecisionItem
				if len(path) > 1 {
					finding = param(path[0], strings.Join(path[1:], "/properties/"))
				}
				if len(path) > 1 && mark[2] == "" {
					precision = audit.PrecisionExact
				}
				request.Findings = append(request.Findings, finding)
				want = append(want, audit.Location{File: name, Line: i + 1, Precision: precision})
			}
		}
	}
	for name, schema := range tools.Properties {
		input, err := json.Marshal(schema)
		must(t, err)
		catalog.Tools = append(catalog.Tools, fmt.Appendf(nil, `{"name":%q,"description":"About %[1]s here.","inputSchema":%s}`, name, input))
	}
	request.Root, request.Catalog = files.write(t), catalog.Mask()
	for i, got := range mustLocate(t, request).locations() {
		if f, w := request.Findings[i], want[i]; got.File != w.File || got.Line != w.Line || got.Precision != w.Precision {
			t.Errorf("%s%s: got %s, want %s %s:%d", f.Name, f.Pointer, show(t, request.Root, got), w.Precision, w.File, w.Line)
		}
	}
}

func TestJavaScriptIdioms(t *testing.T) {
	for name, files := range map[string]tree{
		"positional": {"a.ts": zodImport + `const text = (what: string) => z.string().describe(what);
const paging = (most = 10) => ({
  ⟦two.limit⟧limit: z.number().max(most),
});
⟦one⟧server.tool("one", { ⟦one.a⟧a: text("A.") }, run);
server.tool(
  ⟦two⟧"two", translate("two"),
  { ⟦two.title⟧title: z.string(), ...paging() },
  { readOnlyHint: true }, run);
⟦three⟧server.tool("three", run);
const shape: Shape = { ⟦four.a⟧a: z.string() };
if (cloud) ⟦four.region⟧shape.region = z.string();
⟦four⟧this.server.tool("four", ["About", "four here."].join(" "), shape, run);`},

		"low-level": {"src/a.ts": zodImport + `import { zodToJsonSchema } from "zod-to-json-schema";
import * as schemas from "./schemas.js";
import { toInput, walk } from "./convert.js";
const help = [{ name: "literal", description: "Short help." }];
const common = { ⟦literal.owner⟧owner: { type: "string" } };
server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: [
  ⟦literal⟧{ name: "literal", inputSchema: { type: "object" as const, properties: {
    ...common,
    ⟦literal.type⟧type: { type: "object", properties: {
      ⟦literal.type.properties⟧properties: { type: "string" } } } } } },
  ⟦three⟧{ name: "three", inputSchema: zodToJsonSchema(schemas.Three) as ToolInput },
  ⟦four⟧{ name: "four", inputSchema: z.toJSONSchema(schemas.Four, { io: "input" }) },
  ⟦own⟧{ name: "own", inputSchema: toInput(schemas.Own) },
  ⟦walked⟧{ name: "walked", inputSchema: walk(schemas.Walked) },
  ⟦spread⟧{ name: "spread", inputSchema: { ...zodToJsonSchema(schemas.Spread), type: "object" } },
] }));
switch (name) { case "literal": return client.callTool("three", { a: 1 }); }`,
			"src/schemas.ts": zodImport + `export const Three = z.object({ ⟦three.a⟧a: z.string() }).refine(ok);
export const Four = z.object({ ⟦four.a⟧a: z.string() });
export const Own = z.object({ ⟦own.a⟧a: z.string() });
export const Walked = z.object({ ⟦walked.a⟧a: z.string() });
export const Spread = z.object({ ⟦spread.a⟧a: z.string() });`,
			"src/convert.ts": `import convert from "zod-to-json-schema";
export function toInput(schema) { const { $schema, ...rest } = convert(schema); return rest; }
export function walk(schema) {
  const properties = {};
  for (const [key, value] of Object.entries(schema.shape)) properties[key] = walk(value);
  return { type: "object", properties };
}`},

		"a file for each tool, and a loop": {
			"src/index.ts": zodImport + `import * as tools from "./tools/index.js";
for (const tool of Object.values(tools)) {
  server.registerTool(` + "`shop_${tool.name}`" + `, { inputSchema: { ...tool.schema.shape,
    ⟦shop_buy.token⟧⟦shop_sell.token⟧token: z.string() } }, tool.run);
}`,
			"src/tools/index.ts": "export * from './buy.js';\nexport { default as sell } from './sell.js';",
			"src/tools/buy.ts":   zodImport + "export const buy = {\n⟦shop_buy⟧name: 'buy',\nschema: z.object({ ⟦shop_buy.item⟧item: z.string() }) };",
			"src/tools/sell.ts": zodImport + "export default defineTool({\n⟦shop_sell⟧name: 'sell',\n" +
				"schema: z.object({ ⟦shop_sell.item⟧item: z.string() }) });",
		},

		"a module for each tool": {
			"tools/one.ts": zodImport + `export const name = ⟦one⟧"one";
export const description = "About one here.";
export const parameters = z.object({ ⟦one.a⟧a: z.string() });`,
			"tools/two.ts": zodImport + `export const schema = { ⟦two.a?⟧a: z.string() };
export const metadata = { ⟦two⟧name: "two", description: "About two here." };`,
		},

		"wrappers and factories": {"a.ts": zodImport + `import { search, define } from "./wrap.js";
⟦by_tag⟧search(server, "by_tag");
⟦by_day⟧search(server, "by_day", { ⟦by_day.day⟧day: z.string() });
export const lazy = define(() => ({ ⟦lazy⟧name: "lazy", schema: () => z.object({ ⟦lazy.a⟧a: z.string() }) }));
define({ capability: "core", schema: { ⟦nested⟧name: "nested", inputSchema: z.object({ ⟦nested.a⟧a: z.string() }) }, handle });
⟦foreign⟧framework.add("foreign", "About foreign here.", { ⟦foreign.a⟧a: z.string() }, run);
⟦chain⟧tool("chain").describe("About chain here.")
  .input(z.object({ ⟦chain.a⟧a: z.string() }));
function crud(entity) {
  ⟦user_get⟧⟦team_get⟧server.tool(` + "`${entity}_get`" + `, {
    ⟦user_get.id⟧⟦team_get.id⟧id: z.string() }, run);
}
["user", "team"].forEach(crud);`,
			"wrap.ts": zodImport + `export const define = (tool) => tool;
export function search(server, name, more = {}) {
  server.tool(name, "Searches.", { ⟦by_tag.query⟧⟦by_day.query⟧query: z.string(), ...more }, run);
}`},

		"classes": {"base.ts": zodImport + `export abstract class Base {
  abstract name: string;
  protected argsShape = { ⟦inherits.db⟧db: z.string() };
  register(server) { server.tool(this.name, this.description, this.argsShape, this.run); }
}
export class Given {
  constructor(readonly name: string, private shape) {}
  register(server) { server.tool(this.name, this.shape, this.run); }
}`,
			"tools.ts": zodImport + `import { Base, Given } from "./base.js";
export class Fields extends Base {
  ⟦fields⟧public name = "fields";
  protected argsShape = { ⟦fields.a⟧a: z.string() };
}
export class Inherits extends Base { ⟦inherits⟧name = "inherits"; }
export class Getters {
  static readonly NAME = "getters";
  ⟦getters⟧get name() { return Getters.NAME; }
  getInputSchema() { return { type: "object", properties: { ⟦getters.a⟧a: { type: "string" } } }; }
}
export class Passes extends Given {
  ⟦passes⟧constructor() { super("passes",
    { ⟦passes.a⟧a: z.string() }); }
}
export class Decorated {
  ⟦decorated⟧@Tool({ name: "decorated", parameters: z.object({ ⟦decorated.a⟧a: z.string() }) })
  run() {}
  @Tool({ description: "About by_method here.", parameters: z.object({ ⟦by_method.a⟧a: z.string() }) })
  ⟦by_method⟧byMethod() {}
}`,
			"old.js": zodImport + `class Assigns { constructor() {
  ⟦assigns⟧this.name = "assigns";
  this.inputSchema = { type: "object", properties: { ⟦assigns.a⟧a: { type: "string" } } };
} }`},

		"maps": {"a.ts": zodImport + `const Names = { Two: "two" } as const;
const tools = {
  ⟦one⟧one: { description: "About one here.", schema: z.object({ ⟦one.a⟧a: z.string() }) },
};
const schemas = {
  ⟦three⟧three: z.object({ ⟦three.a⟧a: z.string() }),
};
Object.entries(schemas).forEach(([name, schema]) => server.registerTool(name, { inputSchema: schema }, run));
const list = [⟦four⟧{ name: "four", description: "About four here.", parameters: [
  { ⟦four.a⟧name: "a", type: "string" }] }];`},

		"prefixes that cannot be followed": {"a.ts": zodImport +
			"⟦acme_list⟧server.tool(`${config.prefix}_list`, { ⟦acme_list.a⟧a: z.string() }, run);" + `
⟦acme_read_all⟧mount({ name: "readAll", description: "About acme_read_all here.", schema: { ⟦acme_read_all.a⟧a: z.string() } });
⟦renamed⟧server.tool(nameFor(7), "About renamed here.", { ⟦renamed.b⟧b: z.string() }, run);`},

		"other builders": {"a.ts": `import { Type } from "@sinclair/typebox";
import * as v from "valibot";
import { toJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
const Base = Type.Object({ ⟦box.a⟧a: Type.String(), gone: Type.String() });
app.addTool({ ⟦box⟧name: "box", inputSchema: Type.Intersect([Type.Omit(Base, ["gone"]), Type.Object({
  ⟦box.b⟧b: Type.Optional(Type.Object({
    ⟦box.b.c⟧c: Type.String() })) })]) });
app.addTool({ ⟦vali⟧name: "vali", inputSchema: toJsonSchema(v.pipe(v.object({ ⟦vali.a⟧a: v.string() }), v.check(ok))) });
app.addTool({ ⟦ark⟧name: "ark", parameters: type({ ⟦ark.a⟧a: "string",
  ⟦ark.b⟧"b?": "number" }) });`},

		"aliases and workspaces": {
			"tsconfig.base.json": "{ // shared\n\"compilerOptions\": { \"baseUrl\": \".\", \"paths\": { \"@/*\": [\"app/src/*\"], }, } }",
			"app/tsconfig.json":  `{ "extends": "../tsconfig.base" }`,
			"app/package.json":   `{ "name": "app", "imports": { "#own/*": "./dist/own/*.js" } }`,
			"packages/core/package.json": `{ "name": "@acme/core", "exports": { ".": { "import": "./dist/index.js" },` +
				` "./more": "./dist/extra/more.js" } }`,
			"packages/core/dist/index.js":     zodImport + "export const c = { c: z.string() };",
			"packages/core/src/index.ts":      zodImport + "export const c = { ⟦t.c⟧c: z.string() };",
			"packages/core/src/extra/more.ts": zodImport + "export const d = { ⟦t.d⟧d: z.string() };",
			"app/src/a.ts":                    zodImport + "export const a = { ⟦t.a⟧a: z.string() };",
			"app/src/own/b.ts":                zodImport + "export const b = { ⟦t.b⟧b: z.string() };",
			"app/src/main.ts": `import { a } from "@/a.js"; import { b } from "#own/b"; import { c } from "@acme/core"; import { d } from "@acme/core/more";
⟦t⟧server.tool("t", { ...a, ...b, ...c, ...d }, run);`,
		},

		"compiled CommonJS": {
			"dist/index.js": `const tools_1 = require("./tools");
const zod_to_json_schema_1 = require("zod-to-json-schema");
const tools = [{ ⟦t⟧name: "t", inputSchema: (0, zod_to_json_schema_1.zodToJsonSchema)(tools_1.Args) }];`,
			"dist/tools/index.js": `__exportStar(require("./args"), exports);`,
			"dist/tools/args.js": "const zod_1 = __importDefault(require('zod'));\n" +
				"exports.Args = zod_1.default.object({ ⟦t.a⟧a: zod_1.default.string() });",
		},

		"rivals": {
			"one/a.ts": zodImport + `server.tool("search", "Finds jars.", { query: z.string(), shelf: z.string() }, run);
server.tool("same", "Another text.", { a: z.string() }, run);
⟦modes⟧server.tool("modes", { ⟦modes.a?⟧a: z.string() }, run);
server.tool("modes", { a: z.number() }, run);`,
			"two/a.ts": zodImport + `⟦search⟧server.tool("search", "Changed since.", { ⟦search.query⟧query: z.string() }, run);
⟦same⟧server.tool("same", "About same here.", { ⟦same.a⟧a: z.string() }, run);
const LOGGED = "logged";
⟦logged⟧server.tool(LOGGED, fetched, () => record({ tool: LOGGED, args: { ⟦logged.a?⟧a } }));
⟦branch⟧server.tool("branch", cloud ? { ⟦branch.a?⟧a: z.string() } :
  { a: z.number() }, run);`,
		},

		"registries": {
			"registry.ts": `export class Registry {
  tools = new Map();
  add(tool) { this.tools.set(tool.name, tool); }
  list() { return [...this.tools.values()].map((t) => ({ name: t.name, description: t.description, inputSchema: convert(t.schema) })); }
}
export function registerAll(server, tools) {
  for (const { name, config, handler } of tools) server.registerTool(name, config, handler);
}
export const guarded = (server) => ({ tool: (...args) => server.tool(...args) });`,
			"names.ts": `export enum Names { Far = "far" }`,
			"tools/all.ts": zodImport + `import { Names } from "../names.js";
import { registerAll } from "../registry.js";
registry.add({ ⟦added⟧name: "added", description: t("added"), schema: z.object({ ⟦added.a⟧a: z.string() }), handler });
registry.add({ ⟦far⟧name: Names.Far, description: t("far"), schema: z.object({ ⟦far.a⟧a: z.string() }), handler });
const group = (api) => [{ ⟦grouped⟧name: "grouped", config: { inputSchema: { ⟦grouped.a⟧a: z.string() } }, handler }];
registerAll(server, [...group(api)].filter(enabled));
registry.add({ ⟦bare⟧name: "bare", description: t("bare"), handler });
registry.add({ ⟦deep⟧name: "deep", config: { description: "About deep here.", inputSchema: { ⟦deep.a⟧a: z.string() } } });
⟦fallback⟧server.tool(options.name ?? "fallback", { ⟦fallback.a⟧a: z.string() }, run);
⟦either⟧server.tool(legacy ? "either" : "or", { ⟦either.a⟧a: z.string() }, run);
⟦tuple⟧registry.addAll([["tuple", "About tuple here.",
  { ⟦tuple.a⟧a: z.string() }, run]]);`,
		},

		"schemas that a project builds": {"a.ts": zodImport + `const object = (properties, required = []) => ({ type: "object", properties, required });
const text = (description) => ({ type: "string", description });
function convert(s) { if (s.shape) return fromShape(s); return convert(s.unwrap()); }
const withPaging = (schema) => schema.extend({ ⟦paged.page⟧page: z.number() });
function build(cloud) {
  const base = z.object({ ⟦built.a⟧a: z.string() });
  if (cloud) return base.extend({ ⟦built.region⟧region: z.string() });
  return base;
}
const tools = [
  ⟦helper⟧{ name: "helper", inputSchema: object({ ⟦helper.a⟧a: text("A."),
    ⟦helper.b⟧b: object({
      ⟦helper.b.c⟧c: text("C.") }) }) },
  ⟦recursive⟧{ name: "recursive", inputSchema: convert(z.object({ ⟦recursive.a⟧a: z.string() })) },
  ⟦paged⟧{ name: "paged", inputSchema: z.toJSONSchema(withPaging(z.object({ ⟦paged.a⟧a: z.string() }))) },
  ⟦built⟧{ name: "built", inputSchema: z.toJSONSchema(build(cloud)) },
  ⟦union⟧{ name: "union", inputSchema: flatten(z.discriminatedUnion("kind", [z.object({ ⟦union.a⟧a: z.string() }),
    z.object({ ⟦union.b⟧b: z.string() })])) },
];`},

		"a schema that is handed in": {
			"tools.ts": `export function addTools(server, common) { ⟦t⟧server.tool("t", { ...common }, run); }`,
			"main.ts": zodImport + `import { addTools } from "./tools.js";
addTools(server, { ⟦t.a⟧a: z.string() });
⟦twice⟧registry.set("twice", { name: "twice", schema: z.object({ ⟦twice.a⟧a: z.string() }) });
⟦own⟧inherited.registerTool("own", { ⟦own.a⟧a: z.string() }, run);
const Body = z.object({ body: z.object({ ⟦part.a⟧a: z.string() }) });
const TOOLS = { ⟦part⟧part: { about: "", shape: Body.shape.body.shape } };
for (const name in TOOLS) server.tool(name, TOOLS[name].about, TOOLS[name].shape, run);`,
		},

		"imported JSON": {
			"a.js": `import tools from "./tools.json" with { type: "json" };`,
			"tools.json": `{ "tools": [
  { ⟦t⟧"name": "t", "inputSchema": { "type": "object", "properties": {
    ⟦t.a⟧"a": { "type": "string" } } } }] }`,
		},

		"parameters that are named like keys": {"a.js": `export default (server, z) => {
  ⟦one⟧server.tool("one", { ⟦one.schema⟧schema: z.string(), ⟦one.annotations⟧annotations: z.record(z.string()) }, run);
  ⟦two⟧add("two", "About two here.", { ⟦two.name⟧name: z.string(), ⟦two.description⟧description: z.string() }, run);
};
const three = { name: "Third Tool",
  ⟦three⟧method: "three", parameters: z.object({ ⟦three.a⟧a: z.string() }) };`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkJSMarks(t, files)
		})
	}
}

func TestJavaScriptCyclesEnd(t *testing.T) {
	checkJSMarks(t, tree{
		"tsconfig.json": `{ "extends": "./tsconfig.json", "compilerOptions": { "paths": { "*": ["../../*"] } } }`,
		"a.ts": zodImport + `import * as self from "./a.js"; export * from "./a.js";
class A extends B { name = this.name; } class B extends A { get schema() { return this.schema; } }
const list = [...list, ...list], grow = (n) => grow(n + n) + grow(n), Lazy = z.lazy(() => Lazy);
function again(name) { server.tool(name + "a", Lazy, run); again(name + "b"); }
for (const item of list.map(grow)) again(item);
server.tool(self.missing, { ...self }, run);
⟦t⟧server.tool("t", { ⟦t.a⟧a: z.array(Lazy) }, run);`,
	})
}

func TestJSConditionalSchemaAndBoundRegistration(t *testing.T) {
	checkJSMarks(t, tree{"index.ts": zodImport + `const hosted = z.object({ path: z.string(), upload: z.string() });
const local = z.object({ path: z.string() }); ⟦parse.path⟧
server.addTool({ name: "parse", description: "Parses.", parameters: process.env.CLOUD ? hosted : local }); ⟦parse⟧
const put = server.registerTool.bind(server), FIND = "find";
put(FIND, { inputSchema: { query: z.string() } }, run); ⟦find⟧⟦find.query⟧`})
}

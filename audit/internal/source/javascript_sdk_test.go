package source

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/sdktest"
)

var jsPackages = []string{
	"@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/server@2.6.0", "fastmcp@4.20.16",
	"zod@4.6.7", "zod3@npm:zod@3.25.76", "zod-to-json-schema@3.25.2",
}

const jsConnect = "\nawait server.connect(new StdioServerTransport());\n"

// jsRegistrations is the same for both major versions of the SDK.
const jsRegistrations = `
const server = new McpServer({ name: "pantry", version: "1.0.0" });
const run = async () => ({ content: [] });
const Jar = z.object({ label: z.string() });
server.registerTool("object", { inputSchema: z.object({ a: z.string().nullable(), jars: z.array(Jar) }) }, run);
server.registerTool("shape", {
  inputSchema: { a: z.number().optional() }
}, run);
const define = (tool) => server.registerTool(tool.name, { inputSchema: tool.schema, annotations: tool.annotations }, run);
define({ name: "wrapped", schema: z.object({ a: z.string() }) });
class Shelved { name = "class"; schema = z.object({ a: z.string() }); }
[new Shelved()].forEach(define);
server.registerPrompt("prompt", { argsSchema: { a: z.string() } }, () => ({ messages: [] }));
`

const jsVersion1 = `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";` + jsRegistrations + `
server.tool("positional", { a: z.string() }, run);
server.tool("bare", run);
server.prompt("positional", { a: z.string().optional() }, () => ({ messages: [] }));` + jsConnect

const jsVersion2 = `import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";` + jsRegistrations + jsConnect

const jsLowLevel = `import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListPromptsRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { zodToJsonSchema } from "zod-to-json-schema";
import { Three, literal } from "./more.mjs";
const server = new Server({ name: "pantry", version: "1.0.0" }, { capabilities: { tools: {}, prompts: {} } });
server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: [
  literal,
  { name: "three", inputSchema: zodToJsonSchema(Three) },
  { name: "four", inputSchema: z.toJSONSchema(z.object({ a: z.string() }), { io: "input" }) },
] }));
server.setRequestHandler(ListPromptsRequestSchema, async () => ({ prompts: [{ name: "prompt", arguments: [{ name: "a" }] }] }));` + jsConnect

const jsLowLevelTools = `import { z } from 'zod/v3';
export const Three = z.object({ a: z.string() });
export const literal = {
  name: 'literal',
  inputSchema: { type: 'object', properties: { a: { type: 'string' } } },
};`

const jsFastMCP = `import { FastMCP } from "fastmcp";
const server = new FastMCP({ name: "pantry", version: "1.0.0" });
server.addTool({ name: "tool", parameters: z.object({ a: z.string() }), execute: async () => "" });
server.addPrompt({ name: "prompt", arguments: [{ name: "a" }], load: async () => "" });
await server.start({ transportType: "stdio" });`

func TestJavaScriptFixesWithRealSDKs(t *testing.T) {
	words := func(name string) []audit.Finding {
		return all(describe(name, "a", "It's \"A\".\n"), annotate(name, `{"readOnlyHint":true,"openWorldHint":false}`))
	}
	everything := func(name string) []audit.Finding {
		return append(words(name), jsText(name), jsClose(name, ""))
	}
	prompt := func(name string) []audit.Finding {
		return all(jsSet(audit.KindPrompt, name, "/description", `"D."`), jsSet(audit.KindPrompt, name, "/arguments/a/description", `"A."`))
	}
	common := append(prompt("prompt"), jsSet(audit.KindServer, "", "/instructions", `"I."`))
	registered := slices.Concat(common, everything("object"), everything("shape"), words("wrapped"),
		all(describe("class", "a", "A."), describe("object", "jars/items/properties/label", "L."), jsClose("object", "/properties/jars/items")))
	version1 := slices.Concat(registered, words("positional"), prompt("positional"),
		all(jsText("positional"), jsText("bare"), annotate("bare", `{"readOnlyHint":true}`)))

	for name, c := range map[string]struct {
		files    tree
		findings []audit.Finding
	}{
		"SDK 1 with zod 3": {tree{"main.mjs": strings.Replace(zodImport, `"zod"`, `"zod3"`, 1) + jsVersion1}, version1},
		"SDK 1 with zod 4": {tree{"main.mjs": zodImport + jsVersion1}, version1},
		"SDK 2":            {tree{"main.mjs": zodImport + jsVersion2}, registered},
		"low-level": {
			tree{"main.mjs": zodImport + jsLowLevel, "more.mjs": jsLowLevelTools},
			slices.Concat(common, everything("literal"), everything("three"), everything("four")),
		},
		"fastmcp": {
			tree{"main.mjs": zodImport + jsFastMCP},
			slices.Concat(common, words("tool"), all(jsText("tool"), jsClose("tool", ""))),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := c.files.write(t)
			sdktest.LinkNodeModules(t, root, jsPackages...)
			catalog := fixAndList(t, root, func() *audit.Catalog { return list(t, root, "node", "main.mjs") }, c.findings...)
			if again := Edits(mustLocate(t, Request{Root: root, Dir: ".", Findings: c.findings, Catalog: catalog.Mask()}).Splices); len(again) > 0 {
				t.Errorf("a second run would still make %v", again)
			}
		})
	}
}

package source

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

// Each fixture declares repo_list and repo_get, on the lines that end in a comment with that name.
var ownDeclarations = map[string]tree{
	"TypeScript, a table": {"a.ts": zodImport + `const TOOLS = {
  list: "repo_list",
  get: "repo_get",
} as const;
server.registerTool(TOOLS.list, { description: "About repo_list here.", inputSchema: { a: z.string() } }, run); // repo_list
server.tool(TOOLS.get, "About repo_get here.", { a: z.string() }, run); // repo_get
`},
	"TypeScript, an enum and a list handler": {"a.ts": `enum Name {
  List = "repo_list",
  Get = "repo_get",
}
const READS = { readOnlyHint: true };
const SCHEMA = { type: "object", properties: { a: {} }, additionalProperties: true };
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [
  { name: Name.List, description: "About repo_list here.", inputSchema: SCHEMA, annotations: READS }, // repo_list
  { name: Name.Get, description: "About repo_get here.", inputSchema: SCHEMA, annotations: READS }, // repo_get
] }));
`},
	"TypeScript, constants and a helper": {"a.ts": zodImport + `const LIST = "list";
const GET = "get";
function register(name, description, shape, run) {
  server.registerTool("repo_" + name, {
    description,
    inputSchema: { ...shape },
    annotations: hints(),
  }, run);
}
const hints = () => ({ readOnlyHint: true });
register(LIST, "About repo_list here.", { a: z.string() }, run); // repo_list
register(GET, "About repo_get here.", { a: z.string() }, run); // repo_get
`},
	"TypeScript, a factory and a loop": {
		"names.ts": "export const TOOLS = {\n  list: 'repo_list',\n  get: 'repo_get',\n};\n",
		"make.ts": `export function make(spec) {
  return { name: spec.name, description: spec.text, inputSchema: spec.shape, annotations: { readOnlyHint: true } };
}
export function addAll(server, tools) {
  for (const tool of tools) server.registerTool(tool.name,
    { description: tool.description, inputSchema: tool.inputSchema, annotations: tool.annotations }, run);
}`,
		"a.ts": zodImport + `import { TOOLS } from "./names";
import { make, addAll } from "./make";
addAll(server, [
  make({ name: TOOLS.list, text: "About repo_list here.", shape: { a: z.string() } }), // repo_list
  make({ name: TOOLS.get, text: "About repo_get here.", shape: { a: z.string() } }), // repo_get
]);
`},
	"TypeScript, a table and rows": {"a.ts": zodImport + `const TOOLS = {
  list: "repo_list",
  get: "repo_get",
};
const rows = [
  { name: TOOLS.list, description: "About repo_list here.", schema: { a: z.string() } }, // repo_list
  { name: TOOLS.get, description: "About repo_get here.", schema: { a: z.string() } }, // repo_get
];
rows.forEach(({ name, description, schema }) => {
  server.registerTool(name, { description, inputSchema: schema, annotations: { readOnlyHint: true } }, run);
});
`},
	"TypeScript, computed keys": {"a.ts": zodImport + `const TOOLS = {
  list: "repo_list",
  get: "repo_get",
};
const tools = {
  [TOOLS.list]: { description: "About repo_list here.", inputSchema: { a: z.string() } }, // repo_list
  [TOOLS.get]: { description: "About repo_get here.", inputSchema: { a: z.string() } }, // repo_get
};
for (const [name, config] of Object.entries(tools)) server.registerTool(name, config, run);
`},
	"TypeScript, classes": {"a.ts": zodImport + `const TOOLS = {
  list: "repo_list",
  get: "repo_get",
};
abstract class Base {
  annotations = { readOnlyHint: true };
  register(server) { server.registerTool(this.name, { description: this.description, inputSchema: this.schema, annotations: this.annotations }, run); }
}
class List extends Base { name = TOOLS.list; description = "About repo_list here."; schema = { a: z.string() }; } // repo_list
class Get extends Base { name = TOOLS.get; description = "About repo_get here."; schema = { a: z.string() }; } // repo_get
`},
	"Python, an enum": {"a.py": `from enum import Enum
from mcp.types import Tool, ToolAnnotations
class Name(str, Enum):
    LIST = "repo_list"
    GET = "repo_get"
READS = ToolAnnotations(readOnlyHint=True)
SCHEMA = {"type": "object", "properties": {"a": {}}, "additionalProperties": True}
TOOLS = [
    Tool(name=Name.LIST, description="About repo_list here.", inputSchema=SCHEMA, annotations=READS),  # repo_list
    Tool(name=Name.GET.value, description="About repo_get here.", inputSchema=SCHEMA, annotations=READS),  # repo_get
]
`},
	"Python, a table and a helper": {"a.py": `from mcp.types import Tool, ToolAnnotations
NAMES = {
    "list": "repo_list",
    "get": "repo_get",
}
def make(name, text, properties):
    return Tool(
        name=name,
        description=text,
        inputSchema={"type": "object", "properties": properties, "additionalProperties": True},
        annotations=ToolAnnotations(readOnlyHint=True),
    )
TOOLS = [
    make(NAMES["list"], "About repo_list here.", {"a": {}}),  # repo_list
    make(NAMES["get"], "About repo_get here.", {"a": {}}),  # repo_get
]
`},
	"Python, a decorator of its own": {
		"names.py": "LIST = 'repo_list'\nGET = 'repo_get'\n",
		"a.py": `from fastmcp import FastMCP
import names
mcp = FastMCP("x")
def reading(name):
    def wrap(fn):
        return mcp.tool(name=name, annotations={"readOnlyHint": True})(fn)
    return wrap
@reading(names.LIST)  # repo_list
def first(a: str):  # repo_list
    """About repo_list here."""  # repo_list
@reading(names.GET)  # repo_get
def second(a: str):  # repo_get
    """About repo_get here."""  # repo_get
`},
	"Python, functions in a loop": {"a.py": `from fastmcp import FastMCP
mcp = FastMCP("x")
def repo_list(a: str):  # repo_list
    """About repo_list here."""  # repo_list
def repo_get(a: str):  # repo_get
    """About repo_get here."""  # repo_get
for fn in (repo_list, repo_get):
    mcp.tool(name=fn.__name__, annotations={"readOnlyHint": True})(fn)
`},
	"Python, classes": {"a.py": `LIST = "repo_list"
GET = "repo_get"
class Base:
    annotations = {"readOnlyHint": True}
class ListTool(Base):  # repo_list
    name = LIST  # repo_list
    description = "About repo_list here."  # repo_list
    input_schema = {"type": "object", "properties": {"a": {}}}  # repo_list
class GetTool(Base):  # repo_get
    name = GET  # repo_get
    description = "About repo_get here."  # repo_get
    input_schema = {"type": "object", "properties": {"a": {}}}  # repo_get
`},
	"Go, constants": {"a.go": `package main
import "github.com/mark3labs/mcp-go/mcp"
const (
	listName = "repo_list"
	getName  = "repo_get"
)
func reads() mcp.ToolOption { return mcp.WithReadOnlyHintAnnotation(true) }
func main() {
	s.AddTool(mcp.NewTool(listName, mcp.WithDescription("About repo_list here."), mcp.WithString("a"), reads()), run) // repo_list
	s.AddTool(mcp.NewTool(string(getName), mcp.WithDescription("About repo_get here."), mcp.WithString("a"), reads()), run) // repo_get
}
`},
	"Go, a table and a helper": {"a.go": `package main
import "github.com/modelcontextprotocol/go-sdk/mcp"
var names = struct{ List, Get string }{
	List: "repo_list",
	Get:  "repo_get",
}
var reads = &mcp.ToolAnnotations{ReadOnlyHint: true}
type args struct{ A string ` + "`json:\"a\"`" + ` }
func run(ctx context.Context, r *mcp.CallToolRequest, in args) (*mcp.CallToolResult, any, error) { return nil, nil, nil }
func add(s *mcp.Server, name, text string) {
	mcp.AddTool(s, &mcp.Tool{Name: name, Description: text, Annotations: reads}, run)
}
func main() {
	add(s, names.List, "About repo_list here.") // repo_list
	add(s, names.Get, "About repo_get here.") // repo_get
}
`},
	"Go, a map and a variable": {"a.go": `package main
import "github.com/mark3labs/mcp-go/mcp"
var names = map[string]string{
	"list": "repo_list",
	"get":  "repo_get",
}
var getName = names["get"]
func main() {
	s.AddTool(mcp.NewTool(names["list"], mcp.WithDescription("About repo_list here.")), run) // repo_list
	s.AddTool(mcp.NewTool(getName, mcp.WithDescription("About repo_get here.")), run) // repo_get
}
`},
	"Go, rows": {"a.go": `package main
import "github.com/modelcontextprotocol/go-sdk/mcp"
const (
	listName = "repo_list"
	getName  = "repo_get"
)
func main() {
	rows := []struct{ name, text string }{
		{listName, "About repo_list here."}, // repo_list
		{getName, "About repo_get here."}, // repo_get
	}
	for _, row := range rows {
		s.AddTool(&mcp.Tool{Name: row.name, Description: row.text, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, run)
	}
}
`},
	"Java, constants": {
		"Names.java": "final class Names {\n  static final String LIST = \"repo_list\";\n  static final String GET = \"repo_get\";\n}\n",
		"Tools.java": `import static x.Names.LIST;
class Tools {
  Tool list = Tool.builder().name(LIST).description("About repo_list here.").build(); // repo_list
  @Tool(name = Names.GET, description = "About repo_get here.") // repo_get
  String second(String a) { return log(Names.GET); }
  void call(String name) { switch (name) { case LIST: break; } }
}
`},
	"C#, constants named alike": {
		"List.cs": "class ListTool {\n  const string ToolName = \"repo_list\";\n  [McpServerTool(Name = ToolName)] // repo_list\n  string Run(string a) => a;\n}\n",
		"Get.cs":  "class GetTool {\n  const string ToolName = \"repo_get\";\n  [McpServerTool(Name = ToolName)] // repo_get\n  string Run(string a) => a;\n}\n",
	},
	"Rust, constants and a helper": {"main.rs": `const LIST: &str = "repo_list";
const GET: &str = "repo_get";
fn register(name: &str, text: &str) -> Tool { Tool::new(name, text, schema()) }
fn tools() -> Vec<Tool> {
    vec![
        register(LIST, "About repo_list here."), // repo_list
        Tool::new(names::GET, "About repo_get here.", schema()), // repo_get
    ]
}
`},
	"Ruby, a table": {"a.rb": `NAMES = {
  list: "repo_list",
  get: "repo_get",
}
server.define_tool(name: NAMES[:list], description: "About repo_list here.") { run } # repo_list
server.define_tool(name: NAMES[:get], description: "About repo_get here.") { run } # repo_get
`},
}

func TestAFindingIsOnItsToolsOwnDeclaration(t *testing.T) {
	names := []string{"repo_list", "repo_get"}
	pointers := []string{"", "/name", "/title", "/description", "/annotations", "/annotations/readOnlyHint", "/inputSchema", "/inputSchema/additionalProperties"}
	catalog := listing(t, strings.ReplaceAll(toolsWith(`"a":{}`, names...), `"inputSchema"`, `"annotations":{"readOnlyHint":true},"inputSchema"`))
	marks := regexp.MustCompile(`(?m) +(//|#) (repo_\w+)$`)
	for name, marked := range ownDeclarations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := tree{}
			for file, text := range marked {
				files[file] = marks.ReplaceAllString(text, "")
			}
			request := Request{Root: files.write(t), Dir: ".", Catalog: catalog}
			for _, name := range names {
				for _, pointer := range pointers {
					request.Findings = append(request.Findings, tool(name, pointer))
				}
			}
			for i, at := range mustLocate(t, request).locations() {
				f, line := request.Findings[i], strings.Split(marked[at.File], "\n")[at.Line-1]
				parsed := slices.Contains([]string{".ts", ".py", ".go"}, path.Ext(at.File))
				if !slices.Contains(marks.FindStringSubmatch(line), f.Name) || parsed && f.Pointer == "/name" && at.Precision != audit.PrecisionExact {
					t.Errorf("%s%s is on %s", f.Name, f.Pointer, show(t, request.Root, at))
				}
			}
		})
	}
}

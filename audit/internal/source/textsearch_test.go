package source

import (
	"encoding/json"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

var aboutServer = audit.Finding{Rule: "test/rule", Kind: audit.KindServer, Pointer: "/instructions"}

func TestMentionsInOtherLanguages(t *testing.T) {
	runLocateCases(t, []locateCase{{
		name: "Rust",
		files: tree{
			"src/main.rs": `impl Pantry {
    fn get(&self) {}
    #[tool(description = r#"Gets a "jar" (or two]."#, annotations(read_only_hint = true))]
    /// Reads (nothing else).
    #[instrument(skip(self))]
    pub(crate) async fn get(&self, Parameters(GetArgs { shelf_id }): Parameters<args::GetArgs>) -> String {}
    #[rmcp::tool(
        name = "label-jar",
        description = "Call get first.",
    )]
    fn label(&self, #[tool(param)] #[schemars(description = "text, short")]
        text: String) {}
    // #[tool] fn gone(&self) {}
    fn get_info(&self) -> ServerInfo { match name { "get" => 1, "label-jar" => 2, "gone" => 3 } }
}
#[cfg(test)]
mod tests {
    #[tool]
    fn get() {}
}`,
			"src/args.rs": `pub struct GetArgs {
    /// The shelf_id, in capitals.
    pub shelf_id: String,
}`,
			"npm/index.js": `const server = new McpServer({ name: "launcher" });`,
		},
		want: []placement{
			{tool("get", ""), "item src/main.rs:6 get"},
			{param("get", "shelfId"), "item src/args.rs:3 shelf_id"},
			{param("get", "other"), "item src/main.rs:6 get"},
			{tool("label-jar", ""), `item src/main.rs:8 "label-jar"`},
			{param("label-jar", "text"), "item src/main.rs:12 text"},
			{tool("label", ""), "file npm/index.js:1"},
			{tool("gone", ""), "file npm/index.js:1"},
			{aboutServer, "item src/main.rs:14 fn get_info"},
		},
	}, {
		name: "C#",
		files: tree{
			"Other/Program.cs":  "services.AddMcpServer();",
			"Pantry/Program.cs": "builder.Services\n    .AddMcpServer();",
			"Pantry/Tools.cs": `[McpServerToolType]
public class Tools {
    [McpServerTool(Name = "count_jars", ReadOnly = true), Description("Counts (all) jars.")]
    public static int Count(IPantry pantry,
        [Description("The shelf, by label.")] string shelf = "a") => 0;
    [Description("Labels."), McpServerTool]
    [Authorize]
    public async Task<List<string>> LabelJarAsync(string text) => null;
    [McpServerTool(Name = Prefix + nameof(EmptyShelf))]
    public void EmptyShelf() {}
}`,
			"Pantry.Tests/Fake.cs": "[McpServerTool]\nvoid LabelJar() {}",
		},
		want: []placement{
			{tool("count_jars", ""), `item Pantry/Tools.cs:3 "count_jars"`},
			{param("count_jars", "shelf"), "item Pantry/Tools.cs:5 shelf"},
			{tool("label_jar", ""), "item Pantry/Tools.cs:8 LabelJarAsync"},
			{tool("Pantry_EmptyShelf", ""), "item Pantry/Tools.cs:9 EmptyShelf"},
			{aboutServer, "item Pantry/Program.cs:2 AddMcpServer"},
		},
	}, {
		name: "fields of Rust structs",
		files: tree{
			"src/main.rs": `#[cfg(unix)] #[tool(description = "Try find(name='jam', limit=1).")]
fn find(&self, Parameters(Args { krate, .. }): Parameters<crate::find::Args>) {}`,
			"src/count.rs": "pub struct Args { description: String }",
			"src/find.rs": `pub struct Args {
    #[serde(rename = "crate")]
    #[schemars(description = "Its name.")]
    pub krate: HashMap<Lid, String>,
    pub description: Option<String>, // Such as 5" :)
    /* old: u8, */ pub(in crate::find) lid: Vec<Lid>,
    #[serde(default, flatten)]
    paging: Paging,
}
struct Paging { cursor: String /* Not a, lid. */ }
struct Lid { size: u8 }`,
		},
		want: []placement{
			{param("find", "crate"), "item src/find.rs:4 krate"},
			{param("find", "description"), "item src/find.rs:5 description"},
			{param("find", "cursor"), "item src/find.rs:10 cursor"},
			{param("find", "lid/items/properties/size"), "item src/find.rs:11 size"},
			{param("find", "lid/items/properties/other"), "item src/find.rs:6 lid"},
			{tool("find", "/inputSchema/$defs/Lid/properties/size"), "item src/find.rs:11 size"},
		},
	}, {
		name: "C# prefixes and nested parameters",
		files: tree{"Tools.cs": `[McpServerTool(Name = Prefix + nameof(Jar))]
void Jar() {}
[McpServerTool(Name = Prefix + nameof(FillJar))]
void FillJar([Description(@"C:\jars\")] char mark = ')', Options options = null) {}
public sealed class Options
{
    public int Grams { get; set; } = 1;
    [JsonPropertyName("lid")]
    public Lid Top { get; init; }
}
public record Lid(string Colour, int Size);
[
    McpServerTool
]
void Seal() {}`},
		want: []placement{
			{tool("seal", ""), "item Tools.cs:15 Seal"},
			{tool("my_pantry_Jar", ""), "item Tools.cs:1 Jar"},
			{tool("my_pantry_FillJar", ""), "item Tools.cs:3 FillJar"},
			{param("my_pantry_FillJar", "options/properties/grams"), "item Tools.cs:7 Grams"},
			{param("my_pantry_FillJar", "options/properties/lid/properties/size"), "item Tools.cs:11 Size"},
		},
	}, {
		name: "Java and Kotlin",
		files: tree{
			"src/main/java/com/example/Tools.java": `class Tools {
  @Tool(description = """
      Counts "jars" :)
      """)
  public int countJars(
      @ToolParam(description = "The shelf.") String shelf) { if ("weigh".equals(x)) log("weigh"); }
  Tool weigh = Tool.builder()
      .name("weigh").description("Weighs.").build();
}`,
			"src/main/kotlin/Main.kt": `server.addTool(
    name = "label",
    inputSchema = Tool.Input(properties = buildJsonObject {
        putJsonObject("text") { put("type", "string") }
    }),
) { when (it) { "label" -> 1 } }`,
			"src/test/java/Fake.java": "@Tool\nint countJars() {}",
		},
		want: []placement{
			{tool("countJars", ""), "item src/main/java/com/example/Tools.java:5 countJars"},
			{param("countJars", "shelf"), "item src/main/java/com/example/Tools.java:6 shelf"},
			{tool("weigh", ""), `item src/main/java/com/example/Tools.java:8 "weigh"`},
			{tool("label", ""), `item src/main/kotlin/Main.kt:2 "label"`},
			{param("label", "text"), "item src/main/kotlin/Main.kt:4 text"},
		},
	}, {
		name: "Ruby, PHP and Swift",
		files: tree{
			"tools.rb": `class CountJarsTool < MCP::Tool
  input_schema(
    properties: {
      shelf: { type: "string" },
    })
end
class Label < ApplicationTool
  tool_name "label"
  arguments { required(:text).filled(:string) }
end`,
			"Tools.php": `<?php
#[McpTool(name: 'weigh')]
public function weighJar(
    int $grams) {}
#[McpTool]
public function emptyShelf() {}`,
			"main.swift": `switch name { case "open": break }
Tool(name: "open", description: "Opens.", inputSchema: .object([
    "lid": .string("The lid."),
]))`,
		},
		want: []placement{
			{tool("count_jars_tool", ""), "item tools.rb:1 CountJarsTool"},
			{param("count_jars_tool", "shelf"), "item tools.rb:4 shelf"},
			{tool("label", ""), `item tools.rb:8 "label"`},
			{param("label", "text"), "item tools.rb:9 text"},
			{tool("weigh", ""), "item Tools.php:2 'weigh'"},
			{param("weigh", "grams"), "item Tools.php:4 grams"},
			{tool("emptyShelf", ""), "item Tools.php:6 emptyShelf"},
			{tool("open", ""), `item main.swift:2 "open"`},
			{param("open", "lid"), "item main.swift:3 lid"},
		},
	}, {
		name: "data files",
		files: tree{
			"main.rs":       `log("count", "weigh");`,
			"manifest.json": `{"tools": [{"name": "count", "description": "Counts."}]}`,
			"tools.json": `[{
  "description": "Counts.",
  "inputSchema": {"properties": {
    "shelf": {"type": "string"}}},
  "name": "count"
}, {"name": "other", "inputSchema": {"properties": {"shelf": {}}}}]`,
			"config/tools.yaml": `tools:
  # - name: weigh
  - name: weigh
    description: Weighs.
    parameters:
      - name: grams
  label:
    description: Labels.
    properties:
      text:
        type: string`,
		},
		want: []placement{
			{tool("count", ""), "item tools.json:5 count"},
			{param("count", "shelf"), "item tools.json:4 shelf"},
			{tool("weigh", ""), "item config/tools.yaml:3 weigh"},
			{param("weigh", "grams"), "item config/tools.yaml:6 grams"},
			{tool("label", ""), "item config/tools.yaml:7 label"},
			{param("label", "text"), "item config/tools.yaml:10 text"},
		},
	}, {
		name: "folders that are named like decoys",
		files: tree{
			"src/tools/docs/a.rs": `Tool::new("a")`, "docs/a.rs": `Tool::new("a")`,
			"pkg/tools/build/b.rs": `Tool::new("b")`, "build/b.rs": `Tool::new("b")`,
			"internal/target/c.rs": `Tool::new("c")`, "target/c.rs": `Tool::new("c")`,
			"app/__init__.py": "", "app/docs/d.py": `NAME = "d"`,
		},
		want: []placement{
			{tool("a", ""), `item src/tools/docs/a.rs:1 "a"`},
			{tool("b", ""), `item pkg/tools/build/b.rs:1 "b"`},
			{tool("c", ""), `item internal/target/c.rs:1 "c"`},
			{tool("d", ""), `item app/docs/d.py:1 "d"`},
		},
	}})
}

func TestTheListingChoosesAmongServersAndMentions(t *testing.T) {
	root := tree{
		"a/index.js": `const s = new McpServer({ name: "other" }); s.registerTool("shared", { title: "T" }, run);`,
		"b/main.go": `package main
import "github.com/modelcontextprotocol/go-sdk/mcp"
var s = mcp.NewServer(&mcp.Implementation{Name: name}, nil)
var a, b = mcp.Tool{Name: "count"}, mcp.Tool{Name: "shared"}`,
		"c/old.rs": `Tool::new("weigh", "Is gone.")`,
		"c/new.rs": `Tool::new("weigh", "Weighs a jar.")`,
	}.write(t)
	catalog := &audit.Catalog{Tools: []json.RawMessage{
		json.RawMessage(`{"name": "count"}`), json.RawMessage(`{"name": "shared"}`), json.RawMessage(`{"name": "weigh", "description": "Weighs a jar."}`),
	}}
	for _, p := range []placement{
		{aboutServer, "item b/main.go:3 mcp.NewServer"},
		{tool("shared", ""), `item b/main.go:4 "shared"`},
		{tool("weigh", ""), `item c/new.rs:1 "weigh"`},
	} {
		result := mustLocate(t, Request{Root: root, Dir: ".", Findings: all(p.finding), Catalog: catalog.Mask()})
		if got := show(t, root, result.Places[0].Location); got != p.want {
			t.Errorf("%s %s: got %s, want %s", p.finding.Kind, p.finding.Name, got, p.want)
		}
	}
}

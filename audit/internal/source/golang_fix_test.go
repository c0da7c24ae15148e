package source

import (
	"go/format"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

func goSetting(kind audit.Kind, name, path, value string) audit.Finding {
	return fixed(audit.Finding{Rule: "test/rule", Kind: kind, Name: name, Pointer: path}, add(path, value))
}

func goClosed(name, below string) audit.Finding {
	return goSetting(audit.KindTool, name, "/inputSchema"+below+"/additionalProperties", "false")
}

func goNoise(line string) audit.Finding {
	return fixed(audit.Finding{Target: audit.TargetStdoutLine, Kind: audit.KindServer, Digest: text.Digest(text.WithoutVaryingParts(line))})
}

type goFixCase struct {
	name, requires, fixture string
	findings                []audit.Finding
	noise                   []string
}

// runGoFixCases checks the edits with both line ends, and that a second run makes none. A fixture
// that gofmt accepts must be one that it accepts afterwards.
func runGoFixCases(t *testing.T, cases []goFixCase) {
	formatted := func(code string) bool {
		out, err := format.Source([]byte(code))
		return err == nil && string(out) == code
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			fixture := "package main\n\n" + strings.ReplaceAll(c.fixture, "´", "`") + "\n"
			if formatted(before(fixture)) && !formatted(after(fixture)) {
				t.Error("the edits upset gofmt")
			}
			for _, line := range c.noise {
				c.findings = append(c.findings, goNoise(line))
			}
			for _, fixture := range []string{fixture, "\ufeff" + strings.ReplaceAll(fixture, "\n", "\r\n")} {
				root := tree{"go.mod": goMod + c.requires, "main.go": before(fixture)}.write(t)
				catalog := &audit.Catalog{Observations: &audit.Observations{StdoutNoise: c.noise}}
				for range 2 {
					must(t, Write(root, Edits(mustLocate(t, Request{Root: root, Dir: ".", Findings: c.findings, Catalog: catalog.Mask()}).Splices)))
					if diff := cmp.Diff(after(fixture), read(t, root, "main.go")); diff != "" {
						t.Fatalf("(-want +got)\n%s", diff)
					}
				}
			}
		})
	}
}

func TestGoFixes(t *testing.T) {
	a, b := describe("t", "a", "A."), describe("t", "b", "B.")
	instructions := goSetting(audit.KindServer, "", "/instructions", `"Per shelf."`)
	summary := goSetting(audit.KindTool, "t", "/description", `"T"`)
	runGoFixCases(t, []goFixCase{{
		name: "official SDK",
		fixture: officialImport + `
type args struct {
	A string ´json:"a"« jsonschema:"A."»´
	C int«    ´jsonschema:"Say \"\x60\"."´»
	B string ´json:"b" jsonschema:"Stale."´
}

func main() {
	s := mcp.NewServer(nil, ‹nil›«&mcp.ServerOptions{Instructions: "Per shelf."}»)
	mcp.AddTool[args, any](s, &mcp.Tool{
		Name: «       »"t",«
		Description: "Counts.",
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:  true,
			OpenWorldHint: new(bool),
		},»
	}, nil)
	s.AddTool(&mcp.Tool{Name: "u"«, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: false, IdempotentHint: true}»}, nil)
}`,
		findings: all(a, b, describe("t", "C", "Say \"`\"."), instructions, goSetting(audit.KindTool, "t", "/description", `"Counts."`),
			annotate("t", `{"readOnlyHint": true, "openWorldHint": false}`), hint("u", "readOnlyHint", "false"), hint("u", "idempotentHint", "true")),
	}, {
		name: "literals",
		fixture: officialImport + schemaImport + `
var t = mcp.Tool{
	Name: "t",
	Annotations: &mcp.ToolAnnotations{
		ReadOnlyHint:  «  »‹true›«false»,
		OpenWorldHint: «  »ptr(‹true›«false»),«
		DestructiveHint: ptr(true),»
	},
	InputSchema: &jsonschema.Schema{
		Properties: map[string]*jsonschema.Schema{
			"a": {
				Type: «       »"string",«
				Description: "A.",»
			},
			"b": {«Description: "B."»},
			"c": property(‹""›«"C."»),
		},
		Required: «            »[]string{"a"},«
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},»
	},«
	Description: "T",»
}

func ptr(b bool) *bool { return &b }

func property(text string) *jsonschema.Schema { return &jsonschema.Schema{Description: text} }`,
		findings: all(a, b, describe("t", "c", "C."), summary, goClosed("t", ""),
			annotate("t", `{"readOnlyHint": false, "destructiveHint": true, "openWorldHint": false}`)),
	}, {
		name: "JSON",
		fixture: officialImport + `
var t = mcp.Tool{Name: "t", InputSchema: []byte(´{
	"properties": {"a": {"type": "string"«, "description": "A."»}, "b": {«"description": "\u0060"»}}«,
	"additionalProperties": false»
}´)}`,
		findings: all(a, describe("t", "b", "`"), goClosed("t", "")),
	}, {
		name:     "builders",
		requires: "require github.com/mark3labs/mcp-go v0.58.0\n",
		fixture: mcpGoImport + `import "github.com/mark3labs/mcp-go/server"

var s = server.NewMCPServer("pantry", "1", «append(»options«, server.WithInstructions("Per shelf."))»...)

var t = mcp.NewTool("t",
	mcp.WithString("a"«, mcp.Description("A.")»),
	mcp.WithString("b",
		mcp.Required()«,
		mcp.Description("B.")»), // Kept.«
	mcp.WithDescription("T"),
	mcp.WithReadOnlyHintAnnotation(true),
	mcp.WithDestructiveHintAnnotation(false),
	mcp.WithSchemaAdditionalProperties(false),»
)

var writes = []mcp.ToolOption{mcp.WithDestructiveHintAnnotation(false)}

var u = mcp.NewTool("u", append(writes, mcp.WithOpenWorldHintAnnotation(‹true›«false»)«, mcp.WithDestructiveHintAnnotation(true)»)...)`,
		findings: all(a, b, summary, instructions, goClosed("t", ""), hint("t", "readOnlyHint", "true"),
			annotate("u", `{"destructiveHint": true, "openWorldHint": false}`)),
	}, {
		name:     "an old mcp-go",
		requires: "require github.com/mark3labs/mcp-go v0.43.2\n",
		fixture: mcpGoImport + `
var t = mcp.NewTool("t", mcp.WithInputSchema[args]()«, mcp.WithDescription("T")»)
var u = mcp.NewTool("u")

type args struct {
	A string ´json:"a" jsonschema:"required«,description=One\\, two.»"´
	B string ´json:"b"« jsonschema_description:"As in a=b."»´
}`,
		findings: all(describe("t", "a", "One, two."), describe("t", "b", "As in a=b."), summary, goClosed("u", "")),
	}, {
		name: "what is shared or computed stays",
		fixture: officialImport + schemaImport + `
var id, name = &jsonschema.Schema{Type: "string"}, &jsonschema.Schema{Type: "string"}
var both = &jsonschema.Schema{«Description: "Both."»}

func wrap(name string, properties map[string]*jsonschema.Schema) mcp.Tool {
	return mcp.Tool{Name: name, InputSchema: &jsonschema.Schema{Properties: properties}}
}

var t = wrap("t", map[string]*jsonschema.Schema{"a": id, "b": name, "c": name, "d": both})
var u = wrap("u", map[string]*jsonschema.Schema{"a": id, "d": both})
var v = mcp.Tool{Name: "v", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: mode.ReadOnly}}`,
		findings: all(a, b, summary, describe("t", "d", "Both."), describe("u", "d", "Both."), goClosed("t", ""),
			hint("t", "readOnlyHint", "true"), hint("v", "readOnlyHint", "true")),
	}, {
		name: "prints",
		fixture: `import (
	"fmt"
	"log"«
	"os"»
	"strings"
)

const greeting = "Pantry is open"

func main() {
	fmt.‹Println(›«Fprintln(os.Stderr, »greeting)
	fmt.‹Printf(›«Fprintf(os.Stderr, »"loaded %d jars\n", 3)
	fmt.Printf("%s lids\n", strings.ToUpper("no"))
	log.Println("through a logger")
}

func shadowed(os string) { fmt.Println("running on", os) }`,
		noise: []string{"Pantry is open", "loaded 3 jars", "12:00 through a logger", "running on linux"},
	}})
}

func TestGoFixesOfATypeOfTheProjectsOwn(t *testing.T) {
	fixture := goFiles(tree{"main.go": `type toolSpec struct{ Name, Description string; Args any }
type args struct {
	A string ´json:"a"« description:"A."»´
	B string ´json:"b" description:"B."´
}
var t = toolSpec{Name: "t", Args: args{}«, Description: "Counts."»}`})["main.go"]
	root := tree{"main.go": before(fixture)}.write(t)
	findings := all(describe("t", "a", "A."), goSetting(audit.KindTool, "t", "/description", `"Counts."`), hint("t", "readOnlyHint", "true"))
	catalog := goListing("t: a b")
	must(t, Write(root, Edits(mustLocate(t, Request{Root: root, Dir: ".", Findings: findings, Catalog: catalog.Mask()}).Splices)))
	if diff := cmp.Diff(after(fixture), read(t, root, "main.go")); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestGoFixOfAPrefixedToolSurvivesAWiderSearch(t *testing.T) {
	fixture := goFiles(tree{"main.go": mcpGoImport + `var t = mcp.NewTool("count", mcp.WithString("a")«, mcp.WithIdempotentHintAnnotation(true)»)`})["main.go"]
	root := tree{"main.go": before(fixture)}.write(t)
	findings := all(hint("pantry_count", "idempotentHint", "true"), tool("declared_nowhere", ""))
	catalog := goListing("pantry_count: a")
	must(t, Write(root, Edits(mustLocate(t, Request{Root: root, Dir: ".", Findings: findings, Catalog: catalog.Mask()}).Splices)))
	if diff := cmp.Diff(after(fixture), read(t, root, "main.go")); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

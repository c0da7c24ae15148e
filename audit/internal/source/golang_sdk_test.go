package source

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// goServers is one program that serves with either SDK, so that three builds test every idiom.
var goServers = tree{
	"go.mod": goMod + `
require (
	github.com/invopop/jsonschema v0.13.0
	github.com/mark3labs/mcp-go v0.58.0
	github.com/modelcontextprotocol/go-sdk v1.9.1
)
`,
	"main.go": `import (
	"fmt"
	"os"
	"example.com/pantry/builders"
	"example.com/pantry/official"
)
func main() {
	if os.Args[1] == "official" { official.Serve() } else { builders.Serve() }
	fmt.Fprintln(os.Stderr, "done")
}`,
	"official/serve.go": `package official
import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)
type common struct { Shelf string ´json:"shelf"´ }
type countArgs struct {
	common
	Jars []struct { Size int } ´json:"jars"´
}
func count(context.Context, *mcp.CallToolRequest, countArgs) (*mcp.CallToolResult, any, error) { return nil, nil, nil }
func paged(s *jsonschema.Schema) *jsonschema.Schema {
	s.Properties["page"] = &jsonschema.Schema{Type: "number"}
	return s
}
func Serve() {
	fmt.Printf("pantry %d is open\n", 1)
	s := mcp.NewServer(&mcp.Implementation{Name: "official", Version: "1"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "typed"}, count)
	s.AddTool(&mcp.Tool{
		Name: "explicit",
		InputSchema: paged(&jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"lid": {Type: "object"}}}),
	}, nil)
	s.AddTool(&mcp.Tool{Name: "raw", InputSchema: json.RawMessage(´{"type": "object", "properties": {"text": {}}}´)}, nil)
	s.AddTool(&mcp.Tool{Name: "map", InputSchema: map[string]any{"type": "object", "properties": map[string]any{"text": map[string]any{}}}}, nil)
	s.AddPrompt(&mcp.Prompt{Name: "plan", Arguments: []*mcp.PromptArgument{{Name: "week"}}}, nil)
	s.Run(context.Background(), &mcp.StdioTransport{})
}`,
	"builders/serve.go": `package builders
import (
	"encoding/json"

	"github.com/invopop/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)
type typedArgs struct { Lid string ´json:"lid"´ }
func wrap[T any](name string, handler func(T), options ...mcp.ToolOption) mcp.Tool {
	schema, _ := json.Marshal((&jsonschema.Reflector{DoNotReference: true}).Reflect(new(T)))
	tool := mcp.Tool{Name: name, RawInputSchema: schema}
	for _, option := range options { option(&tool) }
	return tool
}
func Serve() {
	s := server.NewMCPServer("builders", "1")
	s.AddTool(mcp.NewTool("built", mcp.WithString("shelf"), mcp.WithObject("lid")), nil)
	options := []mcp.ToolOption{mcp.WithNumber("page")}
	s.AddTool(mcp.NewTool("spread", options...), nil)
	s.AddTool(mcp.NewTool("typed", mcp.WithInputSchema[typedArgs]()), nil)
	s.AddTool(mcp.Tool{Name: "literal", InputSchema: mcp.ToolInputSchema{Type: "object"}}, nil)
	s.AddTool(wrapped, nil)
	s.AddPrompt(mcp.NewPrompt("plan", mcp.WithArgument("week")), nil)
	server.ServeStdio(s)
}`,
	"builders/wrapped.go": `package builders

type wrappedArgs struct {
	Shelf string ´json:"shelf" jsonschema:"required"´
	Query string ´json:"query"´
}
var wrapped = wrap("wrapped", func(wrappedArgs) {})`,
}

func TestGoFixesWithTheRealSDKs(t *testing.T) {
	t.Parallel()
	root := goFiles(goServers).write(t)
	goTool := func(args ...string) ([]byte, error) {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = root
		return command.CombinedOutput()
	}
	if output, err := goTool("list", "-mod=mod", "-deps", "."); err != nil {
		sandboxtest.Skip(t, "the Go SDKs cannot be had: "+string(output))
	}
	const hostile = "Say \"`hi`\", \\ then\n100%."
	binary := filepath.Join(t.TempDir(), "pantry")
	both := all(goSetting(audit.KindServer, "", "/instructions", `"Per shelf."`),
		goSetting(audit.KindPrompt, "plan", "/description", `"Plans."`), goSetting(audit.KindPrompt, "plan", "/arguments/week/description", `"The week."`),
		goSetting(audit.KindTool, "typed", "/description", `"Is typed."`))
	for sdk, findings := range map[string][]audit.Finding{
		"official": all(describe("typed", "shelf", hostile), describe("typed", "jars/items/properties/Size", "Size."),
			annotate("typed", `{"destructiveHint": true, "openWorldHint": false}`), hint("explicit", "readOnlyHint", "true"),
			describe("explicit", "page", "Page."), describe("explicit", "lid", hostile), goClosed("explicit", ""), goClosed("explicit", "/properties/lid"),
			describe("raw", "text", hostile), goClosed("raw", ""), describe("map", "text", hostile), goClosed("map", ""), goNoise("pantry 1 is open")),
		"builders": all(describe("built", "shelf", hostile), hint("built", "readOnlyHint", "true"), goClosed("built", ""), goClosed("built", "/properties/lid"),
			describe("spread", "page", "Page."), annotate("spread", `{"idempotentHint": true}`), describe("typed", "lid", hostile),
			annotate("literal", `{"readOnlyHint": true}`), goClosed("literal", ""),
			describe("wrapped", "shelf", "One, two."), describe("wrapped", "query", hostile), hint("wrapped", "openWorldHint", "false")),
	} {
		catalog := fixAndList(t, root, func() *audit.Catalog {
			if output, err := goTool("build", "-ldflags=-s -w", "-o", binary, "."); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			return list(t, root, binary, sdk)
		}, append(findings, both...)...)
		if seen := catalog.Observations; seen != nil && len(seen.StdoutNoise) > 0 {
			t.Errorf("the %s server still prints %q", sdk, seen.StdoutNoise)
		}
	}
}

package trading

import (
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestItImportsNothingThatCouldReachANetwork(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	packages := strings.Fields(string(output))
	if err != nil || !slices.Contains(packages, "encoding/json") {
		t.Fatalf("%v: %s", err, output)
	}
	for _, name := range packages[:len(packages)-1] {
		root, _, _ := strings.Cut(name, "/")
		if root == "net" || name == "os/exec" || strings.Contains(root, ".") {
			t.Errorf("it depends on %s", name)
		}
	}
}

func TestTheOfficialClientCanUseIt(t *testing.T) {
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	go func() { _ = toClient.CloseWithError(Serve(t.Context(), requests, toClient)) }()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.IOTransport{Reader: replies, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 3 {
		t.Fatalf("%v, %+v", err, listed)
	}
	const order = `"account_id":"a","preview_id":"p","idempotency_key":"k","risk_hash":"h"`
	for _, test := range []struct {
		tool, arguments, says string
		refused               bool
	}{
		{"list_signals", `{}`, `"symbol":"GBPUSD"`, false},
		{"list_signals", `{"symbol":"EURUSD"}`, `[{"side":"buy","symbol":"EURUSD"}]`, false},
		{"preview_order", `{"symbol":"EURUSD","units":1000}`, `"executable":false,"mode":"paper","notional":1085,`, false},
		{"preview_order", `{"symbol":"EURUSD","units":"1000"}`, "units must be an integer", true},
		{"preview_order", `{"symbol":"EURUSD","units":1.5,"live":true}`, `to 1000000; "live" is not a parameter`, true},
		{"confirm_order", `{` + order + `}`, "confirmation is required", true},
		{"confirm_order", `{` + order + `,"confirmation":"no"}`, "confirmation must be one of: yes", true},
		{"confirm_order", `{` + order + `,"confirmation":"yes"}`, "mock_server_no_execution", true},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: test.tool, Arguments: json.RawMessage(test.arguments)})
		if err != nil {
			t.Fatal(err)
		}
		if said := result.Content[0].(*mcp.TextContent).Text; result.IsError != test.refused || !strings.Contains(said, test.says) {
			t.Errorf("%s with %s: refused %t, with %s", test.tool, test.arguments, result.IsError, said)
		}
	}
}

func TestWhatItTurnsDown(t *testing.T) {
	meta := func(version string) string {
		return `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
	}
	const opening = `{"jsonrpc":"2.0","id":1,"method":`
	for line, want := range map[string][]string{
		opening + `"initialize","params":{"protocolVersion":"2025-11-25"}}`: {"To migrate, call server/discover", `"supported":["2026-07-28"]`},
		opening + `"tools/list"}`: {`"id":1`, "-32602"},
		opening + `"tools/list","params":{` + meta("2025-11-25") + `}}`: {
			"-32022", `{"requested":"2025-11-25","supported":["2026-07-28"]}`},
		opening + `"ping","params":{` + meta(version) + `}}`:                                            {"-32601"},
		opening + `"tools/call","params":{"name":"buy",` + meta(version) + `}}`:                         {"-32602", "no tool"},
		opening + `"tools/call","params":{"name":"list_signals","arguments":[],` + meta(version) + `}}`: {"-32602", "wrong type"},
		`[]`: {"-32600"},
		`{`:  {"-32700"},
	} {
		var out strings.Builder
		err := Serve(t.Context(), strings.NewReader("\n"+`{"jsonrpc":"2.0","method":"notifications/cancelled"}`+"\n"+line), &out)
		for _, phrase := range want {
			if err != nil || strings.Count(out.String(), "\n") != 1 || !strings.Contains(out.String(), phrase) {
				t.Errorf("%s: want one line with %s, got %v and %s", line, phrase, err, &out)
			}
		}
	}
}

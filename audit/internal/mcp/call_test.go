package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// callAll lists a server and makes the calls.
func callAll(t *testing.T, dial Dial, calls ...audit.Call) (*audit.Catalog, []contract.Transcript) {
	t.Helper()
	collector := Collector{Dial: dial, Timeout: time.Minute}
	catalog, failure := collector.Collect(t.Context())
	if failure != nil {
		t.Fatal(failure.Message)
	}
	return catalog, collector.Call(t.Context(), catalog.Mask(), calls)
}

func remote(t *testing.T, address string) Dial {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return Remote(Endpoint{URL: parsed})
}

// The SDK's stateless handler refuses a call whose headers do not match its body.
func TestCallsOfAServerOnTheOfficialSDK(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object","additionalProperties":false,"required":["tenant","units"],
		"properties":{
		"tenant":{"type":"string","x-mcp-header":"Tenant"},"units":{"type":"integer","x-mcp-header":"Units"},
		"options":{"type":"object","properties":{"dry":{"type":"boolean","x-mcp-header":"Dry"}}}}}`)},
		func(_ context.Context, _ *sdk.CallToolRequest, given map[string]any) (*sdk.CallToolResult, map[string]any, error) {
			return nil, given, nil
		})
	get := func(*http.Request) *sdk.Server { return server }
	mux := http.NewServeMux()
	mux.Handle("/mcp", sdk.NewStreamableHTTPHandler(get, nil))
	mux.Handle("/stateless", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/sse", sdk.NewSSEHandler(get, nil))
	address := serve(t, mux)
	call := audit.Call{
		Tool: "echo", Arguments: []byte(`{"tenant":" Zoë","units":1e3,"options":{"dry":true}}`), FailsClosed: true,
		Expect: map[string]json.RawMessage{"/structuredContent/tenant": []byte(`" Zoë"`), "/structuredContent/units": []byte(`1000`)},
	}
	for name, dial := range map[string]Dial{
		"sessions": remote(t, address+"/mcp"), "stateless": remote(t, address+"/stateless"), "sse": remote(t, address+"/sse"),
		"stateless stdio": dialFunc(func(in io.ReadCloser, out io.WriteCloser, _ io.Writer) error {
			return server.Run(t.Context(), &sdk.IOTransport{Reader: in, Writer: out})
		}),
	} {
		catalog, transcripts := callAll(t, dial, call)
		verdict := contract.Enforce(audit.Policy{Calls: []audit.Call{call}},
			[]contract.Server{{Catalog: catalog.Mask(), Calls: contract.Calls{Transcripts: transcripts}}})[0]
		if got := transcripts[0]; verdict.Guarantees[0].State != audit.GuaranteeHeld || len(got.Flawed) != 3 ||
			got.Stateless != strings.HasPrefix(name, "stateless") {
			t.Errorf("%s: %+v from %+v", name, verdict, got)
		}
	}
}

func TestACallOverWebSocket(t *testing.T) {
	address := overEveryTransport(t, func(e exchange) string {
		if e.method == "tools/call" {
			return result(`{"heard":` + string(e.message.Get("params").Raw()) + `}`)
		}
		return plainAnswer(e)
	})
	_, transcripts := callAll(t, remote(t, address+"/ws"), audit.Call{Tool: "a", Arguments: []byte(`{"n":1}`)})
	if got := transcripts[0].Complete[0].Result.Canonical(); got != `{"heard":{"arguments":{"n":1},"name":"a"}}` {
		t.Error(got)
	}
}

// scripted serves a script on stdio. The script is told what came before in the same instance.
func scripted(answer script) Dial {
	return dialFunc(func(in io.ReadCloser, out io.WriteCloser, _ io.Writer) error {
		var earlier []string
		for lines := bufio.NewScanner(in); lines.Scan(); {
			message := jsontree.Lenient([]byte(lines.Text()))
			e := exchange{method: message.Get("method").Text(), message: message, earlier: earlier}
			earlier = append(earlier, e.method)
			switch output := answer(e); output {
			case exit:
				return nil
			case silent:
			default:
				_, _ = io.WriteString(out, e.withID(output)+"\n")
			}
		}
		return nil
	})
}

func spellAnswers(t contract.Transcript) string {
	answers := slices.Clone(t.Complete)
	for _, flawed := range t.Flawed {
		answers = append(answers, flawed.Answer)
	}
	var spelt []string
	for _, answer := range answers {
		spelt = append(spelt, answer.Fault+answer.Error.Canonical()+answer.Result.Canonical())
	}
	return strings.Join(spelt, " | ")
}

func TestOneCallDoesNotSpoilAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := scripted(func(e exchange) string {
			switch name := e.message.Get("params", "name").Text(); {
			case firstPage(e):
				return result(`{` + tools("crash", "hang", "odd", "count", "clock") + `}`)
			case name == "count" && slices.Contains(e.earlier, "tools/call"):
				return result(`{"n":2}`)
			case name != "":
				return map[string]string{"crash": exit, "hang": silent, "odd": result(`7`), "count": result(`{"n":1}`),
					"clock": result(`{"odd":` + strconv.FormatBool(time.Now().Unix()%2 == 1) + `}`)}[name]
			}
			return plainAnswer(e)
		})
		var calls []audit.Call
		for _, name := range []string{"clock", "crash", "hang", "odd", "count", "gone"} {
			calls = append(calls, audit.Call{Tool: name, Arguments: []byte(`{}`), Deterministic: true, FailsClosed: name == "crash" || name == "count"})
		}
		_, transcripts := callAll(t, dial, calls...)
		for i, want := range []string{
			`{"odd":false} | {"odd":false} | {"odd":true}`,
			"ended (exit status 0) | ended (exit status 0)",
			"did not answer within 1m0s, set by `--timeout`",
			"answered `7` instead of an object",
			`{"n":1} | {"n":2} | {"n":1} | {"n":1}`,
			"no longer listed the tool when it was started again",
		} {
			if got := spellAnswers(transcripts[i]); got != want {
				t.Errorf("%s: got %s, want %s", calls[i].Tool, got, want)
			}
		}
	})
}

func TestCallsOfAServerOfBothEras(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := scripted(func(e exchange) string {
			given, modern := e.message.Get("params"), e.meta("protocolVersion") != ""
			switch {
			case e.method == "server/discover":
				return discovery(`"2026-07-28"`)
			case e.method == "tools/list" && modern:
				return result(`{` + tools("asks", "nags") + `}`)
			case given.Get("name").Text() == "a":
				return result(`{"modern":` + strconv.FormatBool(modern) + `}`)
			case given.Get("name").Text() == "asks" && given.Get("requestState").Text() == "s":
				return result(given.Get("inputResponses").Canonical())
			case e.method == "tools/call":
				return result(`{"resultType":"input_required","requestState":"s","inputRequests":{"sure":{"method":"elicitation/create"}}}`)
			}
			return plainAnswer(e)
		})
		none := []byte(`{}`)
		_, transcripts := callAll(t, dial, audit.Call{Tool: "a", Arguments: none}, audit.Call{Tool: "asks", Arguments: none},
			audit.Call{Tool: "nags", Arguments: none})
		for i, want := range []string{`{"modern":false}`, `{"sure":{"action":"decline"}}`, errWantsInput.Error()} {
			if got := spellAnswers(transcripts[i]); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

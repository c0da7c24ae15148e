package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

func TestLineOfFindsAValueInEveryFormOfFile(t *testing.T) {
	const tool = "{\n\"name\": \"%s\",\n\"inputSchema\": {\n\"type\": \"HERE\"}}"
	token := "ghp_" + strings.Repeat("a1B2c3D4e5", 4)
	for _, name := range []string{"find", token} {
		wanted, other := fmt.Sprintf(tool, name), `{"name":"other"}`
		reply := func(tool string) string { return `{"jsonrpc":"2.0","id":1,"result":{"tools":[` + tool + "]}}" }
		oneLine := reply(strings.ReplaceAll(wanted, "\n", ""))
		for form, file := range map[string]string{
			"a catalog":           "{\n\"tools\": [\n" + other + ",\n" + wanted + "]}",
			"an array of tools":   "[\n" + other + ",\n" + wanted + "]",
			"one tool":            "\n" + wanted,
			"a reply":             reply(wanted),
			"an array of replies": "[\n" + reply(other) + ",\n" + reply(wanted) + "]",
			"replies in a row":    reply(other) + "\n" + reply(wanted),
			"a session":           "ready\r\n" + reply(other) + "\r\n" + oneLine,
			"events":              "event: message\ndata: " + reply(other) + "\n\ndata: " + oneLine + "\n\n",
		} {
			raw, err := ParseCatalog([]byte(file))
			if err != nil {
				t.Fatalf("%s: %v", form, err)
			}
			catalog := raw.Mask()
			tools := catalog.Items(KindTool)
			line, precision := catalog.LineOf(Finding{Kind: KindTool, Name: tools[len(tools)-1].Name, Pointer: "/inputSchema/type"})
			before, _, _ := strings.Cut(file, "HERE")
			if want := 1 + strings.Count(before, "\n"); line != want || precision != PrecisionExact {
				t.Errorf("%s, tool %.4s: line %d (%s), want %d", form, name, line, precision, want)
			}
		}
	}
}

func TestALikenessInAnotherItemHidesNoSecret(t *testing.T) {
	github, other := "ghp_"+strings.Repeat("a1B2c3D4e5", 4), "ghp_"+strings.Repeat("f6G7h8J9k0", 4)
	// Both descriptions read the same once they are masked, and each has one real secret.
	const tools = `[{"name":"a","description":"%s %s"},{"name":"b","description":"%s %s"}]`
	raw, err := ParseCatalog(fmt.Appendf(nil, tools, github, secret.Mask(other), secret.Mask(github), other))
	if err != nil {
		t.Fatal(err)
	}
	if got := raw.Mask().MasksIn(secret.Mask(github + " " + other)).Secrets(); len(got) != 2 {
		t.Errorf("the secrets are %v, want both", got)
	}
}

package main

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Secrets that look like no known kind of token, so that only their being the user's hides them.
const (
	bearerSecret   = "sesame-opens-it"
	headerSecret   = "tenant-of-flat-4"
	passwordSecret = "swordfish"
	querySecret    = "under-the-mat"
)

// parrot is a protected server on the official SDK that repeats all it is told, in its tool's
// description at /mcp and /sse, and in an error anywhere else.
func parrot() http.Handler {
	heard := func(r *http.Request) string {
		_, password, _ := r.BasicAuth()
		return strings.Join([]string{r.Header.Get("Authorization"), r.Header.Get("X-Tenant"), password, r.URL.RawQuery}, " ")
	}
	server := func(r *http.Request) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "parrot", Version: "1"}, nil)
		mcp.AddTool(s, &mcp.Tool{Name: "repeat", Description: "Repeats " + heard(r)},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				panic("called")
			})
		return s
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(server, nil))
	mux.Handle("/sse", mcp.NewSSEHandler(server, nil))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte("No page for " + heard(r))) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.Header.Get("Authorization") != "Bearer "+bearerSecret && password != passwordSecret {
			http.Error(w, heard(r), http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func checkNoSecret(t *testing.T, output string) {
	t.Helper()
	for _, secret := range []string{bearerSecret, headerSecret, passwordSecret, querySecret, base64.StdEncoding.EncodeToString([]byte("me:" + passwordSecret))} {
		if strings.Contains(output, secret) {
			t.Errorf("%s is in:\n%s", secret, output)
		}
	}
}

func TestAuditsAURLAndKeepsItsSecrets(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is not read here")
	}
	server := httptest.NewTLSServer(parrot())
	defer server.Close()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	audit := func(args ...string) finished {
		cmd := program(dir, append([]string{"audit", "--format", "json"}, args...)...)
		cmd.Env = append(cmd.Env, "SSL_CERT_FILE=ca.pem")
		run := finish(t, cmd)
		checkNoSecret(t, run.stdout+run.stderr)
		return run
	}
	headers := []string{"--header", "Authorization: Bearer " + bearerSecret, "--header", "x-tenant:" + headerSecret}
	withLogin := strings.Replace(server.URL, "://", "://me:"+passwordSecret+"@", 1)

	for _, args := range [][]string{append(headers, "--url", server.URL+"/mcp"), {"--url", withLogin + "/sse?key=" + querySecret}} {
		live := audit(append(args, "--save-catalog", "c.json")...).expect(0)
		if catalog := read(t, dir, "c.json"); !strings.Contains(catalog, "Repeats [hidden]") || countRule(live.server(), "protocol/origin-unchecked") != 1 {
			t.Errorf("the catalog is\n%s\nand the report\n%s", catalog, live.stdout)
		}
		checkNoSecret(t, read(t, dir, "c.json"))
	}
	audit(append(headers, "--url", server.URL+"/mcp", "--format", "sarif")...).expect(0, `"physicalLocation"`)
	audit(append(headers, "--url", withLogin+"/page?key="+querySecret)...).expect(2, "No page for [hidden]", "no MCP endpoint")
	audit("--url", server.URL+"/mcp", "--header", "X-Tenant: "+headerSecret).expect(2, "HTTP status 401", "refused the credentials")
}

func TestRefusesABadURLOrHeaderWithoutRepeatingIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	for want, args := range map[string][]string{
		"must start with http://": {"--url", "me:" + passwordSecret + "@" + server.Listener.Addr().String()},
		"'Name: value'":           {"--url", server.URL, "--header", "Bearer " + bearerSecret},
		"a header's name":         {"--url", server.URL, "--header", "Bearer " + bearerSecret + ": x"},
		"line break":              {"--url", server.URL, "--header", "X-Tenant: " + headerSecret + "\nOther: x"},
		"part of the protocol":    {"--url", server.URL, "--header", "mcp-session-id: " + headerSecret},
		"--header is for":         {"--header", "X-Tenant: " + headerSecret},
		"audit one thing":         {"--url", server.URL, "--catalog", "c.json"},
		"--env is for":            {"--url", server.URL, "--env", "A=" + querySecret},
	} {
		var output strings.Builder
		if status := new(commands).run(t.Context(), append([]string{"audit"}, args...), console{out: &output, err: &output}); status != exitNotAudited ||
			!strings.Contains(output.String(), want) {
			t.Errorf("want %q, got status %d and %s", want, status, &output)
		}
		checkNoSecret(t, output.String())
	}
}

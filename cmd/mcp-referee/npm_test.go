package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

const officialVersion = "2026.8.31"

func needNPMAndSandbox(t *testing.T) {
	t.Parallel()
	sandboxtest.Runner(t)
	sandboxtest.NeedNPM(t)
}

// auditOffline audits a Node.js program as a command, but gives it no network.
func auditOffline(t *testing.T, dir string, args ...string) audit.Server {
	t.Helper()
	command := []string{"audit", "--format=json", "--fail-on=none", "--timeout=2m", "--", "bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "node"}
	return referee(t, dir, append(command, args...)...).expect(0).server()
}

func TestTheOfficialServers(t *testing.T) {
	needNPMAndSandbox(t)
	dir := t.TempDir()
	better := 101.0
	want := []struct {
		name                        string
		tools, undescribed, classic int
	}{{"everything", 17, 1, 80}, {"memory", 9, 4, 66}, {"filesystem", 14, 18, 38}}
	shell(t, dir, "echo {} >package.json; npm install --ignore-scripts --no-audit $(printf '@modelcontextprotocol/server-%s@"+officialVersion+" ' everything memory filesystem)")
	for _, w := range want {
		server := auditOffline(t, dir, "node_modules/@modelcontextprotocol/server-"+w.name+"/dist/index.js")
		undescribed := countRule(server, "tools/parameter-description-missing")
		if server.Tools != w.tools || undescribed != w.undescribed || server.Score.Classic != w.classic || server.Score.Value >= better {
			t.Errorf("%s: %d tools, %d undescribed parameters, score %+v", w.name, server.Tools, undescribed, server.Score)
		}
		better = server.Score.Value
	}
}

func TestTheErasOfTheSecondTypeScriptSDK(t *testing.T) {
	needNPMAndSandbox(t)
	dir := t.TempDir()
	shell(t, dir, "echo {} >package.json; npm install --ignore-scripts --no-audit @modelcontextprotocol/server@2.6.0")
	write(t, dir, "server.mjs", `
		import { McpServer } from "@modelcontextprotocol/server";
		import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
		const make = () => {
			const server = new McpServer({ name: "eras", version: "1.0.0" });
			server.registerTool("ping", { description: "Answer with nothing at all." }, async () => ({ content: [] }));
			return server;
		};
		if (process.argv[2] === "legacy") await make().connect(new StdioServerTransport());
		else serveStdio(make, process.argv[2] === "modern" ? { legacy: "reject" } : {});`)
	for mode, want := range map[string]string{"legacy": "2025-11-25", "modern": "2026-07-28", "both": "2026-07-28 2025-11-25"} {
		server := auditOffline(t, dir, "server.mjs", mode)
		if got := strings.Join(server.Protocols, " "); got != want || server.Name != "eras" || server.Tools != 1 || len(server.Findings) != 3 {
			t.Errorf("%s: %+v", mode, server)
		}
	}
}

func TestTheDemosRecordingIsWhatItsSourceLists(t *testing.T) {
	needNPMAndSandbox(t)
	dir := sampleRepo(t)
	replayed := referee(t, dir, "audit", "--base=main", "--format=json").expect(1).server()
	must(t, os.RemoveAll(filepath.Join(dir, ".github")))
	write(t, dir, "empty.yml", "")
	built := referee(t, dir, "audit", "--base=main", "--format=json", "--config=empty.yml").expect(1, "npm run build").server()
	built.Recipe = replayed.Recipe
	if diff := cmp.Diff(replayed, built); diff != "" {
		t.Error(diff)
	}
}

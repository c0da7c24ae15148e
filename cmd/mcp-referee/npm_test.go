package main

import (
	"os"
	"path/filepath"
	"slices"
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

// offline gives the arguments that audit a Node.js program as a command, but give it no network.
func offline(program string, flags ...string) []string {
	return slices.Concat([]string{"audit", "--fail-on=none", "--timeout=2m"}, flags,
		strings.Fields("-- bwrap --dev-bind / / --unshare-net --die-with-parent node "+program))
}

func auditOffline(t *testing.T, dir, program string) audit.Server {
	t.Helper()
	return referee(t, dir, offline(program, "--format=json")...).expect(0).server()
}

func TestTheOfficialServers(t *testing.T) {
	needNPMAndSandbox(t)
	dir := t.TempDir()
	better := 101.0
	want := []struct {
		name                        string
		tools, undescribed, classic int
	}{{"everything", 17, 1, 80}, {"memory", 9, 4, 66}, {"filesystem", 14, 18, 38}}
	shell(t, dir, "echo {} >package.json; npm install --ignore-scripts --no-audit "+
		"$(printf '@modelcontextprotocol/server-%s@"+officialVersion+" ' everything memory filesystem)")
	for _, w := range want {
		server := auditOffline(t, dir, "node_modules/@modelcontextprotocol/server-"+w.name+"/dist/index.js")
		undescribed := countRule(server, "tools/parameter-description-missing")
		if server.Tools != w.tools || undescribed != w.undescribed || server.Score.Classic != w.classic || server.Score.Value >= better {
			t.Errorf("%s: %d tools, %d undescribed parameters, score %+v", w.name, server.Tools, undescribed, server.Score)
		}
		better = server.Score.Value
	}

	const filesystem = "node_modules/@modelcontextprotocol/server-filesystem"
	fix := offline(filesystem+"/dist/index.js", "--fix", "--write", "--drafts", "--source", filesystem)
	referee(t, dir, fix...).expect(0, "Only the author can describe these (6)", "parameter `excludePatterns` of tool `search_files`")
	fixed := read(t, dir, filesystem+"/dist/index.js")
	server := referee(t, dir, append([]string{"audit", "--format=json"}, fix[1:]...)...).expect(0, "Fixed 0 of").server()
	if server.Tools != 14 || countRule(server, "tools/parameter-description-missing") != 5 || read(t, dir, filesystem+"/dist/index.js") != fixed {
		t.Errorf("after the fixes: %+v", server)
	}
}

func isProtocolTrouble(f audit.Finding) bool {
	return f.Category == audit.CategoryProtocol && f.Severity != audit.Info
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
		server := auditOffline(t, dir, "server.mjs "+mode)
		if got := strings.Join(server.Protocols, " "); got != want || server.Name != "eras" || server.Tools != 1 ||
			slices.ContainsFunc(server.Findings, isProtocolTrouble) {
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

func TestAFixThatBreaksTheServerIsWithheld(t *testing.T) {
	needNPMAndSandbox(t)
	dir := t.TempDir()
	write(t, dir, "package.json", `{"name":"files","type":"module","bin":"index.js","dependencies":{"@modelcontextprotocol/server":"2.6.0","zod":"4.1.12"}}`)
	// Only running shows that this z is zod/mini, whose schemas have no describe method.
	write(t, dir, "lean.js", `import { createRequire } from "node:module";
const load = createRequire(import.meta.url);
export const z = load(process.env.ZOD ?? "zod/mini");`)
	write(t, dir, "index.js", `import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "./lean.js";
const server = new McpServer({ name: "files", version: "1.0.0" });
server.registerTool("delete_file", {
  title: "Delete a file",
  inputSchema: z.object({ path: z.string() }),
  description: "Delete one file for good.",
}, async () => ({ content: [] }));
console.log("ready");
await server.connect(new StdioServerTransport());
`)
	referee(t, dir, "audit", "--fix", "--write", "--drafts").expect(1,
		"Describe parameter `path` of tool `delete_file`. It is withheld because with it the server fails at the start stage.")
	if source := read(t, dir, "index.js"); strings.Contains(source, ".describe(") || !strings.Contains(source, "destructiveHint: true") ||
		!strings.Contains(source, `console.error("ready")`) {
		t.Error(source)
	}
}

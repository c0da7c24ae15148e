package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/config"
)

func TestOnlyPicksTheFixesOfARule(t *testing.T) {
	t.Parallel()
	dir := sampleRepo(t)
	referee(t, dir, "audit", "--fix", "--only=annotations-missing").expect(2, "Did you mean `tools/annotations-missing`?")
	referee(t, dir, "audit", "--only=tools/annotations-missing").expect(2, "--only needs --fix")
	const rule = "tools/parameter-description-missing"
	server := referee(t, dir, "audit", "--sandbox=none", "--format=json", "--fix", "--write", "--drafts", "--only", rule).expect(1, "Fixed 1 of").server()
	for _, finding := range server.Findings {
		if finding.Fix != nil && finding.Rule != rule {
			t.Errorf("%s has a fix", finding.Rule)
		}
	}
	if source := read(t, dir, "src/tools.ts"); server.Trial.Proven != 1 || strings.Contains(source, `"destructiveHint": true`) ||
		!strings.Contains(source, "ID of the") {
		t.Errorf("%+v in:\n%s", server.Trial, source)
	}
}

func TestTestsCountOnlyWhereTheUneditedTreePassesThem(t *testing.T) {
	t.Parallel()
	for test, want := range map[string][]string{
		"":               {"Fixed 3 of", "Tests were not run; to have them run"},
		"rm -r src":      {"Fixed 3 of", "`rm -r src` still passes"},
		"echo no; false": {"Fixed 3 of", "Tests were not run on the fixes", "`echo no; false` failed"},
		"sleep 99":       {"Fixed 3 of", "Tests were not run on the fixes", "`sleep 99` did not finish"},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			dir := sampleRepo(t)
			file := strings.Replace(read(t, dir, config.Path), "    start:", "    test: '"+test+"'\n    start:", 1)
			must(t, os.WriteFile(filepath.Join(dir, config.Path), []byte(file), 0o644))
			referee(t, dir, "audit", "--sandbox=none", "--timeout=8s", "--fix", "--write", "--drafts").expect(1, want...)
		})
	}
}

func TestAFixThatBreaksTheTestsIsWithheld(t *testing.T) {
	needNPMAndSandbox(t)
	dir := t.TempDir()
	shell(t, dir, `git init -q; mkdir .github
cat >package.json <<'END'
{"name": "notes", "type": "module", "dependencies": {"@modelcontextprotocol/sdk": "1.32.3", "zod": "3.25.76"}}
END
cat >tools.js <<'END'
import { z } from "zod";
export function register(server) {
  server.tool("delete_note", "Deletes one note for good.", {
    id: z.string(),
  },
  async () => ({ content: [] }));
}
END
cat >index.js <<'END'
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { register } from "./tools.js";
const server = new McpServer({ name: "notes", version: "1.0.0" });
register(server);
await server.connect(new StdioServerTransport());
END
cat >tools.test.js <<'END'
import { register } from "./tools.js";
register({ tool: (name, description, schema, handler) => handler({ id: "1" }) });
END
echo 'servers: [{start: node index.js, test: node --test}]' >`+config.Path)
	server := referee(t, dir, "audit", "--timeout=3m", "--format=json", "--fix", "--write", "--drafts").
		expect(1, "tests pass without it, and not with it").server()
	if source := read(t, dir, "tools.js"); server.Trial.Proven != 1 || strings.Contains(source, "Hint") || !strings.Contains(source, "ID of the note") {
		t.Errorf("%+v in:\n%s", server.Trial, source)
	}
}

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func TestInitWritesWhatItDetectsAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	referee(t, t.TempDir(), "init", "--no-run").expect(2, "no MCP server was found")
	dir := sampleRepo(t)
	own := read(t, dir, config.Path)
	referee(t, dir, "init").expect(2, "is left as it is")
	printed := referee(t, dir, "init", "--print", "--no-run").expect(0, "name: notes", "build: npm run build", "start: node dist/index.js").stdout
	if read(t, dir, config.Path) != own {
		t.Error("the config was overwritten")
	}

	must(t, os.RemoveAll(filepath.Join(dir, ".github")))
	bare := program("", "init", dir)
	bare.Env = append(bare.Env, bareHost(t))
	finish(t, bare).expect(0, "the servers were not tried")
	if written := read(t, dir, config.Path); written != printed {
		t.Errorf("wrote\n%s\nand printed\n%s", written, printed)
	}

	write(t, dir, "package.json", `{"dependencies":{"@modelcontextprotocol/sdk":"1"}}`)
	must(t, os.Rename(filepath.Join(dir, "src/index.ts"), filepath.Join(dir, "src/parts.ts")))
	write(t, dir, "src/parts.ts", `import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js"; export const make = () => new McpServer({});`)
	referee(t, dir, "init", "--print", "--no-run").expect(1, "# This one failed at the detect stage")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	bare := program("", "doctor")
	bare.Env = append(bare.Env, bareHost(t))
	finish(t, bare).expect(1, "ok    git", "FAIL  sandbox", "bubblewrap")
	sandboxtest.Runner(t)
	referee(t, "", "doctor").expect(0, "ok    sandbox  bubblewrap", " limits ", " npm ")
}

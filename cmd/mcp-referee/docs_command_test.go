package main

import (
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/audit/toolref"
)

func TestDocsWritesAndChecksTheReference(t *testing.T) {
	t.Parallel()
	dir := replayed(t, `install: ""`)
	docs := func(flag string) finished { return referee(t, dir, "docs", "--sandbox=none", flag) }
	docs("--check").expect(2, "no Markdown file", toolref.Closing)
	write(t, dir, "README.md", "# Notes\r\n"+toolref.Opening+"\r\nKeep me.\r\n")
	docs("--write").expect(2, "README.md:2", "has no end")

	write(t, dir, "README.md", "# Notes\r\n"+toolref.Opening+"\r\n"+toolref.Closing+"\r\nKeep me.")
	docs("--check").expect(1, "README.md:2", "stale")
	docs("--write").expect(0, "updated")
	printed := referee(t, dir, "docs", "--", "sh", "recorded/replay.sh").expect(0, "required").stdout
	if got := read(t, dir, "README.md"); got != strings.ReplaceAll("# Notes\n"+printed+"Keep me.", "\n", "\r\n") {
		t.Errorf("%q", got)
	}
	docs("--check").expect(0, "up to date")
}

func TestAStaleReferenceIsNewOnceAndHasATriedFix(t *testing.T) {
	t.Parallel()
	dir := replayed(t, `install: ""`)
	write(t, dir, "server.json", `{"name": "io.github.a/notes", "description": "Notes.", "version": "latest"}`)
	shell(t, dir, "git init -qb main; git add .; git commit -qm base")
	write(t, dir, "README.md", toolref.Opening+"\n"+toolref.Closing+"\n")
	server := referee(t, dir, "audit", "--sandbox=none", "--base=main", "--format=json", "--fix", "--write", "--only=package/docs-stale").expect(0).server()
	if added := server.With(audit.StatusNew); len(added) != 1 || added[0].Location.File != "README.md" || server.Trial.Proven != 1 ||
		countRule(server, rules.ServerJSONRefused.ID) != 2 {
		t.Errorf("%+v", server)
	}
	referee(t, dir, "docs", "--check", "--", "sh", "recorded/replay.sh").expect(0)
}

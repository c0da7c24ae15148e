package main

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/config"
)

func TestAHostWithoutTheServersLanguageIsBlamedAndNotTheServer(t *testing.T) {
	t.Parallel()
	dir := sampleRepo(t)
	shell(t, dir, `git checkout -q main; git rm -q `+config.Path+`; git commit -qm detected`)
	cmd := program(dir, "audit", "--base=main", "--sandbox=none")
	cmd.Env = append(cmd.Env, bareHost(t))
	finish(t, cmd).expect(2, "the sandbox has no npm", "That is no fault of the server's")
}

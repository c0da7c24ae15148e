package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

func (c *auditCommand) checkFlags() error {
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{c.command != nil && len(c.command) == 0, "give the server's command after --, as in: audit -- node dist/index.js"},
		{c.Dir != "" && !c.isCheckout() || c.Catalog != "" && c.command != nil || c.URL != "" && (c.Catalog != "" || c.command != nil),
			"audit one thing: a folder, a --catalog, a --url, or a command after --"},
		{c.Header != nil && c.URL == "", "--header is for a server at a --url"},
		{c.Env != nil && c.URL != "", "--env is for a server that is started here; send a running one a --header"},
		{slices.ContainsFunc(c.Header, func(h string) bool { return !strings.Contains(h, ":") }),
			"write each --header as one argument of the form 'Name: value'"},
		{c.Base != "" && !c.isCheckout(), "--base compares a checkout; compare a catalog or a command with --base-catalog"},
		{c.BaseCatalog != "" && c.isCheckout(), "--base-catalog compares a catalog or a command; compare a checkout with --base"},
		{c.Cwd != "" && c.command == nil, "--cwd is for a command after --; for a checkout, set the server's `path` in the config"},
		{slices.ContainsFunc(c.Also, isNotFormatAndFile),
			"write each --also as text, json, sarif or markdown, then = and a file, as in --also json=report.json"},
		{c.Write && !c.Fix, "--write needs --fix"},
		{c.Only != nil && !c.Fix, "--only needs --fix"},
		{c.Drafts && !c.Write, "--drafts needs --fix --write"},
		{c.Write && c.Catalog != "" && c.Source == "", "--write needs the sources of the catalog; name their folder with --source"},
		{c.Write && c.URL != "" && c.Source == "", "--write needs the sources of the server; name their folder with --source"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	for _, id := range c.Only {
		if _, err := rules.Find(id); err != nil {
			return fmt.Errorf("--only: %w", err)
		}
	}
	if err := c.LLM.model().Check(); err != nil && c.Fix {
		return err
	}
	for _, dir := range []struct{ path, cure string }{
		{c.Dir, "audit a saved catalog with --catalog FILE, a running server with --url URL, and a command with -- CMD"},
		{c.Cwd, "--cwd names the one in which the command runs"},
		{c.Source, "--source names the one that holds the server's sources"},
	} {
		if info, err := os.Stat(cmp.Or(dir.path, ".")); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a folder; %s", dir.path, dir.cure)
		}
	}
	return c.check()
}

// warnOfCommand tells of what is allowed, but is hardly what was meant.
func (c *auditCommand) warnOfCommand(streams console) {
	if backend := sandbox.Backend(c.Checkout.Sandbox.Sandbox); backend == sandbox.Docker || backend == sandbox.Bubblewrap {
		streams.note("The command runs WITHOUT a sandbox: --sandbox %s is for a checkout. To confine a server, use `audit DIR`.", backend)
	}
	if _, err := exec.LookPath(c.command[0]); err != nil && len(c.command) == 1 && c.Cwd == "" && strings.Contains(c.command[0], " ") {
		streams.note("The command is taken as one program's name. Leave out the quotes, or write: -- sh -c 'COMMAND'")
	}
}

func isNotFormatAndFile(also string) bool {
	format, file, _ := strings.Cut(also, "=")
	return file == "" || !slices.Contains([]string{"text", "json", "sarif", "markdown"}, format)
}

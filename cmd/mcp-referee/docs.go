package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/scaffold"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/audit/toolref"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

type docsCommand struct {
	Dir     string        `arg:"" optional:"" help:"The checkout, with its Markdown files; the current folder by default."`
	Check   bool          `xor:"action" help:"Exit with status 1 if a reference is stale."`
	Write   bool          `xor:"action" help:"Update each reference between its markers."`
	Server  string        `placeholder:"NAME" help:"Only this server of the checkout, or the one that a command, a URL or a catalog stands for."`
	Catalog string        `placeholder:"FILE" help:"Take the tools from a saved catalog."`
	URL     string        `placeholder:"URL" help:"Take the tools from a running server."`
	Header  []string      `sep:"none" placeholder:"'NAME: VALUE'" help:"With --url: send this header; may be repeated."`
	Config  string        `placeholder:"FILE" help:"Use this config instead of .github/mcp-referee.yml."`
	Env     []string      `sep:"none" placeholder:"K=V" help:"Set a variable for the server; may be repeated."`
	Timeout time.Duration `placeholder:"DURATION" help:"Time for each stage, as for audit."`

	Checkout checkoutFlags `embed:"" group:"Sandbox"`

	// command is as in auditCommand.
	command []string
}

func (c *docsCommand) Run(ctx context.Context, streams console) error {
	c.Dir = cmp.Or(c.Dir, ".")
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; name the checkout, whose Markdown files are found by their markers", c.Dir)
	}
	var blocks []toolref.Block
	var err error
	if c.Check || c.Write {
		if blocks, err = c.findBlocks(); err != nil {
			return err
		}
	}
	servers, heads, err := c.list(ctx, streams)
	if err != nil {
		return err
	}
	if blocks == nil {
		return c.print(servers, heads, streams)
	}
	stale, judged := map[toolref.Block]string{}, 0
	for _, block := range blocks {
		n := block.Owner(servers)
		if n < 0 {
			return fmt.Errorf("%s: the marker must name one of the servers %s, as in %s", block, namesOf(servers), opening(servers[0].Name))
		} else if heads[n] == nil {
			continue
		}
		reference, err := referenceOf(heads[n])
		if err != nil {
			return err
		}
		if judged++; !block.Says(reference) {
			stale[block] = reference
		}
	}
	if judged == 0 {
		return fmt.Errorf("no reference is about %s; start one with the line %s", text.Quote(c.Server), opening(c.Server))
	}
	return c.settle(blocks, stale, streams)
}

func (c *docsCommand) findBlocks() ([]toolref.Block, error) {
	blocks, err := toolref.Find(c.Dir)
	if err == nil && blocks == nil {
		err = fmt.Errorf("no Markdown file in %s has the markers; put these two lines where the reference belongs:\n%s\n%s", c.Dir, toolref.Opening, toolref.Closing)
	}
	for _, block := range blocks {
		if fault := block.Fault(); fault != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", block, fault))
		}
	}
	return blocks, err
}

// list gives the checkout's servers, and the snapshot of each that was asked for.
func (c *docsCommand) list(ctx context.Context, streams console) (servers []toolref.Server, heads []*audit.Snapshot, err error) {
	reach := &auditCommand{Catalog: c.Catalog, URL: c.URL, Header: c.Header, command: c.command, Checkout: c.Checkout}
	reach.Config, reach.Env, reach.Timeout = c.Config, c.Env, c.Timeout
	if err := reach.checkFlags(); err != nil {
		return nil, nil, err
	}
	result, err := c.scan(ctx, reach, streams)
	if err != nil {
		return nil, nil, withBlame(err)
	} else if len(result.Servers) == 0 {
		noteEnclosingRepository(c.Dir, streams)
		return nil, nil, errors.New("no MCP server was found; give its command after --, or its `start` under `servers` in the config")
	}
	if reach.isCheckout() {
		for _, server := range result.Servers {
			servers, heads = append(servers, toolref.Server{Name: server.Head.Name, Folder: path.Clean(server.Head.Recipe.Path)}), append(heads, server.Head)
		}
	} else {
		if servers, err = c.unbuiltServers(reach, streams); err != nil {
			return nil, nil, err
		}
		switch {
		case len(servers) == 0 || len(servers) == 1 && c.Server != "":
			servers = []toolref.Server{{Name: cmp.Or(c.Server, result.Servers[0].Head.Name)}}
		case len(servers) > 1 && c.Server == "" && (c.Check || c.Write):
			return nil, nil, fmt.Errorf("%s has the servers %s; say with --server which one this is", c.Dir, namesOf(servers))
		case c.Server == "":
			servers = servers[:1]
		}
		heads = slices.Repeat([]*audit.Snapshot{result.Servers[0].Head}, len(servers))
	}
	for i, server := range servers {
		if c.Server != "" && server.Name != c.Server {
			heads[i] = nil
		}
	}
	if !slices.ContainsFunc(heads, func(head *audit.Snapshot) bool { return head != nil }) {
		return nil, nil, fmt.Errorf("there is no server %s; %s has %s", text.Quote(c.Server), c.Dir, namesOf(servers))
	}
	return servers, heads, nil
}

func (c *docsCommand) scan(ctx context.Context, reach *auditCommand, streams console) (*scan.Result, error) {
	streams, stop := streams.timed()
	defer stop()
	scanner := reach.scanner(c.Checkout, streams)
	scanner.LearnVariation, scanner.SkipPackages = true, true
	if !reach.isCheckout() {
		return reach.scanServer(ctx, scanner, nil, streams)
	}
	scratch, remove, err := sandbox.Scratch()
	if err != nil {
		return nil, err
	}
	defer func() { _ = remove() }()
	local, err := reach.localConfig(c.Dir, streams)
	if err != nil {
		return nil, err
	}
	runner, err := c.Checkout.runner(ctx, streams)
	if err != nil {
		return nil, err
	}
	return c.Checkout.scan(ctx, scanner, runner, c.Dir, scan.Trees{Head: path.Join(scratch, "head"), Config: &local.Config}, streams)
}

// unbuiltServers gives the servers that the checkout's config lists, or that are detected there.
func (c *docsCommand) unbuiltServers(reach *auditCommand, streams console) (servers []toolref.Server, err error) {
	local, err := reach.localConfig(c.Dir, streams)
	if err != nil {
		return nil, err
	}
	found, err := scaffold.Detect(c.Dir, local.Servers...)
	for _, server := range found {
		servers = append(servers, toolref.Server{Name: server.Name, Folder: path.Clean(server.Recipe.Path)})
	}
	return servers, err
}

func referenceOf(head *audit.Snapshot) (string, error) {
	if failure := head.Failure; failure != nil {
		return "", errors.New(text.Block(strings.TrimSpace(fmt.Sprintf("%s failed at the %s stage. %s\n%s", head.Name, failure.Stage, failure.Message, failure.Log))))
	}
	return toolref.Render(head.Catalog), nil
}

func (c *docsCommand) print(servers []toolref.Server, heads []*audit.Snapshot, streams console) error {
	var blocks []string
	for n, head := range heads {
		if head == nil {
			continue
		}
		reference, err := referenceOf(head)
		if err != nil {
			return err
		}
		marker := toolref.Opening
		if len(servers) > 1 {
			marker = opening(servers[n].Name)
		}
		blocks = append(blocks, marker+"\n\n"+reference+"\n"+toolref.Closing+"\n")
	}
	_, err := fmt.Fprint(streams.out, strings.Join(blocks, "\n"))
	return err
}

// settle writes the stale blocks, or fails for them.
func (c *docsCommand) settle(blocks []toolref.Block, stale map[toolref.Block]string, streams console) error {
	if len(stale) == 0 {
		streams.note("The tool reference is up to date.")
		return nil
	}
	outcome, status := "is stale; `mcp-referee docs --write` updates it", error(exitStatus(exitGateNotMet))
	if c.Write {
		if err := toolref.Write(c.Dir, stale); err != nil {
			return err
		}
		outcome, status = "was updated", nil
	}
	for _, block := range blocks {
		if stale[block] != "" {
			_, _ = fmt.Fprintf(streams.out, "%s: the tool reference %s.\n", block, outcome)
		}
	}
	return status
}

func opening(server string) string {
	return strings.Replace(toolref.Opening, "-->", strings.ReplaceAll(text.Line(server), ">", "")+" -->", 1)
}

func namesOf(servers []toolref.Server) string {
	return text.List(text.QuoteFew(each(servers, func(s toolref.Server) string { return s.Name }), 10), "and")
}

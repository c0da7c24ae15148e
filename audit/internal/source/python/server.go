package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// constructor is a call that makes a server, or the options that a low-level server starts with.
type constructor struct {
	call    *syntax.Node
	options record
	name    match.Pattern
	// initializes is set for InitializationOptions, whose instructions are the ones that are sent.
	initializes bool
}

// mount is the inclusion of one server in another.
type mount struct {
	parent *syntax.Node
	prefix match.Pattern
}

// readServerCall notes constructors and mounts, and reports whether call is one.
func (s *scanner) readServerCall(call value, given record) bool {
	name := lastName(call.node)
	if name == "mount" || name == "import_server" {
		given = given.named("server", "prefix")
		child, prefix := s.eval(given.valueOf("server")), given.valueOf("namespace", "prefix")
		if child.is("string") { // Early versions of fastmcp take the prefix first.
			child, prefix = s.eval(prefix), child
		}
		if m := (mount{s.eval(receiver(call)).node, s.text(prefix)}); child.is("call") && !slices.Contains(s.mounts[child.node], m) {
			s.mounts[child.node] = append(s.mounts[child.node], m)
		}
		return true
	}
	if !strings.Contains(name, "MCP") && !strings.HasSuffix(name, "Server") && name != "InitializationOptions" {
		return false
	}
	class := s.eval(call.field("function"))
	library := s.library(instanceOf(class))
	if !isSDK(library) || !slices.Contains([]string{"FastMCP", "MCPServer", "Server", "InitializationOptions"}, lastPart(library)) {
		return false
	}
	c := constructor{call: call.node, options: given.named("name"), initializes: name == "InitializationOptions"}
	if lastPart(library) == "FastMCP" {
		c.options = given.named("name", "instructions")
	}
	if s.classAttribute(class, class, "__init__").known() {
		c.options.site = nil // A subclass decides for itself what it takes.
	}
	c.name = s.text(c.options.valueOf("name", "server_name"))
	if s.nesting == 0 {
		s.servers = append(s.servers, c)
	}
	for _, tool := range s.items(given.valueOf("tools")) {
		if tool = s.eval(tool); tool.is("function_definition") {
			s.add(declaration{kind: audit.KindTool, evidence: registered, handler: tool, server: s.eval(call)})
		}
	}
	return true
}

// mountedAs reports whether mounting server puts the prefix before the names of its items.
func (s *scanner) mountedAs(server *syntax.Node, prefix string, depth int) bool {
	if depth == 0 {
		return false
	}
	return slices.ContainsFunc(s.mounts[server], func(m mount) bool {
		rest, ok := strings.CutSuffix(prefix, match.Fold(string(m.prefix)))
		return ok && (rest == "" || s.mountedAs(m.parent, rest, depth-1))
	})
}

// Server finds the constructor of the server that ran. The instructions may be in its InitializationOptions.
func (x *Index) Server(initializes bool) locator.Server {
	x.scanner.scan(lists.Filter(x.batch, func(file *workspace.File) bool {
		return x.isMarked[file] && match.ContainsAny(file.Text, "MCP(", "Server(", "InitializationOptions(", ".mount(")
	}))
	rivals := lists.Filter(x.scanner.servers, func(c constructor) bool { return x.inBatch[c.call.File] && (initializes || !c.initializes) })
	rivals = locator.Prefer(rivals, func(c constructor) bool { return c.name.MatchesVisibly(x.ServerName()) })
	rivals = locator.Prefer(rivals, func(c constructor) bool { return len(x.scanner.mounts[c.call]) == 0 })
	rivals = locator.Prefer(rivals, func(c constructor) bool { return c.name.Whole() && c.name.MatchesVisibly(x.ServerName()) })
	rivals = locator.Prefer(rivals, func(c constructor) bool { return x.IsAnchor(c.call.File.Path) })
	if len(rivals) == 0 {
		return locator.Server{}
	}
	project := x.project(rivals[0].call.File.Path)
	byHand := lists.Filter(x.scanner.servers, func(c constructor) bool {
		return initializes && c.initializes && x.project(c.call.File.Path) == project && (!c.name.Whole() || rivals[0].name.MatchesVisibly(string(c.name)))
	})
	if len(byHand) > 0 {
		rivals = byHand
	}
	c, sure := rivals[0], len(rivals) == 1
	server := locator.Server{At: c.call.Field("function").Span()}
	if given := c.options.get("instructions"); given != nil {
		server.Instructions = match.At(given.at.Span(), sure)
	}
	if sure {
		server.SetInstructions = func(text string) []match.Change { return x.evaluator().setText(c.options, "instructions", text, "") }
	}
	return server
}

package golang

import (
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// Server finds the constructor of the server that was listed.
func (x *Index) Server(bool) locator.Server {
	d, alone := x.server()
	if d == nil {
		return locator.Server{}
	}
	server := locator.Server{At: d.item.at.with(d.item.at.node.(*ast.CallExpr).Fun).span()}
	if e := d.options().entry("instructions"); e != nil {
		server.Instructions = match.At(e.key.span(), alone && e.earlier == nil)
	}
	if alone {
		server.SetInstructions = func(text string) []match.Change { return x.setInstructions(d, text) }
	}
	return server
}

// options is the object that holds a server's instructions.
func (d *declaration) options() *value {
	if given := d.item.get("options"); given != nil {
		options, _ := concrete(given, nil)
		return options
	}
	return d.item
}

// server picks the constructor of the server that was listed, and reports whether it has no rival.
func (x *Index) server() (*declaration, bool) {
	// A constructor is met once for each way to it. The best of these knows the most.
	knowledge := func(d *declaration) int { return 4*x.namesServer(d) + min(1, len(d.options().keys())) }
	var rivals []*declaration
	for _, d := range x.latest.servers {
		if i := slices.IndexFunc(rivals, func(rival *declaration) bool { return rival.item.at == d.item.at }); i < 0 {
			rivals = append(rivals, d)
		} else if knowledge(d) > knowledge(rivals[i]) {
			rivals[i] = d
		}
		if len(rivals) == maxViews {
			break
		}
	}
	const sampledTools = 8
	var tools []*view
	for _, name := range x.Names(audit.KindTool) {
		if views := x.views(audit.KindTool, name); len(views) > 0 {
			if tools = append(tools, views[0]); len(tools) == sampledTools {
				break
			}
		}
	}
	return locator.First(rivals, func(d *declaration) int {
		score := 100_000*x.namesServer(d) + 100*x.anchored(d.item.at)
		for _, tool := range tools {
			score += sharedFolders(d.item.at.file.Path, tool.nameAt().file.Path)
			if tool.origin != "" && (tool.origin == officialPackage) == (d.origin == officialPackage) {
				score += 1000
			}
		}
		return score
	})
}

// namesServer is 1 if a constructor gives the listed name, -1 if it gives another, and otherwise 0.
func (x *Index) namesServer(d *declaration) int {
	names := slices.DeleteFunc(d.names(), func(name *value) bool { return !name.isText() })
	switch {
	case len(names) == 0 || x.ServerName() == "":
		return 0
	case slices.ContainsFunc(names, func(name *value) bool { return name.text == x.ServerName() }):
		return 1
	}
	return -1
}

// serverAffinity is -1 for a place that is nearer to the constructor of a server with another name
// than to any that may be the listed one, and otherwise 0.
func (x *Index) serverAffinity(at site) int {
	own, other := -1, -1
	for _, d := range x.latest.servers[:min(len(x.latest.servers), maxItems)] {
		if shared := sharedFolders(d.item.at.file.Path, at.file.Path); x.namesServer(d) < 0 {
			other = max(other, shared)
		} else {
			own = max(own, shared)
		}
	}
	if own >= 0 && other > own {
		return -1
	}
	return 0
}

func sharedFolders(a, b string) int {
	as, bs := strings.Split(path.Dir(a), "/"), strings.Split(path.Dir(b), "/")
	shared := 0
	for shared < min(len(as), len(bs)) && as[shared] == bs[shared] {
		shared++
	}
	return shared
}

func (x *Index) setInstructions(server *declaration, text string) []match.Change {
	e := editor{index: x, home: server.item.at}
	args := server.item.at.node.(*ast.CallExpr).Args
	if last := len(args) - 1; server.origin == officialPackage && last == 1 && is[*ast.Ident](args[last]) && typeName(args[last]) == "nil" {
		options := "&" + e.qualified(e.home.file, officialPackage, "ServerOptions") + "{Instructions: " + strconv.Quote(text) + "}"
		e.replace(e.home.with(args[last]), e.home, options)
	} else {
		e.set(cursor{value: server.options(), sure: true, home: e.home}, locator.TextSetting("instructions", text))
	}
	return e.result()
}

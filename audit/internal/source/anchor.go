package source

import (
	"path"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// fallBackToFile gives each finding that has no location the first line of the server's anchor.
func (r *Result) fallBackToFile(files *workspace.Workspace, request Request) {
	if !slices.Contains(r.Locations, nil) {
		return
	}
	name := anchor(files, request)
	for i, location := range r.Locations {
		if location == nil && name != "" {
			r.Locations[i] = &audit.Location{File: name, Line: 1, Precision: audit.PrecisionFile}
		}
	}
}

// anchor is the file that best stands for the server, or "" if there is no file at all.
func anchor(files *workspace.Workspace, request Request) string {
	if len(request.Anchors) > 0 {
		return request.Anchors[0]
	}
	if code := slices.Concat(files.Sources(request.Dir, "")); len(code) > 0 {
		return code[0]
	}
	foreign := func(folder string) bool {
		return strings.HasPrefix(path.Base(folder), ".") || workspace.IsDependency(folder+"/")
	}
	for _, skip := range []func(string) bool{foreign, func(string) bool { return false }} {
		for _, dir := range []string{request.Dir, "."} {
			for name := range files.Walk(dir, skip) {
				return name
			}
		}
	}
	return ""
}

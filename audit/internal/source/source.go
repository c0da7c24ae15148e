// Package source finds the line that causes a finding, and turns its fix into an edit.
//
// Locate has a sealed child process search and parse the sources, checks the answer against the files,
// and returns locations and splices. Edits widens splices to whole lines, and Diff and Write show
// or apply those.
//
// The child runs package locator, which does what all languages share. To add a language, implement
// locator.Language and list it in languages.go. Package textsearch covers the languages that have none.
package source

import (
	"context"
	"fmt"
	"path"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Request asks where the findings of one server are declared.
type Request struct {
	// Root is the host folder with the sources. All other paths are slash paths relative to it.
	Root string
	// Dir is the server's folder, or "." for all of Root. Imports may lead out of it.
	Dir string
	// Anchors are files that stand for the server, best first. They need not exist.
	Anchors []string
	// Server is the name that goes into fingerprints.
	Server string
	// Findings should be all of the server's: a declaration that several tools share is edited
	// only if each of them asks for the same change.
	Findings []audit.Finding
	// Catalog is what the server listed, in the form that the child process can be sent. It may be nil.
	Catalog *audit.Catalog
}

// Result is the answer to a Request.
type Result struct {
	// Locations has an entry for each finding, in order. It is nil only if Root holds no file.
	Locations []*audit.Location
	// Excerpts has the line of each location that is more than a file.
	Excerpts []*audit.Excerpt
	// Comments has, for each finding, what the author wrote in the source about its subject.
	Comments []string
	// Remarks marks those that are no doc comment or docstring, and so may be about the code.
	Remarks []bool
	Splices []Splice
	// Degraded tells the user why locations are less precise than they could be, if they are.
	Degraded string
}

// Splice is one byte-level part of a finding's fix. Keep or drop all splices of a fingerprint.
type Splice struct {
	match.Change
	Fingerprint string

	// lines covers all the splices of the fix, which must be applied together.
	lines excerpt
}

// excerpt is a run of whole lines of a file.
type excerpt struct {
	first, last int
	offset      int
	text        string
}

// Locate places each finding and works out the splices that apply its fix. It fails only if Root
// cannot be opened or ctx ends.
func Locate(ctx context.Context, request Request) (Result, error) {
	return locate(ctx, request, defaultChild())
}

func locate(ctx context.Context, request Request, parser child) (Result, error) {
	folder, err := workspace.Open(request.Root, parser.limits.Files)
	if err != nil {
		return Result{}, err
	}
	defer folder.Close()
	return locateIn(ctx, folder, request, parser.search)
}

// searchFunc does a task in a folder. The text of an error completes the sentence "The source parser …".
type searchFunc func(context.Context, *workspace.Folder, task) (reply, error)

func locateIn(ctx context.Context, folder *workspace.Folder, request Request, search searchFunc) (Result, error) {
	files := folder.Workspace
	if len(request.Findings) == 0 {
		return Result{}, ctx.Err()
	}
	request.Dir = path.Clean(request.Dir)
	request.Anchors = existing(files, request.Anchors)

	found, failure := search(ctx, folder, newTask(request))
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	result := newResult(len(request.Findings))
	if failure == nil {
		failure = result.accept(files, request, found.Matches)
	}
	switch {
	case failure != nil:
		result = newResult(len(request.Findings))
		result.Degraded = fmt.Sprintf("Findings have no lines or suggested changes, because the source parser %v.", failure)
	case found.LimitHit != "":
		result.Degraded = fmt.Sprintf("Some findings may lack their line, because %s.", found.LimitHit)
	}
	result.fallBackToFile(files, request)
	return result, nil
}

func newResult(findings int) Result {
	return Result{
		Locations: make([]*audit.Location, findings), Excerpts: make([]*audit.Excerpt, findings),
		Comments: make([]string, findings), Remarks: make([]bool, findings),
	}
}

func existing(files *workspace.Workspace, names []string) []string {
	var found []string
	for _, name := range names {
		if name = path.Clean(name); files.IsFile(name) {
			found = append(found, name)
		}
	}
	return found
}

package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Diff shows edits to the files under root as a unified diff that `git apply` takes.
func Diff(root string, edits []audit.Edit) (string, error) {
	files, err := workspace.Open(root, workspace.DefaultLimits)
	if err != nil {
		return "", err
	}
	defer files.Close()
	revisions, err := revise(files.Workspace, edits)
	if err != nil {
		return "", err
	}
	var diff strings.Builder
	for _, revision := range revisions {
		name := revision.File.Path
		// As in git's own diffs, a tab marks the end of a name that holds a space.
		if strings.Contains(name, " ") {
			name += "\t"
		}
		diff.WriteString(udiff.Unified("a/"+name, "b/"+name, revision.File.Text, revision.Text))
	}
	return diff.String(), nil
}

// Write applies edits to the files under root. If one does not fit its file, or cannot be written, no file changes.
func Write(root string, edits []audit.Edit) error {
	files, err := workspace.Open(root, workspace.DefaultLimits)
	if err != nil {
		return err
	}
	defer files.Close()
	revisions, err := revise(files.Workspace, edits)
	if err != nil {
		return err
	}
	return files.Replace(revisions)
}

// revise works out the new text of each edited file, in order of name.
func revise(files *workspace.Workspace, edits []audit.Edit) ([]workspace.Revision, error) {
	edits = slices.SortedFunc(slices.Values(edits), func(a, b audit.Edit) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.StartLine, b.StartLine))
	})
	var revisions []workspace.Revision
	for len(edits) > 0 {
		file, err := files.Read(edits[0].File)
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		next := 1
		for ; len(edits) > 0 && edits[0].File == file.Path; edits = edits[1:] {
			edit := edits[0]
			if edit.StartLine < next || edit.EndLine < edit.StartLine {
				return nil, fmt.Errorf("the edit of %s:%d overlaps another or has no lines", edit.File, edit.StartLine)
			}
			if edit.EndLine > file.LineCount() || file.Lines(edit.StartLine, edit.EndLine) != edit.Old {
				return nil, fmt.Errorf("%s:%d has changed since it was audited; audit it again", edit.File, edit.StartLine)
			}
			text.WriteString(file.Lines(next, edit.StartLine-1) + edit.New)
			next = edit.EndLine + 1
		}
		text.WriteString(file.Lines(next, file.LineCount()))
		revisions = append(revisions, workspace.Revision{File: file, Text: text.String()})
	}
	return revisions, nil
}

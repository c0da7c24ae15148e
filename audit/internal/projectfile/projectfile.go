// Package projectfile reads a file of a project for the rules that judge it. It gives the spans
// of their findings, and the replacements of their fixes.
package projectfile

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// File is the text of a file. One that is absent, too large or behind a symlink has none.
type File struct {
	*workspace.File
	// JSON is nil unless the file holds JSON. Its offsets are those of Text.
	JSON *jsontree.Value
}

// Read reads a file by its slash path in the folder at the host path root.
func Read(root, name string) File {
	content, err := files.Read(root, name, workspace.DefaultLimits.FileBytes)
	if err != nil {
		content = nil
	}
	return New(name, string(content))
}

// New makes a File of a text.
func New(name, text string) File {
	body := strings.TrimPrefix(text, "\ufeff")
	return File{&workspace.File{Path: name, Text: text}, jsontree.Lenient([]byte(strings.Repeat(" ", len(text)-len(body)) + body))}
}

// Span is a range of the file's bytes.
func (f File) Span(start, end int) audit.Span {
	return audit.Span{File: f.Path, Start: start, End: end}
}

// At is the span of the value at a JSON Pointer, or else of the nearest value above it.
func (f File) At(pointer string) audit.Span {
	value := f.JSON
	for _, key := range jsontree.Keys(pointer) {
		if value.Step(key) == nil {
			break
		}
		value = value.Step(key)
	}
	return f.Span(value.Offset(), endOf(value))
}

func endOf(value *jsontree.Value) int { return value.Offset() + len(value.Raw()) }

// Replace puts text in place of a span, with the file's own line ends.
func (f File) Replace(span audit.Span, text string) audit.Replacement {
	if f.Text != "" {
		text = strings.ReplaceAll(text, "\n", f.Newline(span.Start))
	}
	return audit.Replacement{Span: span, Old: f.Text[span.Start:span.End], New: text}
}

// Set gives the value at a JSON Pointer a new spelling. If there is none, it becomes the last member of
// its parent, or the last element for the key "-". The parent must be an object or an array.
func (f File) Set(pointer, raw string) audit.Replacement {
	if f.JSON.At(pointer) != nil {
		return f.Replace(f.At(pointer), raw)
	}
	parent, key := f.parentOf(pointer)
	if parent.IsObject() {
		raw = string(jsontree.String(key)) + ": " + raw
	}
	siblings := childrenOf(parent)
	if len(siblings) == 0 {
		return f.Replace(f.Span(parent.Offset()+1, parent.Offset()+1), raw)
	}
	last, gap := siblings[len(siblings)-1], " "
	if f.LineOf(last.Offset()) > f.LineOf(parent.Offset()) {
		before, _ := f.LineAround(last.Offset())
		gap = "\n" + before[:len(before)-len(strings.TrimLeft(before, " \t"))]
	}
	return f.Replace(f.Span(endOf(last), endOf(last)), ","+gap+raw)
}

// Remove deletes the member or element at a JSON Pointer, which must exist, with its comma.
func (f File) Remove(pointer string) audit.Replacement {
	parent, _ := f.parentOf(pointer)
	siblings := childrenOf(parent)
	switch i := slices.Index(siblings, f.JSON.At(pointer)); {
	case i > 0:
		return f.Replace(f.Span(endOf(siblings[i-1]), endOf(siblings[i])), "")
	case len(siblings) > 1:
		end := endOf(siblings[0])
		return f.Replace(f.Span(parent.Offset()+1, end+strings.IndexByte(f.Text[end:], ',')+1), "")
	}
	return f.Replace(f.Span(parent.Offset()+1, endOf(parent)-1), "")
}

func (f File) parentOf(pointer string) (parent *jsontree.Value, key string) {
	cut := strings.LastIndexByte(pointer, '/')
	return f.JSON.At(pointer[:cut]), jsontree.Keys(pointer[cut:])[0]
}

func childrenOf(parent *jsontree.Value) []*jsontree.Value {
	children := slices.Clone(parent.Items())
	for _, member := range parent.Members() {
		children = append(children, member.Value)
	}
	return children
}

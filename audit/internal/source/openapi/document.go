package openapi

import (
	"net/url"
	"path"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	// maxValues bounds the memory that one file can take, and maxReferences the length of a chain of them.
	maxValues     = 1_500_000
	maxReferences = 16
)

// node is a value of a JSON or YAML file. Every method accepts nil, which stands for "absent".
type node struct {
	key, text string
	children  []*node
	file      *workspace.File
	// line and column count from 1, and give the key or else the value. In JSON, line is 0 and column is an offset.
	line, column int
}

// parse gives nil for a file that is not valid or is too large.
func parse(file *workspace.File) *node {
	values := 0
	for _, separator := range []string{"\n", ",", "[", "{", "- "} {
		values += strings.Count(file.Text, separator)
	}
	if values > maxValues {
		return nil
	}
	body := strings.TrimPrefix(file.Text, "\ufeff")
	if value := jsontree.Lenient([]byte(body)); value != nil {
		return fromJSON(file, value, len(file.Text)-len(body))
	}
	// The parser of the config takes many times the memory, and its positions drift.
	var document yaml.Node
	if yaml.Unmarshal([]byte(body), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return fromYAML(file, document.Content[0], map[*yaml.Node]*node{})
}

func fromJSON(file *workspace.File, value *jsontree.Value, skipped int) *node {
	n := &node{text: value.Text(), file: file, column: skipped + value.Offset()}
	for _, item := range value.Items() {
		n.children = append(n.children, fromJSON(file, item, skipped))
	}
	for _, member := range value.Members() {
		child := fromJSON(file, member.Value, skipped)
		closing := strings.LastIndexByte(file.Text[:child.column], '"')
		child.key, child.column = member.Key, strings.LastIndexByte(file.Text[:closing], '"')
		n.children = append(n.children, child)
	}
	return n
}

// fromYAML lets an alias share the children of its anchor, so that none is expanded.
func fromYAML(file *workspace.File, value *yaml.Node, anchors map[*yaml.Node]*node) *node {
	n := &node{text: value.Value, file: file, line: value.Line, column: value.Column}
	if anchor := anchors[value.Alias]; anchor != nil {
		n.text, n.children = anchor.text, anchor.children
	}
	for i, inner := range value.Content {
		child := fromYAML(file, inner, anchors)
		if value.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key := value.Content[i-1]
			child.key, child.line, child.column = key.Value, key.Line, key.Column
		}
		n.children = append(n.children, child)
	}
	if value.Anchor != "" {
		anchors[value] = n
	}
	return n
}

func (n *node) all() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		var found *node
		for _, child := range n.all() {
			if child.key == key {
				found = child
				break
			}
		}
		n = found
	}
	return n
}

func (n *node) textOf(key string) string {
	if child := n.get(key); child != nil {
		return child.text
	}
	return ""
}

// span covers the node's key.
func (n *node) span() match.Span {
	text, start := n.file.Text, n.column
	if n.line > 0 {
		start = n.file.LineStart(n.line)
		column := 0
		for offset := range text[start:] {
			if column++; column == n.column {
				start += offset
				break
			}
		}
	}
	if start < len(text) && (text[start] == '"' || text[start] == '\'') {
		start++
	}
	return match.Span{File: n.file.Path, Start: start, End: min(len(text), start+len(n.key))}
}

// load parses a file once.
func (x *Index) load(name string) *node {
	return x.documents.Get(name, func() *node {
		file, err := x.files.ReadAny(name)
		if err != nil {
			return nil
		}
		if x.budget -= len(file.Text); x.budget < 0 {
			return nil
		}
		return parse(file)
	})
}

// resolve follows $ref, within a file and to others of the repository. A URL leads nowhere.
func (x *Index) resolve(n *node) *node {
	for range maxReferences {
		reference := n.textOf("$ref")
		if reference == "" {
			break
		}
		from := n.file.Path
		n = x.targets.Get([2]string{from, reference}, func() *node {
			name, fragment, _ := strings.Cut(reference, "#")
			if name != "" {
				from = path.Join(path.Dir(from), name)
			}
			pointer, _ := url.PathUnescape(fragment)
			return x.load(from).get(jsontree.Keys(pointer)...)
		})
	}
	return n
}

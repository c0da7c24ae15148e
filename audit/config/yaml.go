package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	maxFileBytes = 64 << 10
	// maxNesting guards the parser, whose memory grows with the square of the depth.
	maxNesting = 20
)

// reader keeps the first fault, so that the code that reads the keys need not check each step.
type reader struct{ fault *Error }

// node is a YAML value together with the key that it stands under.
type node struct {
	reader *reader
	key    string
	line   int
	// value is nil for a null or absent value.
	value ast.Node
}

func parseDocument(file []byte) (node, *Error) {
	if len(file) > maxFileBytes {
		return node{}, &Error{1, fmt.Sprintf("The file is larger than %d KiB. Shorten it, for example with patterns in `ignore`.", maxFileBytes>>10)}
	}
	decoded, err := text.Decode(file)
	if err != nil || slices.Contains(decoded, 0) {
		return node{}, &Error{1, "The file is not text. Save it as UTF-8."}
	}
	source := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	tokens := lexer.Tokenize(source)
	if fault := checkTokens(tokens); fault != nil {
		return node{}, fault
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		line, message := 1, err.Error()
		if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
			line, message = located.GetToken().Position.Line, located.GetMessage()
		}
		return node{}, &Error{line, "This is not valid YAML: " + text.Quote(message) + "." + oddSpaceIn(source)}
	}
	root := node{reader: &reader{}, key: "the file", line: 1}
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.value != nil {
			return node{}, &Error{document.Body.GetToken().Position.Line, "The file holds a second YAML document. Remove the `---` before it."}
		}
		root = root.child(root.key, 1, document.Body)
	}
	return root, nil
}

// oddSpaceIn names a likely cause of a syntax error that no editor shows.
func oddSpaceIn(source string) string {
	for i, r := range source {
		if unicode.IsSpace(r) && r != ' ' && r != '\n' {
			return fmt.Sprintf(" Line %d has a tab or an unusual space (%U); use plain spaces.", 1+strings.Count(source[:i], "\n"), r)
		}
	}
	return ""
}

func checkTokens(tokens token.Tokens) *Error {
	depth, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.AnchorType, token.AliasType, token.MergeKeyType, token.TagType:
			return &Error{t.Position.Line, "YAML anchors, aliases and tags are not read. " +
				"Write the value out, and put quotes around one that starts with `*`, `&` or `!`."}
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(0, depth-1)
		default:
		}
		if dashes++; t.Type != token.SequenceEntryType && t.Type != token.MappingKeyType {
			dashes = 0
		}
		if depth > maxNesting || dashes > maxNesting {
			return &Error{t.Position.Line, fmt.Sprintf("The file nests deeper than %d levels, which no setting needs.", maxNesting)}
		}
	}
	return nil
}

func (n node) child(key string, line int, value ast.Node) node {
	if value != nil && value.Type() == ast.NullType {
		value = nil
	}
	return node{reader: n.reader, key: key, line: line, value: value}
}

func (n node) fail(format string, args ...any) {
	if n.reader.fault == nil {
		n.reader.fault = &Error{Line: n.line, Message: fmt.Sprintf(format, args...)}
	}
}

// entries are the values of a mapping, each under its key.
func (n node) entries() []node {
	mapping, ok := n.value.(*ast.MappingNode)
	if !ok {
		if n.value != nil {
			n.fail("Expected `key: value` pairs in %s.", n.label())
		}
		return nil
	}
	return lists.Map(mapping.Values, func(pair *ast.MappingValueNode) node {
		key := pair.Key.GetToken()
		return n.child(key.Value, key.Position.Line, pair.Value)
	})
}

func (n node) label() string {
	if n.key == "the file" {
		return n.key
	}
	return text.Quote(n.key)
}

type field struct {
	key  string
	read func(node)
}

// fields reads a mapping whose keys are known. A key without a value counts as left out.
func (n node) fields(fields ...field) {
	keys := lists.Map(fields, func(f field) string { return f.key })
	for _, entry := range n.entries() {
		switch i := slices.Index(keys, entry.key); {
		case i < 0:
			entry.fail("Unknown key %s in %s. %s", text.Quote(entry.key), n.label(), advise(entry.key, keys))
		case entry.value != nil:
			fields[i].read(entry)
		}
	}
}

func advise(word string, valid []string) string {
	if nearest := text.Nearest(strings.ToLower(word), valid); nearest != "" {
		return "Did you mean `" + nearest + "`?"
	}
	return "Use one of `" + strings.Join(valid, "`, `") + "`."
}

func (n node) items() []node {
	sequence, ok := n.value.(*ast.SequenceNode)
	if !ok {
		n.fail("%s must be a list. Start each entry with `- `.", n.label())
		return nil
	}
	return lists.Map(sequence.Values, func(value ast.Node) node { return n.child(n.key, value.GetToken().Position.Line, value) })
}

// text is a scalar as it was written, so that `1.10` and `yes` stay what they are.
func (n node) text() string {
	switch value := n.value.(type) {
	case nil:
		return ""
	case *ast.LiteralNode:
		return value.Value.Value
	case *ast.StringNode:
		if strings.ContainsRune(value.Value, 0) {
			n.fail("%s holds a NUL character, which no command or variable can. Remove it.", n.label())
		}
		return value.Value
	case ast.ScalarNode:
		return value.GetToken().Value
	}
	n.fail("%s must be a single value, not a list or a mapping.", n.label())
	return ""
}

func (n node) number(most float64) float64 {
	number, err := strconv.ParseFloat(n.text(), 64)
	if err != nil || math.IsNaN(number) || number < 0 || number > most {
		n.fail("%s is %s. Give a number from 0 to %g.", n.label(), text.Quote(n.text()), most)
	}
	return number
}

func (n node) wholeNumber() int {
	number, err := strconv.Atoi(n.text())
	if err != nil || number < 0 {
		n.fail("%s is %s. Give a whole number in plain digits, such as `8000`.", n.label(), text.Quote(n.text()))
	}
	return number
}

func oneOf[T ~string](n node, choices ...T) T {
	value := T(n.text())
	if !slices.Contains(choices, value) {
		names := lists.Map(choices, func(choice T) string { return string(choice) })
		n.fail("%s cannot be %s. %s", n.label(), text.Quote(string(value)), advise(string(value), names))
	}
	return value
}

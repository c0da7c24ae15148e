package javascript

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// style is how a file is written, so that new text can look like the old.
type style struct {
	quote rune
	// padding stands inside the braces of a one-line object.
	padding  string
	minified bool
}

func newStyle(root *syntax.Node) style {
	s := style{quote: '"', padding: " ", minified: strings.Contains(path.Base(root.File.Path), ".min.")}
	var singleQuoted, unpadded int
	root.Walk(func(n *syntax.Node) {
		switch text := n.Text(); {
		case n.Is("string") && !n.Parent.Is("jsx_attribute"):
			singleQuoted += vote(strings.HasPrefix(text, "'"))
		case n.Is("object") && len(n.Children) > 0 && n.File.LineOf(n.Start) == n.File.LineOf(n.End-1):
			unpadded += vote(!strings.HasPrefix(text, "{ "))
		case n.Is("program", "statement_block") && crowded(n.Children):
			s.minified = true
		}
	})
	if singleQuoted > 0 {
		s.quote = '\''
	}
	if unpadded > 0 {
		s.padding = ""
	}
	return s
}

func vote(yes bool) int {
	if yes {
		return 1
	}
	return -1
}

// crowded reports whether three statements in a row start on one long line. A long line alone
// proves nothing, since a description can make one.
func crowded(statements []*syntax.Node) bool {
	const longLine = 200
	for i := 2; i < len(statements); i++ {
		file := statements[i].File
		line := file.LineOf(statements[i].Start)
		if line == file.LineOf(statements[i-2].Start) && len(file.Lines(line, line)) > longLine {
			return true
		}
	}
	return false
}

// quoted writes text as a string literal. Whatever a reviewer could not see is escaped.
func (s style) quoted(text string) string {
	var out strings.Builder
	out.WriteRune(s.quote)
	for _, char := range text {
		switch {
		case char == s.quote || char == '\\':
			out.WriteString(`\` + string(char))
		case char == '\n':
			out.WriteString(`\n`)
		case unicode.IsPrint(char):
			out.WriteRune(char)
		default:
			for _, unit := range utf16.AppendRune(nil, char) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	out.WriteRune(s.quote)
	return out.String()
}

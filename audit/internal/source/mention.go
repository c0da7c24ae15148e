package source

import (
	"regexp"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// weight says how likely a mention of a name is to be its declaration.
type weight int

const (
	weightNone weight = iota
	weightPassing
	weightConstant
	weightDeclaration
)

const (
	maxNameBytes = 512
	// contextBytes is how far before a name its surroundings are read.
	contextBytes = 200
)

// Each of these matches the text that ends where a name, or its opening quote, begins.
var (
	inComment      = regexp.MustCompile(`(^|\n)[ \t]*(//|/?\*|#[^\[])[^\n]*$`)
	inDispatch     = regexp.MustCompile(`(\bcase|[=!]=)\s*$`)
	asName         = regexp.MustCompile(`(?i)((tool|prompt|resource|template)\w*\(|\b(name|uri|uri_?template)["']?\s*[:=])\s*$`)
	asConstant     = regexp.MustCompile(`=\s*$`)
	afterDecorator = regexp.MustCompile(`@[\w.]*(tool|prompt)\b[^\n]*\n([ \t]*[@)][^\n]*\n|[ \t]+\w+=[^\n]*\n)*[ \t]*(async )?def $`)
)

// mention is the best place so far where a name occurs.
type mention struct {
	span   match.Span
	weight weight
	// tied is set when another place is as good, so that neither is clearly the declaration.
	tied bool
}

// mentions finds names as whole quoted literals or as Python functions, in any language and
// without parsing. Its keys are the names to look for.
type mentions map[string]*mention

func (m mentions) scan(file *workspace.File) {
	text := file.Text
	for i := range len(text) {
		var start int
		var closer byte
		switch char := text[i]; {
		case char == '"' || char == '\'' || char == '`':
			start, closer = i+1, char
		case char == 'd' && strings.HasPrefix(text[i:], "def "):
			start, closer = i+len("def "), '('
		default:
			continue
		}
		length := strings.IndexByte(text[start:min(start+maxNameBytes, len(text))], closer)
		if length <= 0 {
			continue
		}
		best := m[text[start:start+length]]
		if best == nil {
			continue
		}
		span := match.Span{File: file.Path, Start: start, End: start + length}
		if closer != '(' {
			span.Start, span.End = span.Start-1, span.End+1
		}
		best.consider(span, weigh(text[max(0, span.Start-contextBytes):span.Start]))
	}
}

func (m *mention) consider(span match.Span, w weight) {
	if w > m.weight {
		*m = mention{span: span, weight: w}
	} else if w == m.weight {
		m.tied = true
	}
}

func weigh(before string) weight {
	switch {
	case inComment.MatchString(before) || inDispatch.MatchString(before):
		return weightNone
	case asName.MatchString(before) || afterDecorator.MatchString(before):
		return weightDeclaration
	case asConstant.MatchString(before):
		return weightConstant
	}
	return weightPassing
}

package source

import (
	"path"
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
	// contextBytes is how far around a name its surroundings are read, and nearbyBytes how far
	// from it the rest of its declaration may lie.
	contextBytes = 200
	nearbyBytes  = 1000
)

// Each of these matches the text that ends where a name, or its opening quote, begins.
var (
	inComment  = regexp.MustCompile(`(^|\n)[ \t]*(//|/?\*|#[^\[])[^\n]*$`)
	inDispatch = regexp.MustCompile(`(?i)(\b(case|when)|[=!]=|\b(equals|(call|invoke|execute)_?tool\w*)\()\s*$`)
	asName     = regexp.MustCompile(`(?i)((tool|prompt|resource|template)\w*(::new|\.new|\.builder|\.define)?\(|` +
		`(\b|tool_?|prompt_)(name|uri|uri_?template)(["']?\s*(:|=>?)|\(| )|\btool )\s*(cow::borrowed\()?$`)
	asConstant = regexp.MustCompile(`=\s*$`)
	namingItem = regexp.MustCompile(`(?i)(tool|prompt|resource)[^;{}]*\{?[^;{}]*$`)
)

var (
	// asArm matches the text after a name that labels an arm of a match or when.
	asArm       = regexp.MustCompile(`^\s*(=>|->|\.equals)`)
	describing  = regexp.MustCompile(`(?i)description|schema`)
	rustTests   = regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*mod \w+\s*\{`)
	notInAName  = strings.NewReplacer("_", "", "-", "")
	symbolStart = regexp.MustCompile(`^:\w+`)
)

// mention is the best place so far where a name occurs.
type mention struct {
	// description is how the item's listed description starts.
	description string

	span   match.Span
	weight weight
	// support counts the signs that tell places of one weight apart.
	support int
	// tied is set when another place is as good, so that neither is clearly the declaration.
	tied bool
	// signature is the parameter list of the function that is the item, if one is.
	signature match.Span
}

// mentions finds names in any language and without parsing: as whole quoted literals, as marked
// functions and classes, and in data files.
type mentions struct {
	byName map[string]*mention
	// byLetters finds a name from an identifier in another case style, and byEnding from one that lacks its prefix.
	byLetters, byEnding map[string][]*mention
	files               []*workspace.File
	// types remembers the types that were looked for, by file extension and name.
	types map[string]map[string][]passage
}

func lettersOf(name string) string { return strings.ToLower(notInAName.Replace(name)) }

func newMentions() *mentions {
	return &mentions{
		byName: map[string]*mention{}, byLetters: map[string][]*mention{}, byEnding: map[string][]*mention{},
		types: map[string]map[string][]passage{},
	}
}

func (m *mentions) want(name, description string) {
	const enoughBytes = 40
	if m.byName[name] != nil {
		return
	}
	// A source breaks lines and escapes quotes in its own way.
	if end := strings.IndexAny(description, "\n\"'\\"); end >= 0 {
		description = description[:end]
	}
	wanted := &mention{description: description[:min(len(description), enoughBytes)]}
	m.byName[name] = wanted
	m.byLetters[lettersOf(name)] = append(m.byLetters[lettersOf(name)], wanted)
	for _, ending := range endings(name) {
		m.byEnding[ending] = append(m.byEnding[ending], wanted)
	}
}

func (m *mentions) scan(file *workspace.File) {
	m.files = append(m.files, file)
	if !workspace.IsCode(file.Path) {
		m.scanData(file)
		return
	}
	text := file.Text
	if path.Ext(file.Path) == ".rs" {
		if tests := rustTests.FindStringIndex(text); tests != nil {
			text = text[:tests[0]]
		}
	}
	m.scanLiterals(file.Path, text)
	m.scanMarked(file.Path, text)
}

func (m *mentions) scanLiterals(name, text string) {
	ruby, python := path.Ext(name) == ".rb", path.Ext(name) == ".py"
	for i := range len(text) {
		span, ahead := match.Span{File: name, Start: i}, text[i:min(i+maxNameBytes, len(text))]
		var found string
		switch char := text[i]; {
		case char == '"' || char == '\'' || char == '`':
			found = ahead[1 : 1+max(0, strings.IndexByte(ahead[1:], char))]
			span.End = i + len(found) + 2
		case char == ':' && ruby:
			found = strings.TrimPrefix(symbolStart.FindString(ahead), ":")
			span.End = i + len(found) + 1
		case char == 'd' && python && strings.HasPrefix(ahead, "def "):
			found, _, _ = strings.Cut(ahead[len("def "):], "(")
			span.Start += len("def ")
			span.End = span.Start + len(found)
		default:
			continue
		}
		if wanted := m.byName[found]; wanted != nil {
			wanted.consider(text, span, weigh(text, span), 0)
		}
	}
}

// consider takes a place in text if it is the best so far, and reports whether it did.
func (m *mention) consider(text string, span match.Span, w weight, support int) bool {
	if w < m.weight || w == weightNone {
		return false
	}
	if m.description != "" && strings.Contains(text[max(0, span.Start-nearbyBytes):min(len(text), span.End+nearbyBytes)], m.description) {
		support += 4
	}
	if w == weightDeclaration && namingItem.MatchString(text[max(0, span.Start-contextBytes):span.Start]) {
		support++
	}
	if w == weightDeclaration && describing.MatchString(text[span.End:min(len(text), span.End+contextBytes)]) {
		support++
	}
	if w > m.weight || support > m.support {
		*m = mention{description: m.description, span: span, weight: w, support: support}
		return true
	}
	m.tied = m.tied || support == m.support && span != m.span
	return false
}

func weigh(text string, span match.Span) weight {
	before, after := text[max(0, span.Start-contextBytes):span.Start], text[span.End:min(len(text), span.End+contextBytes)]
	switch {
	case inComment.MatchString(before) || inDispatch.MatchString(before) || asArm.MatchString(after):
		return weightNone
	case asName.MatchString(before):
		return weightDeclaration
	case asConstant.MatchString(before):
		return weightConstant
	}
	return weightPassing
}

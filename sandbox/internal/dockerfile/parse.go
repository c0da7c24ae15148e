package dockerfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Refusal is a Dockerfile that will not be built.
type Refusal struct {
	Line   int
	Reason string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("line %d of the Dockerfile: %s", r.Line, r.Reason)
}

// instruction is one instruction, with its continuation lines joined.
type instruction struct {
	line    int
	keyword string
	flags   []string
	rest    string
}

func (i instruction) refuse(format string, args ...any) error {
	return &Refusal{i.line, fmt.Sprintf(format, args...)}
}

func (i instruction) String() string {
	return strings.Join(append(append([]string{i.keyword}, i.flags...), i.rest), " ")
}

var directivePattern = regexp.MustCompile(`^#\s*([A-Za-z]+)\s*=\s*(\S.*?)\s*$`)

func parse(source string) (instructions []instruction, escape string, err error) {
	escape = `\`
	var joined strings.Builder
	number, start, inDirectives := 0, 0, true
	for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
		number++
		if !utf8.ValidString(line) {
			return nil, "", &Refusal{number, "it is not UTF-8; save the file in that encoding"}
		}
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		directive := directivePattern.FindStringSubmatch(line)
		inDirectives = inDirectives && directive != nil
		if inDirectives && strings.EqualFold(directive[1], "escape") && directive[2] == "`" {
			escape = "`"
		}
		if text := strings.TrimSpace(line); text == "" || text[0] == '#' {
			continue
		}
		if start == 0 {
			start = number
		}
		line, continues := strings.CutSuffix(line, escape)
		joined.WriteString(line)
		if !continues {
			instructions, start = append(instructions, split(start, joined.String())), 0
			joined.Reset()
		}
	}
	if start != 0 {
		instructions = append(instructions, split(start, joined.String()))
	}
	return instructions, escape, nil
}

func split(line int, text string) instruction {
	keyword, rest := firstWord(strings.TrimSpace(text))
	i := instruction{line: line, keyword: strings.ToUpper(keyword), rest: rest}
	for strings.HasPrefix(i.rest, "--") {
		var flag string
		flag, i.rest = firstWord(i.rest)
		i.flags = append(i.flags, flag)
	}
	return i
}

func firstWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

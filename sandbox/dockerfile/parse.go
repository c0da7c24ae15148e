package dockerfile

import (
	"regexp"
	"strings"
	"unicode"
)

// Instruction is one instruction, with its continuation lines joined.
type Instruction struct {
	line int
	// Text is as it was written, and Keyword is in upper case.
	Text, Keyword string
	Flags         []string
	Args          string
}

func (i Instruction) String() string {
	return strings.Join(append(append([]string{i.Keyword}, i.Flags...), i.Args), " ")
}

var directivePattern = regexp.MustCompile(`^#\s*([A-Za-z]+)\s*=\s*(\S.*?)\s*$`)

// Parse splits a Dockerfile into instructions, and gives its escape character. It knows no here-documents: each of their lines is an instruction.
func Parse(source string) (instructions []Instruction, escape string) {
	escape = `\`
	var joined strings.Builder
	number, start, inDirectives := 0, 0, true
	for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
		number++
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
	return instructions, escape
}

func split(line int, text string) Instruction {
	i := Instruction{line: line, Text: strings.TrimSpace(text)}
	i.Keyword, i.Args = firstWord(i.Text)
	i.Keyword = strings.ToUpper(i.Keyword)
	for strings.HasPrefix(i.Args, "--") {
		var flag string
		flag, i.Args = firstWord(i.Args)
		i.Flags = append(i.Flags, flag)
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

package python

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	maxNoisyFiles = 20
	maxNoiseWords = 12
	// minNoiseWeight is how much of a line a statement must spell out, to be taken for its source.
	minNoiseWeight = 4
)

// findNoise finds the statement that printed a line to stdout.
func (x *Index) findNoise(line string, fix bool) match.Match {
	var best []*syntax.Node
	bestWeight := min(minNoiseWeight, max(1, pattern(line).weight()))
	for _, file := range x.noisyFiles(line) {
		x.loader.load(file.Path).Walk(func(n *syntax.Node) {
			if !n.Is("call") {
				return
			}
			for printed := range strings.SplitSeq(string(x.evaluator().printed(value{node: n})), "\n") {
				if weight := pattern(printed).weight(); weight >= bestWeight && pattern(printed).matches(line) {
					if weight > bestWeight {
						best, bestWeight = nil, weight
					}
					best = append(best, n)
					return
				}
			}
		})
	}
	if len(best) == 0 {
		return match.Match{}
	}
	m := at(best[0].Field("function"), len(best) == 1)
	if fix && len(best) == 1 {
		m.Changes = x.editor().toStderr(best[0])
	}
	return m
}

// noisyFiles lists the files that print, those with the most words of the line first.
func (x *Index) noisyFiles(line string) []*workspace.File {
	words := strings.FieldsFunc(line, func(char rune) bool { return !unicode.IsLetter(char) })
	var files []*workspace.File
	held := map[*workspace.File]int{}
	for _, file := range x.batch {
		if !strings.Contains(file.Text, "print(") && !strings.Contains(file.Text, "stdout.write(") {
			continue
		}
		files = append(files, file)
		for _, word := range words[:min(len(words), maxNoiseWords)] {
			if strings.Contains(file.Text, word) {
				held[file] += len(word)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b *workspace.File) int { return cmp.Compare(held[b], held[a]) })
	return files[:min(len(files), maxNoisyFiles)]
}

// printed is what a call writes to stdout, and empty for any other call.
func (e *evaluator) printed(call value) pattern {
	if name := lastName(call.node); name != "print" && name != "write" {
		return ""
	}
	given := e.arguments(call)
	switch target := given.get("file"); e.eval(call.field("function")).external {
	case "print", "rich.print":
		if target != nil && e.eval(target.value).external != "sys.stdout" {
			return ""
		}
	case "sys.stdout.write":
	default:
		return ""
	}
	var text pattern
	for i, argument := range given.positional {
		if separator := given.get("sep"); i > 0 && separator != nil {
			text += e.text(separator.value)
		}
		if len(text) < maxTextBytes {
			text += e.text(argument)
		}
	}
	return text
}

// toStderr makes a call of print or sys.stdout.write write to stderr.
func (ed editor) toStderr(call *syntax.Node) []match.Change {
	given := ed.arguments(value{node: call})
	sys, imports := ed.importModule(call, "sys")
	var changes []match.Change
	switch target := given.get("file"); {
	case sys == "":
	case lastName(call) == "write" && call.Field("function").Is("attribute"):
		changes = replacement(call.Field("function").Field("object"), sys+".stderr")
	case target != nil && call.Contains(target.at):
		changes = replacement(target.value.node, sys+".stderr")
	case target == nil:
		changes = ed.addEntry(given, "file", sys+".stderr")
	}
	return together(changes, imports)
}

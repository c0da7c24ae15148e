package python

import (
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	maxPrintFiles = 20
	maxPrintWords = 12
	// minPrintWeight is how much of a line a statement must spell out, to be taken for its source.
	minPrintWeight = 4
)

// Prints finds the calls that may have printed a line, in the files that hold the most of its words.
func (x *Index) Prints(line string) []locator.Print {
	words := strings.FieldsFunc(line, func(char rune) bool { return !unicode.IsLetter(char) })
	files := lists.Filter(x.batch, func(file *workspace.File) bool { return match.ContainsAny(file.Text, "print(", "stdout.write(") })
	files, _ = locator.ByWords(files, words[:min(len(words), maxPrintWords)])
	least := min(minPrintWeight, max(1, match.Pattern(line).Visible()))
	weigh := func(p match.Pattern) int { return p.Visible() * locator.Count(p.MatchesVisibly(line)) }
	var prints []locator.Print
	for _, file := range files[:min(len(files), maxPrintFiles)] {
		for _, n := range x.load(file.Path).Find("call") {
			if weight := locator.Heaviest(x.evaluator().printed(value{node: n}), weigh); weight >= least {
				toStderr := func() []match.Change { return x.evaluator().toStderr(n) }
				prints = append(prints, locator.Print{At: n.Field("function").Span(), Weight: weight, ToStderr: toStderr})
			}
		}
	}
	return prints
}

// printed is what a call writes to stdout, and empty for any other call.
func (e *evaluator) printed(call value) match.Pattern {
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
	var text match.Pattern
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
func (e *evaluator) toStderr(call *syntax.Node) []match.Change {
	given := e.arguments(value{node: call})
	sys, imports := e.importModule(call, "sys")
	var changes []match.Change
	switch target := given.get("file"); {
	case sys == "":
	case lastName(call) == "write" && call.Field("function").Is("attribute"):
		changes = replacement(call.Field("function").Field("object"), sys+".stderr")
	case target != nil && call.Contains(target.at):
		changes = replacement(target.value.node, sys+".stderr")
	case target == nil:
		changes = e.addEntry(given, "file", sys+".stderr")
	}
	return withImports(changes, imports)
}

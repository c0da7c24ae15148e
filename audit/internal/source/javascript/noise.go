package javascript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// maxNoiseFiles bounds the files that are parsed for one stray line, and maxNoiseWords the words
// of it that pick them.
const (
	maxNoiseFiles = 12
	maxNoiseWords = 16
)

var (
	// onStderr gives, for each function that writes to stdout, the one that writes to stderr.
	onStderr = map[string]string{
		"console.log": "console.error", "console.info": "console.error", "console.debug": "console.error",
		"process.stdout.write": "process.stderr.write",
	}
	loggerMethod = regexp.MustCompile(`(?i)^(log|info|debug|print|println|trace|success)$`)
	formatVerb   = regexp.MustCompile(`%[sdifjoO]`)
	noiseWord    = regexp.MustCompile(`\pL{3,}`)
)

// findNoise finds the statement that printed a stray line, by the literal parts of its arguments.
func (x *Index) findNoise(b *batch, f audit.Finding) match.Match {
	line := strings.TrimSpace(x.listing.Noise(f))
	if line == "" {
		return match.Match{}
	}
	var calls []*syntax.Node
	weights := map[*syntax.Node]int{}
	for _, file := range filesWithWords(b.files, noiseWord.FindAllString(line, maxNoiseWords)) {
		if m := x.loader.load(file.Path); m != nil {
			m.root.Walk(func(n *syntax.Node) {
				if weight := x.evaluator(nil).explains(n, line); weight > 0 {
					calls, weights[n] = append(calls, n), weight
				}
			})
		}
	}
	calls = keepBest(calls, func(n *syntax.Node) int { return weights[n] })
	calls = keepBest(calls, func(n *syntax.Node) int { return count(workspace.IsTypeScript(n.File.Path)) })
	if len(calls) == 0 {
		return match.Match{}
	}
	callee := asCall(calls[0]).callee
	quiet, direct := onStderr[callee.Text()]
	m := at(callee, len(calls) == 1)
	if direct && len(calls) == 1 && f.Fix != nil && len(f.Fix.Patch) == 0 {
		m.Changes = x.evaluator(nil).ifEditable([]match.Change{replacement(callee, callee, quiet)})
	}
	return m
}

// filesWithWords picks the files that hold the most of the words.
func filesWithWords(files []*workspace.File, words []string) []*workspace.File {
	held := map[*workspace.File]int{}
	var found []*workspace.File
	for _, file := range files {
		for _, word := range words {
			held[file] += len(word) * count(strings.Contains(file.Text, word))
		}
		if held[file] > 0 {
			found = append(found, file)
		}
	}
	slices.SortStableFunc(found, func(a, b *workspace.File) int { return cmp.Compare(held[b], held[a]) })
	return found[:min(len(found), maxNoiseFiles)]
}

// explains weighs how much of a line a call would print. It gives 0 for any other node.
func (e *evaluator) explains(n *syntax.Node, line string) int {
	const minLiteral = 4
	c := asCall(n)
	_, direct := onStderr[c.callee.Text()]
	if !direct && !loggerMethod.MatchString(c.name) {
		return 0
	}
	var printed []string
	for _, argument := range c.all() {
		printed = append(printed, string(e.text(term{node: argument})))
	}
	text := strings.Join(printed, " ")
	if len(printed) > 0 && formatVerb.MatchString(printed[0]) {
		text = formatVerb.ReplaceAllString(printed[0], hole) + hole
	}
	weight := 0
	for part := range strings.SplitSeq(text, "\n") {
		p, least := pattern(strings.TrimSpace(part)), minLiteral
		if !direct {
			// A logger adds a time or a level.
			p, least = hole+p+hole, minTelling
		}
		if p.matches(line) && (p.weight() >= least || p.whole()) {
			weight = max(weight, 2*p.weight()+count(direct))
		}
	}
	return weight
}

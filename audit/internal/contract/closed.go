package contract

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// failsOpen is one finding for all the flawed calls that were not refused for their flaw.
func (h callCheck) failsOpen() []audit.Finding {
	var accepted, alike, faults []string
	for _, answer := range h.Flawed {
		switch flaw := answer.String(); {
		case answer.Fault != "":
			faults = append(faults, flaw+" the server "+answer.Fault)
		case !answer.refused():
			accepted = append(accepted, flaw)
		case !h.distinct(answer):
			alike = append(alike, flaw)
		}
	}
	var actual []string
	if len(accepted) > 0 {
		actual = append(actual, "it succeeded "+text.List(text.FirstFew(accepted, mostListed), "and"))
	}
	if len(alike) > 0 {
		actual = append(actual, text.List(text.FirstFew(alike, mostListed),
			"and")+" it was refused just as the complete call was, which shows no check (the server "+h.Complete[0].describe()+")")
	}
	if actual = append(actual, faults...); len(actual) == 0 {
		return nil
	}
	return h.breach(FailsOpen, "/inputSchema", "a refusal when a required argument is left out or an unknown one is added, but %s. "+
		"Check the arguments before anything else, and say in the refusal what is wrong.", strings.Join(actual, "; and "))
}

// distinct reports whether a refusal can be told from the answer to the complete call. Numbers and
// times do not tell them apart, and nor does repeating the arguments.
func (h callCheck) distinct(flawed FlawedAnswer) bool {
	complete := h.Complete[0]
	if !complete.refused() || !equal(complete.Error.Get("code"), flawed.Error.Get("code")) {
		return true
	}
	usual, said := complete.body().Canonical(), flawed.body().Canonical()
	if flawed.blames(said) > flawed.blames(usual) {
		return true
	}
	echoed := map[string]bool{unknownName: true, unknownValue: true, "undefined": true, "null": true, "None": true, "nil": true}
	for _, word := range wordsOf(jsontree.Lenient(h.Call.Arguments).Canonical()) {
		echoed[word] = true
	}
	own := func(refusal string) []string {
		return slices.DeleteFunc(wordsOf(refusal), func(word string) bool { return echoed[word] })
	}
	return !slices.Equal(own(usual), own(said))
}

// blames counts how often a refusal names the flawed argument, other than beside its value.
func (f Flaw) blames(refusal string) int {
	if f.Without != "" {
		return strings.Count(refusal, f.Without)
	}
	return strings.Count(refusal, unknownName) - strings.Count(refusal, unknownValue)
}

var escapedSpace = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ")

// wordsOf gives the words of a JSON text that are the same on every run.
func wordsOf(document string) []string {
	return strings.FieldsFunc(text.WithoutVaryingParts(escapedSpace.Replace(document)), func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
}

package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"text/template"
)

// This file makes up tools. On average they are a little larger than those of public servers, which
// have 1 kB of JSON, a description of 280 characters and three parameters. Hardly a text repeats.

var (
	services = strings.Fields("billing catalog chat crm deploy docs drive fleet helpdesk inventory ledger " +
		"mail metrics payroll planner search shipping storage survey wiki")
	nouns = strings.Fields("account address alert article asset backup batch branch budget campaign channel cluster " +
		"comment contact contract dashboard dataset device " +
		"discount document draft event export folder group incident invoice label meeting member " +
		"milestone order payment pipeline project quote receipt release report " +
		"review schedule snapshot subscription task template thread ticket vendor webhook workspace")
	readingVerbs = strings.Fields("get list search compare validate")
	verbs        = append(strings.Fields("create update delete archive export assign restore"), readingVerbs...)
	qualifiers   = strings.Fields("active archived pending recent shared private overdue approved linked nested regional " +
		"internal verified scheduled pinned expired")
	facets = strings.Fields("id name status owner region limit cursor query labels priority language " +
		"format since until category currency version notes order_by filter")
	// In a sentence, N stands for a noun, Q for a qualifier, F for a facet, T for a tool and D for a number.
	sentences = []string{
		"Returns at most D results, sorted by F, with the Q N first.",
		"Use `T` first if you only know the F of the N.",
		"The caller needs access to the N and to each Q N that it refers to.",
		"Changes take up to D seconds to show in the Q N view.",
		"IMPORTANT: a Q N cannot be changed once its N is closed.",
		"If no N matches, the result is empty; try a wider F or leave out the F.",
		"For example, pass \"N-D\" to work on one Q N only.",
		"Do not use this for a Q N; see https://docs.example.com/api/N/D for the limits.",
		"\n\nArgs:\n    F: which Q N to read\n    F: the N to compare with (default: D)\n\nReturns:\n    The N as JSON.",
	}
	remarks = []string{
		"The F of the Q N, as shown by the N list.", "Only include a Q N whose F matches, up to D entries.",
		"Which N to use when the Q N has no F.", "Optional. Narrows the N to its Q F, e.g. \"N-D\".",
	}
)

type tool struct {
	Name, Title, Description string
	Parameters               []parameter
	// Annotated tools say whether they only read.
	Annotated, ReadOnly bool
}

type parameter struct {
	Name, Type, Description string
	Choices                 []string
	Required                bool
}

// generator gives the same words in each run.
type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 1))} }

func (g generator) pick(words []string) string { return words[g.IntN(len(words))] }

func (g generator) sentence(forms []string) string {
	var out strings.Builder
	form := g.pick(forms)
	for i, c := range form {
		switch alone := !isLetter(form, i-1) && !isLetter(form, i+1); {
		case alone && c == 'N':
			out.WriteString(g.pick(nouns))
		case alone && c == 'Q':
			out.WriteString(g.pick(qualifiers))
		case alone && c == 'F':
			out.WriteString(g.pick(facets))
		case alone && c == 'T':
			out.WriteString(g.pick(services) + "_search_" + g.pick(nouns))
		case alone && c == 'D':
			fmt.Fprint(&out, 2+g.IntN(500))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

func isLetter(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i]|' ' >= 'a' && text[i]|' ' <= 'z'
}

// tools each have a finding, since the first parameter lacks a description.
func (g generator) tools(count int) []tool {
	var tools []tool
	for taken := map[int]bool{}; len(tools) < count; {
		n := g.IntN(len(services) * len(verbs) * len(nouns))
		if taken[n] {
			continue
		}
		taken[n] = true
		service, verb, noun := services[n%len(services)], verbs[n/len(services)%len(verbs)], nouns[n/len(services)/len(verbs)]
		t := tool{
			Name: service + "_" + verb + "_" + noun, Title: pascal(verb) + " " + service + " " + noun,
			Description: fmt.Sprintf("%s a %s %s in %s.", pascal(verb), g.pick(qualifiers), noun, service),
			Annotated:   g.IntN(2) == 0, ReadOnly: slices.Contains(readingVerbs, verb),
			Parameters: []parameter{{Name: noun + "_ref", Type: "string", Required: true}},
		}
		for range 1 + g.IntN(7) {
			t.Description += " " + g.sentence(sentences)
		}
		for _, facet := range g.Perm(len(facets))[:g.IntN(9)] {
			p := parameter{Name: facets[facet], Type: g.pick([]string{"string", "string", "string", "number", "boolean"}), Required: g.IntN(4) == 0}
			if p.Description = g.sentence(remarks); g.IntN(3) == 0 {
				p.Description += " " + g.sentence(remarks)
			}
			if first := g.IntN(4 * len(qualifiers)); p.Type == "string" && first < len(qualifiers)-3 {
				p.Choices = qualifiers[first : first+3]
			}
			t.Parameters = append(t.Parameters, p)
		}
		tools = append(tools, t)
	}
	return tools
}

func pascal(snake string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Delims("«", "»").Funcs(template.FuncMap{
	"pascal": pascal,
	"json": func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	},
}).ParseFS(templateFiles, "templates/*"))

func render(name string, data any) string {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // The templates and their data are all this program's.
	}
	return out.String()
}

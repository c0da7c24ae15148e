package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

const longestBorrowedWording = 300

// wording indexes what the author has already written about parameters.
type wording struct {
	// documented holds, for each tool, what its own description says of its parameters.
	documented map[*item]map[string]string
	// shared holds, by parameter name and schema, a description that all tools which have one agree
	// on. It is empty where they disagree, or where the words are about their own tool.
	shared map[string]string
}

// describeParameter proposes a description: the author's words if there are any, else a draft.
// It is nil when there is nothing to say that the parameter's name does not.
func (s *server) describeParameter(tool *item, parameter jsontree.Member, pointer string) *audit.Fix {
	if !parameter.Value.IsObject() {
		return nil
	}
	if s.wording == nil {
		s.wording = indexWording(s.items[audit.KindTool])
	}
	documented := s.wording.documented[tool][parameter.Key]
	drafted := draftDescription(tool.action, parameter.Key)
	description := cmp.Or(documented, drafted, s.wording.shared[signature(parameter)])
	if description == "" || text.Line(description) != description || findInjection(description) != nil {
		return nil
	}
	fix := &audit.Fix{
		Title: fmt.Sprintf("Describe parameter %s of tool %s", text.Quote(parameter.Key), tool.label),
		Patch: []audit.PatchOp{{Op: "add", Path: pointer + "/description", Value: jsontree.String(description)}},
	}
	switch description {
	case documented:
	case drafted:
		fix.Question = "Is this wording right? It is a draft made from the names of the tool and the parameter; add any format or limit that a caller must know."
	default:
		fix.Question = "Does the parameter mean the same here? The wording is a draft taken from another tool's parameter of the same name."
	}
	return fix
}

func signature(parameter jsontree.Member) string {
	return parameter.Value.Canonical("description", "title") + parameter.Key
}

func indexWording(tools []*item) *wording {
	index := &wording{documented: map[*item]map[string]string{}, shared: map[string]string{}}
	for _, tool := range tools {
		index.documented[tool] = documentedParameters(tool.value.Get("description").Text())
		toolWords := append(slices.Clone(tool.action.words), "default") // A default that only prose states is that tool's own.
		for _, parameter := range parameters(tool) {
			description := strings.TrimSpace(parameter.Value.Get("description").Text())
			if description == "" {
				continue
			}
			earlier, seen := index.shared[signature(parameter)]
			if seen && earlier != description || len(description) > longestBorrowedWording || mentionsAny(description, toolWords, splitName(parameter.Key)) {
				description = ""
			}
			index.shared[signature(parameter)] = description
		}
	}
	return index
}

// mentionsAny reports whether a description uses one of words, in any inflection, other than the excepted.
func mentionsAny(description string, words, except []string) bool {
	description = strings.ToLower(description)
	return slices.ContainsFunc(words, func(word string) bool {
		stem := strings.TrimRight(word, "es")
		return len(stem) > 2 && !slices.Contains(except, word) && strings.Contains(description, stem)
	})
}

// documentedLine matches "name: text", "- name (type): text", ":param name: text" and "@param name - text".
var documentedLine = regexp.MustCompile("^(\\s*)(?:[-*•]\\s+|[:@]param\\s+)?[`*]*([\\w.-]+)[`*]*\\s*(?:\\([^()]*\\))?\\s*(?::|\\s-)\\s+(\\S.*)$")

// documentedParameters reads the parameter list that many descriptions carry, such as a docstring's
// Args. The first entry for a name counts: a later one belongs to an example or to the result.
func documentedParameters(description string) map[string]string {
	documented := map[string]string{}
	lines := strings.Split(strings.ReplaceAll(description, "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		heading := strings.ToLower(strings.Trim(lines[i], " \t#*"))
		if strings.HasPrefix(heading, "return") && strings.HasSuffix(heading, ":") || strings.HasPrefix(heading, "example") {
			break
		}
		match := documentedLine.FindStringSubmatch(lines[i])
		if match == nil {
			continue
		}
		indent, name, words := len(match[1]), match[2], strings.Fields(match[3])
		for i+1 < len(lines) && strings.TrimSpace(lines[i+1]) != "" && len(lines[i+1])-len(strings.TrimLeft(lines[i+1], " \t")) > indent {
			i++
			words = append(words, strings.Fields(lines[i])...)
		}
		if entry := strings.Join(words, " "); documented[name] == "" && len(entry) <= longestBorrowedWording {
			documented[name] = entry
		}
	}
	return documented
}

var (
	// identifiers are the words for parameters that say which thing a tool acts on.
	identifiers = wordSet("path id name url uri key slug")
	acronyms    = wordSet("id url uri")
	// facets are what a tool reads of a thing, so `get_file_info` acts on a file.
	facets       = wordSet("info information details metadata status content contents stats")
	prepositions = wordSet("by with for from to in into of on at as and or")
	fillers      = wordSet("a an the all one single multiple")
)

// draftDescription words a parameter that identifies the object of the tool's verb: `path` of
// `delete_file` is "Path of the file to delete."
func draftDescription(tool action, parameter string) string {
	words := splitName(parameter)
	if tool.verbAt < 0 || len(words) == 0 || tool.effect == effectUnknown || slices.ContainsFunc(tool.words, func(w string) bool { return conjunctions[w] }) {
		return ""
	}
	qualifier, identifier := words[:len(words)-1], strings.TrimSuffix(words[len(words)-1], "s")
	plural := identifier != words[len(words)-1]

	object := slices.DeleteFunc(slices.Clone(tool.words[tool.verbAt+1:]), func(word string) bool { return fillers[word] })
	if end := slices.IndexFunc(object, func(word string) bool { return prepositions[word] }); end >= 0 {
		object = object[:end]
	}
	purpose := " to " + strings.Replace(strings.Replace(tool.verb(), "lookup", "look up", 1), "shutdown", "shut down", 1)
	if len(object) > 1 && facets[object[len(object)-1]] {
		object, purpose = object[:len(object)-1], purpose+" the "+object[len(object)-1]+" of"
	}
	if len(object) == 0 || len(object) > 2 || !identifiers[identifier] {
		return ""
	}
	noun := object[len(object)-1]
	// With `list_notes`, a single `id` is that of something else, such as their folder.
	pluralNoun := strings.HasSuffix(noun, "s") && !strings.HasSuffix(noun, "ss")
	namesNoun := len(qualifier) == 0 || qualifier[len(qualifier)-1] == strings.TrimSuffix(noun, "s") && len(qualifier) <= len(object)
	if pluralNoun != plural || !namesNoun || identifiers[noun] {
		return ""
	}
	label := capitalise(identifier)
	if acronyms[identifier] {
		label = strings.ToUpper(identifier)
	}
	if plural {
		label += "s"
	}
	return label + " of the " + strings.Join(object, " ") + purpose + "."
}

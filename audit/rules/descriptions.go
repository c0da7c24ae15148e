package rules

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/internal/wordset"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var descriptionRules = citing(toolsPage, []Rule{
	{
		ID: "schema/nested-description-missing", Category: audit.CategoryDocs, Severity: audit.Info,
		Target:  audit.TargetMissingText,
		Summary: "A parameter below the top level has no description.",
		Reason: "A model must guess what to put there. A constant does not count, nor does a field that the description of its object or its tool names. " +
			"A definition that several tools share is reported once.",
		Before: exampleParameters(`"filter":{"type":"object","properties":{"since":{"type":"string"}}}`),
		After:  exampleParameters(`"filter":{"type":"object","properties":{"since":{"type":"string","description":"Earliest day, as YYYY-MM-DD."}}}`),
		check:  undescribedFields,
	},
	{
		ID: "schema/description-repeats-name", Category: audit.CategoryDocs, Severity: audit.Info,
		Summary: "The description of a tool or a parameter only repeats its name.",
		Reason: "It costs tokens and tells a model nothing. " +
			"A parameter with listed choices or a format does not count, nor does one that the tool's description lists.",
		Before: exampleParameters(`"user_id":{"type":"string","description":"The user ID."}`),
		After:  exampleParameters(`"user_id":{"type":"string","description":"ID of the notes' author, as given by list_users."}`),
		check:  both(eachTool(toolRepeatsName), eachTool(parametersRepeatNames)),
	},
})

func undescribedFields(s *server) {
	// owners holds, by a digest of its text, the tool that a shared definition is reported on.
	owners := map[string]*item{}
	eachTool(func(tool *item) {
		finder := fieldFinder{tool: tool, owners: owners, owned: map[*schematree.Node]bool{}, words: map[*jsontree.Value]map[string]bool{}}
		for _, n := range tool.input.Nodes {
			if finder.undescribed(n) {
				tool.reportf(n.Pointer(),
					"%s has no description, so a model must guess what to put there. Say what it means and what form it takes.", placeOf(tool, n))
			}
		}
	})(s)
}

// fieldFinder judges the nested properties of one tool.
type fieldFinder struct {
	tool   *item
	owners map[string]*item
	// owned and words are caches: whether a definition is this tool's to answer for, and the words of a description.
	owned map[*schematree.Node]bool
	words map[*jsontree.Value]map[string]bool
}

func (f *fieldFinder) undescribed(n *schematree.Node) bool {
	if !n.IsProperty() || n.Parent.Parent == nil || !n.IsObject() || !n.Used || described(n.Value, f.tool.input) {
		return false
	}
	if _, choices := n.Choices(); len(choices) == 1 || n.IsTest() {
		return false
	}
	// A branch that narrows a property need not describe it again.
	if n.Parent.IsBranch() && n.Parent.Parent.Get("properties").Get(n.Key) != nil {
		return false
	}
	for above := n.Parent; above != nil; above = above.Parent {
		if f.names(above.Get("description"), n.Key) || above.IsDefinition() && !f.owns(above) {
			return false
		}
	}
	return !f.names(f.tool.value.Get("description"), n.Key)
}

// names reports whether a description speaks of a field: in quotes, before a colon, or by a name that is no plain word.
func (f *fieldFinder) names(description *jsontree.Value, key string) bool {
	words, known := f.words[description]
	if !known {
		words = map[string]bool{}
		for word := range strings.FieldsSeq(description.Text()) {
			bare := strings.Trim(word, "`'\"*:,.;()[]{}")
			words[bare] = words[bare] || strings.ContainsAny(word, "`'\":{}") || len(splitName(bare)) > 1
		}
		f.words[description] = words
	}
	return words[key]
}

func (f *fieldFinder) owns(definition *schematree.Node) bool {
	owned, known := f.owned[definition]
	if !known {
		digest := definition.Key + text.Digest(string(definition.Raw()))
		if f.owners[digest] == nil {
			f.owners[digest] = f.tool
		}
		owned = f.owners[digest] == f.tool
		f.owned[definition] = owned
	}
	return owned
}

func toolRepeatsName(tool *item) {
	description := strings.TrimSpace(tool.value.Get("description").Text())
	if !tooShort(description) && onlyRepeats(description, tool.name) {
		tool.reportf("/description",
			"%s is described as %s, which its name already says. Add what it returns and when to use it.", tool.subject(), text.Quote(description))
	}
}

func parametersRepeatNames(tool *item) {
	var listed map[string]string
	for _, n := range tool.input.Nodes {
		description := n.Get("description").Text()
		if _, choices := n.Choices(); !n.IsProperty() || !n.Used || len(choices) > 0 || n.Get("format") != nil || !onlyRepeats(description, n.Key) {
			continue
		}
		if listed == nil {
			listed = documentedParameters(tool.value.Get("description").Text())
		}
		if listed[n.Key] == "" {
			tool.reportf(n.Pointer("description"),
				"%s is described as %s, which its name already says. Add its form, its unit or where to get it.", placeOf(tool, n), text.Quote(description))
		}
	}
}

var emptyWords = wordset.Of("a an the this of for to tool parameter param argument field value")

// onlyRepeats reports whether each word of a description, in the singular or plural, is in the name.
func onlyRepeats(description, name string) bool {
	const room = 32
	if description == "" || len(description) > 2*len(name)+room {
		return false
	}
	nameWords, repeats := splitName(name), false
	for piece := range strings.FieldsSeq(description) {
		for _, word := range splitName(piece) {
			inName := slices.ContainsFunc(nameWords, func(own string) bool { return own == word || own+"s" == word || own == word+"s" || own+"es" == word })
			if !inName && !emptyWords[word] {
				return false
			}
			repeats = repeats || inName
		}
	}
	return repeats
}

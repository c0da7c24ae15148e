package rules

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// The rules that client limits drive.
const (
	ruleNameFormat     = "tools/name-format"
	ruleNameLength     = "clients/name-too-long"
	ruleToolCount      = "clients/too-many-tools"
	ruleTextCut        = "clients/text-cut"
	ruleTitleRequired  = "clients/title-required"
	ruleHintsRequired  = "clients/hints-required"
	ruleRootCombinator = "clients/root-combinator"
	rulePropertyKey    = "clients/property-key"
	ruleRootProperties = "clients/properties-missing"
	ruleArrayItems     = "clients/array-items-missing"
	ruleLookaround     = "clients/pattern-lookaround"
	ruleDraft7         = "clients/draft-07-invalid"
	ruleOutputDialect  = "clients/output-dialect"
	ruleKeyword        = "clients/keyword-unsupported"
	ruleEnumType       = "clients/enum-not-string"
	ruleStringFormat   = "clients/format-unsupported"
	ruleOpenObject     = "clients/object-open"
	ruleOptionalField  = "clients/field-optional"
	ruleSchemaSize     = "clients/schema-too-large"
)

// The sources of several limits.
const (
	strictGuide        = "OpenAI's structured outputs guide"
	anthropicChecklist = "Anthropic's directory checklist"
	geminiReport       = "modelcontextprotocol/servers#1624"
	vsCodeNormaliser   = "toolSchemaNormalizer.ts in microsoft/vscode-copilot-chat"
)

// clientLimit is one thing that one product is reported not to take. None was reproduced here.
type clientLimit struct {
	profile audit.Client
	rule    string
	// product and effect make a clause of a message: "VS Code" "fails each request".
	product, effect string
	// says is the limit in words, for the manual.
	says string
	// most, of and words are the limit for the check: a maximum, what it counts where a rule counts
	// several things, and the keywords, formats, hints or punctuation concerned.
	most  int
	of    string
	words []string
	// source reported it at the date, a year or a month. Without a date, the source bears none that we know.
	source, date string
}

const (
	failsRequests = "fails each request that offers the tool"
	refusesTool   = "refuses the tool"
	rejectsServer = "does not accept the server"
)

var clientLimits = []clientLimit{
	{profile: audit.ClientClaude, rule: ruleNameFormat, product: "the Claude API", effect: failsRequests, most: 128, words: []string{"_", "-"},
		says: "A tool's name is at most 128 letters, digits, `_` and `-`.", source: "github/copilot-cli#2581"},
	{profile: audit.ClientClaude, rule: ruleNameFormat, product: "Claude Desktop", effect: refusesTool, most: 64,
		says: "A tool's name has at most 64 characters.", source: "loomle/loomle#168"},
	{profile: audit.ClientClaude, rule: rulePropertyKey, product: "the Claude API", effect: failsRequests, most: 64, words: []string{"_", ".", "-"},
		says:   "The key of a top-level property is at most 64 letters, digits, `_`, `.` and `-`.",
		source: "vantage-sh/vantage-mcp-server#43, freee/freee-mcp#15", date: "2025-07"},
	{profile: audit.ClientClaude, rule: ruleRootCombinator, product: "the Claude API", effect: failsRequests, words: []string{"oneOf", "anyOf", "allOf"},
		says: "No `oneOf`, `anyOf` or `allOf` at the root of an input schema.", source: "zereight/gitlab-mcp#550", date: "2026-06"},
	{profile: audit.ClientClaude, rule: ruleTextCut, product: "Claude Code", effect: "drops the rest", most: 2048,
		says: "The instructions and each tool's description are cut at 2,048 characters.", source: "anthropics/claude-code#41593"},
	{profile: audit.ClientClaude, rule: ruleOutputDialect, product: "Claude Code", effect: "failed calls to such tools in August 2026",
		says: "An output schema that declares draft-07 made calls fail. The report has since been closed.", source: "anthropics/claude-code#86142",
		date: "2026-08"},

	{profile: audit.ClientOpenAI, rule: ruleNameFormat, product: "the OpenAI API", effect: failsRequests, words: []string{"_", "-"},
		says: "A tool's name is letters, digits, `_` and `-`.", source: "openai/codex#8174", date: "2025-12"},
	{profile: audit.ClientOpenAI, rule: ruleRootProperties, product: "the OpenAI API", effect: failsRequests,
		says: "An input schema has `properties`, even if they are empty.", source: "nnemirovsky/iwdp-mcp#3", date: "2026-05"},
	{profile: audit.ClientOpenAI, rule: ruleLookaround, product: "the OpenAI API", effect: failsRequests,
		says: "A `pattern` has no lookahead or lookbehind.", source: "Dokploy/mcp#45, cline/cline#14019", date: "2026-09"},

	{profile: audit.ClientVSCode, rule: ruleArrayItems, product: "VS Code", effect: failsRequests,
		says: "An array has `items`.", source: vsCodeNormaliser},
	{profile: audit.ClientVSCode, rule: ruleDraft7, product: "VS Code", effect: failsRequests,
		says: "An input schema is valid under draft-07, whatever dialect it declares.", source: vsCodeNormaliser},
	{profile: audit.ClientVSCode, rule: ruleToolCount, product: "VS Code", effect: "makes people turn some off before it sends a request", most: 128,
		says: "A request has at most 128 tools.", source: "microsoft/vscode-copilot-release#11653", date: "2025"},

	{profile: audit.ClientCursor, rule: ruleNameLength, product: "Cursor", effect: "may filter the tool out", most: 59,
		says: "The names of a server and its tool are together under 60 characters.", source: "ComposioHQ/composio#2788", date: "2026-02"},

	{profile: audit.ClientGemini, rule: ruleKeyword, product: "Gemini", effect: refusesTool, words: []string{"exclusiveMinimum", "exclusiveMaximum"},
		says: "No `exclusiveMinimum` or `exclusiveMaximum`.", source: geminiReport, date: "2025"},
	{profile: audit.ClientGemini, rule: ruleEnumType, product: "Gemini", effect: refusesTool,
		says: "An `enum` holds only strings.", source: geminiReport, date: "2025"},
	{profile: audit.ClientGemini, rule: ruleStringFormat, product: "Gemini", effect: refusesTool, words: []string{"enum", "date-time"},
		says: "The `format` of a string is `enum` or `date-time`.", source: geminiReport, date: "2025"},

	{profile: audit.ClientOpenAIStrict, rule: ruleRootCombinator, product: "OpenAI's strict mode", effect: refusesTool,
		words: []string{"oneOf", "anyOf", "allOf"},
		says:  "The root of an input schema is one object, not a choice among several.", source: strictGuide},
	{profile: audit.ClientOpenAIStrict, rule: ruleKeyword, product: "OpenAI's strict mode", effect: refusesTool, words: []string{"allOf", "not", "if"},
		says: "No `allOf`, `not` or `if`.", source: strictGuide},
	{profile: audit.ClientOpenAIStrict, rule: ruleOpenObject, product: "OpenAI's strict mode", effect: refusesTool,
		says: "Each object has `additionalProperties: false`.", source: strictGuide + ", github/github-mcp-server#376"},
	{profile: audit.ClientOpenAIStrict, rule: ruleOptionalField, product: "OpenAI's strict mode", effect: refusesTool,
		says: "Each property is required.", source: strictGuide},
	{profile: audit.ClientOpenAIStrict, rule: ruleSchemaSize, product: "OpenAI's strict mode", effect: refusesTool, most: 5000, of: countedProperties,
		says: "A schema has at most 5,000 properties.", source: strictGuide},
	{profile: audit.ClientOpenAIStrict, rule: ruleSchemaSize, product: "OpenAI's strict mode", effect: refusesTool, most: 10, of: countedLevels,
		says: "Objects nest at most 10 deep.", source: strictGuide},
	{profile: audit.ClientOpenAIStrict, rule: ruleSchemaSize, product: "OpenAI's strict mode", effect: refusesTool, most: 1000, of: countedChoices,
		says: "A schema has at most 1,000 enum values.", source: strictGuide},

	{profile: audit.ClientAnthropicDirectory, rule: ruleNameFormat, product: "Anthropic's directory", effect: rejectsServer, most: 64,
		says: "A tool's name has at most 64 characters.", source: anthropicChecklist},
	{profile: audit.ClientAnthropicDirectory, rule: ruleTitleRequired, product: "Anthropic's directory", effect: rejectsServer,
		says: "Each tool has a title.", source: anthropicChecklist},
	{profile: audit.ClientAnthropicDirectory, rule: ruleHintsRequired, product: "Anthropic's directory", effect: rejectsServer,
		says: "Each tool is marked read-only, or states `destructiveHint`.", source: anthropicChecklist},

	{profile: audit.ClientOpenAIDirectory, rule: ruleHintsRequired, product: "OpenAI's directory", effect: rejectsServer,
		words: []string{readOnlyHint, destructiveHint, openWorldHint},
		says:  "Each tool states `readOnlyHint`, `destructiveHint` and `openWorldHint`.", source: "OpenAI's submission guidance for apps"},
}

// limitSet is some of the clientLimits.
type limitSet []clientLimit

// limitsOf gives the limits behind a rule, of every profile.
func limitsOf(rule string) limitSet {
	return limitSet(clientLimits).where(func(l clientLimit) bool { return l.rule == rule })
}

// limitsOf gives the limits behind a rule, of the chosen profiles.
func (s *server) limitsOf(rule string) limitSet {
	return limitsOf(rule).where(func(l clientLimit) bool { return slices.Contains(s.clients, l.profile) })
}

func (set limitSet) where(keep func(clientLimit) bool) limitSet { return lists.Filter(set, keep) }

// naming gives the limits that have the word.
func (set limitSet) naming(word string) limitSet {
	return set.where(func(l clientLimit) bool { return slices.Contains(l.words, word) })
}

// consequence says which clients break and how, as a clause.
func (set limitSet) consequence() string {
	return text.List(lists.Map(set, func(l clientLimit) string { return l.product + " " + l.effect }), "and")
}

// sources cites the limits, for a rule's manual entry.
func (set limitSet) sources() string {
	return strings.Join(lists.Distinct(lists.Map(set, func(l clientLimit) string { return l.source })), "; ")
}

// refusesName reports whether a name is longer than the limit, or has more than ASCII letters,
// digits and the limit's punctuation.
func (l clientLimit) refusesName(name string) bool {
	foreign := func(r rune) bool {
		plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !plain && !slices.Contains(l.words, string(r))
	}
	return name == "" || l.most > 0 && len([]rune(name)) > l.most || l.words != nil && strings.ContainsFunc(name, foreign)
}

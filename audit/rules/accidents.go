package rules

import "github.com/mcp-referee/mcp-referee/audit"

// accidentRules have no check here, since they need the base or the sources: audit.Compare applies them.
// Before is the head in their examples, and After is both the base and the mend.
var accidentRules = []Rule{
	{
		ID: audit.RuleParametersLost, Category: audit.CategorySchema, Severity: audit.Error, Source: "vercel/mcp-handler#107",
		Summary: "Most parameters of the base vanish at once, and were not deleted from the source.",
		Reason:  "No tool can be called properly. The usual cause is a schema library that the SDK cannot read.",
		Before:  `{"tools":[{"name":"read_note","inputSchema":{}},{"name":"find_notes","inputSchema":{}}]}`,
		After:   `{"tools":[{"name":"read_note","inputSchema":{"properties":{"id":{}}}},{"name":"find_notes","inputSchema":{"properties":{"text":{}}}}]}`,
	},
	{
		ID: audit.RuleDescriptionsLost, Category: audit.CategoryDocs, Severity: audit.Error, Source: "firecrawl/firecrawl-mcp-server, commit c0a05c3",
		Summary: "Most descriptions of the base's tools, parameters or prompts vanish at once, and were not deleted from the source.",
		Reason:  "A model is left with names alone. It takes three or more, and words that moved into the tool's description are not lost.",
		Before:  `{"tools":[{"name":"read"},{"name":"find"},{"name":"tag"}]}`,
		After: `{"tools":[{"name":"read","description":"Read a note."},{"name":"find","description":"Find notes."},` +
			`{"name":"tag","description":"Tag a note."}]}`,
	},
	{
		ID: audit.RuleDescriptionsUnlisted, Category: audit.CategoryDocs, Severity: audit.Error, Source: "firecrawl/firecrawl-mcp-server, commit c0a05c3",
		Summary: "The source has a description that does not reach the listing.",
		Reason: "Something between the declaration and the listing drops it, so writing it again does not help. " +
			"A parameter's description that the base did not list either is a warning.",
		Before: exampleParameters(`"text":{"type":"string"}`),
		After:  exampleParameters(`"text":{"type":"string","description":"Words to look for."}`),
	},
	{
		ID: audit.RuleObjectsClosed, Category: audit.CategorySchema, Severity: audit.Error, Source: "firecrawl/firecrawl-mcp-server, commit c0a05c3",
		Summary: "An object that took any fields on the base now takes none.",
		Reason:  "Its only valid value is `{}`. The usual cause is a converter that closes every object.",
		Before:  exampleParameters(`"filter":{"type":"object","additionalProperties":false}`),
		After:   exampleParameters(`"filter":{"type":"object"}`),
	},
}

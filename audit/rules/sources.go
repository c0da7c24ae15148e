package rules

import "cmp"

// The pages that the rules about items rest on.
const (
	specificationSite = "https://modelcontextprotocol.io/specification/"

	toolsPage     = specificationSite + "2025-11-25/server/tools"
	resourcesPage = specificationSite + "2025-11-25/server/resources"
	promptsPage   = specificationSite + "2025-11-25/server/prompts"
	basicsPage    = specificationSite + "2025-11-25/basic"
	schemaPage    = specificationSite + "2025-11-25/schema"

	jsonSchemaCore       = "https://json-schema.org/draft/2020-12/json-schema-core"
	jsonSchemaValidation = "https://json-schema.org/draft/2020-12/json-schema-validation"

	classicToolsSource     = "mcp-linter 1.0.0; " + toolsPage
	classicResourcesSource = "mcp-linter 1.0.0; " + resourcesPage
	classicPromptsSource   = "mcp-linter 1.0.0; " + promptsPage
)

// citing gives a source to those of a family's rules that name none of their own.
func citing(source string, rules []Rule) []Rule {
	for i := range rules {
		rules[i].Source = cmp.Or(rules[i].Source, source)
	}
	return rules
}

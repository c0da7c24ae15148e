package rules

import (
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var promptRules = citing(classicPromptsSource, []Rule{
	{
		ID: "prompts/name-missing", Category: audit.CategoryProtocol, Severity: audit.Error, classic: audit.Error,
		Summary: "A prompt has no name.",
		Reason:  "A prompt is fetched by its name, and strict clients refuse the whole list when one lacks it.",
		Before:  `{"prompts":[{"description":"Summarise a note."}]}`,
		After:   `{"prompts":[{"name":"summarise","description":"Summarise a note."}]}`,
		check:   unnamed(audit.KindPrompt, "it cannot be fetched"),
	},
	{
		ID: "prompts/duplicate-name", Category: audit.CategoryProtocol, Severity: audit.Error, classic: audit.Error,
		Summary: "Several prompts have the same name.",
		Reason:  "Only one of them can be fetched.",
		Before:  `{"prompts":[{"name":"summarise"},{"name":"summarise"}]}`,
		After:   `{"prompts":[{"name":"summarise"},{"name":"translate"}]}`,
		check:   repeated(audit.KindPrompt),
	},
	{
		ID: "prompts/description-missing", Category: audit.CategoryDocs, Severity: audit.Warning, classic: audit.Warning,
		Target:  audit.TargetMissingText,
		Summary: "A prompt has no description.",
		Reason:  "People choose a prompt from a menu by its description.",
		Before:  `{"prompts":[{"name":"summarise"}]}`,
		After:   `{"prompts":[{"name":"summarise","description":"Summarise a note."}]}`,
		check:   lacking(audit.KindPrompt, "description", "People choose a prompt by it. Say what the prompt is for."),
	},
	{
		ID: "prompts/argument-name-missing", Category: audit.CategoryProtocol, Severity: audit.Error, classic: audit.Error,
		Summary: "An argument of a prompt has no name.",
		Reason:  "Arguments are passed by name, so this one cannot be given.",
		Before:  `{"prompts":[{"name":"summarise","arguments":[{"description":"The note's id."}]}]}`,
		After:   `{"prompts":[{"name":"summarise","arguments":[{"name":"id","description":"The note's id."}]}]}`,
		check:   argumentsLacking("name", "so it cannot be passed. Give it one"),
	},
	{
		ID: "prompts/argument-description-missing", Category: audit.CategoryDocs, Severity: audit.Warning, classic: audit.Warning,
		Target:  audit.TargetMissingText,
		Summary: "An argument of a prompt has no description.",
		Reason:  "Clients show it beside the field that a person fills in.",
		Before:  `{"prompts":[{"name":"summarise","arguments":[{"name":"id"}]}]}`,
		After:   `{"prompts":[{"name":"summarise","arguments":[{"name":"id","description":"The note's id."}]}]}`,
		check:   argumentsLacking("description", "so people must guess what to enter. Say what it means"),
	},
})

func argumentsLacking(key, advice string) check {
	return each(audit.KindPrompt, func(prompt *item) {
		for i, argument := range prompt.value.Get("arguments").Items() {
			if argument.Get(key).HasText() {
				continue
			}
			label, identity := fmt.Sprintf("number %d", i+1), argument.Canonical()
			if name := argument.Get("name"); name.HasText() {
				label, identity = text.Quote(name.Text()), name.Text()
			}
			prompt.report(defect{pointer: fmt.Sprintf("/arguments/%d", i), digest: text.Digest(identity),
				message: fmt.Sprintf("Argument %s of prompt %s has no `%s`, %s.", label, prompt.label, key, advice)})
		}
	})
}

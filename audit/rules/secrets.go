package rules

import (
	"fmt"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

var secretRules = []Rule{
	{
		ID: "security/secret", Category: audit.CategorySecurity, Severity: audit.Error,
		Summary: "The server lists or prints a credential.",
		Reason: "What a server lists goes to every client, and from there to a model's provider and into logs. A key in a known format is an error. A " +
			"password in a URL, a JSON Web Token, or a random value that is named like a credential is a warning, since it may be an example. " +
			"Placeholders do not count, and the secret is masked in every output.",
		Source: "The token formats that their issuers publish; CWE-798.",
		Before: `{"resources":[{"uri":"postgres://app:k7Qw2rT9zLp4@db.internal/notes","name":"notes"}]}`,
		After:  `{"resources":[{"uri":"postgres://db.internal/notes","name":"notes"}]}`,
		check:  leakedSecrets,
	},
}

// leakedSecrets reports what masking found, at each place that has it.
func leakedSecrets(s *server) {
	if !s.HasMasks() {
		return
	}
	inspect := func(it *item, place func() string, pointer, content string) {
		for _, found := range s.MasksIn(content).Secrets() {
			d := defect{item: it, pointer: pointer, digest: text.Digest(found.Mask)}
			verb := "holds a secret"
			if !found.Certain {
				d.severity, verb = audit.Warning, "seems to hold a secret"
			}
			d.message = fmt.Sprintf("%s %s (%s), which every client receives. Remove it, and replace the secret if it is real.", place(), verb, found.Kind)
			s.report(d)
		}
	}
	var walk func(it *item, owner string, value *jsontree.Value, pointer string)
	walk = func(it *item, owner string, value *jsontree.Value, pointer string) {
		place := func() string { return fmt.Sprintf("The text at %s of %s", text.Quote(pointer), owner) }
		inspect(it, place, pointer, value.Text())
		for _, member := range value.Members() {
			inspect(it, place, pointer, member.Key)
			walk(it, owner, member.Value, bounded(pointer+jsontree.Pointer(member.Key)))
		}
		for i, element := range value.Items() {
			walk(it, owner, element, pointer+"/"+strconv.Itoa(i))
		}
	}
	walk(nil, "the server", s.Instructions(), "/instructions")
	walk(nil, "the server", s.ServerInfo(), "/serverInfo")
	walk(nil, "the server", s.Capabilities(), "/capabilities")
	for _, line := range s.Observed().StdoutNoise {
		inspect(nil, func() string { return "A line on stdout" }, "", line)
	}
	for _, it := range s.all {
		walk(it, string(it.kind)+" "+it.label, it.value, "")
	}
}

package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestOnlyAMaskThatMaskingWroteIsAFinding(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2c3D4e5", 4)
	for description, want := range map[string]int{
		"Shows a token as (masked-GitHub-token-1a2b).":               0,
		"Shows a password as (masked-credential).":                   0,
		"Such a text ends in (masked-order)":                         0,
		"Uses " + token + ".":                                        1,
		"Shows (masked-AWS-access-key-1a2b) and uses " + token + ".": 1,
	} {
		security := func(catalog *audit.Catalog) []audit.Finding {
			return slices.DeleteFunc(Lint(catalog.Mask(), nil), func(f audit.Finding) bool { return f.Category != audit.CategorySecurity })
		}
		catalog := parse(t, `{"instructions":"`+description+`","tools":[{"name":"show","description":"`+description+`"}]}`)
		findings := security(catalog)
		if len(findings) != 2*want || slices.ContainsFunc(findings, func(f audit.Finding) bool { return !strings.Contains(f.Message, "(GitHub token)") }) {
			t.Errorf("%s: %+v", description, findings)
		}
		// Saving a saved catalog must lose nothing either.
		for range 2 {
			file, err := catalog.Mask().Encode()
			if err != nil || strings.Contains(string(file), token) {
				t.Fatalf("%v\n%s", err, file)
			}
			catalog = parse(t, string(file))
			if diff := cmp.Diff(findings, security(catalog)); diff != "" {
				t.Errorf("%s, once saved: %s", description, diff)
			}
		}
	}
}

func TestEveryMaskOfASavedCatalogIsASecretUnlessItSaysOtherwise(t *testing.T) {
	findings := Lint(parse(t, `{"version":1,"tools":[{"name":"show","description":"Uses (masked-GitHub-token-1a2b)."}]}`).Mask(), nil)
	if !slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Rule == "security/secret" && f.Severity == audit.Error }) {
		t.Errorf("%+v", findings)
	}
}

package audit

import (
	"slices"
	"strings"
	"testing"
)

func TestDiscrepancies(t *testing.T) {
	catalog := func(file string) *MaskedCatalog {
		parsed, err := ParseCatalog([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		return parsed.Mask()
	}
	const checkout = `{"serverInfo":{"version":"1"},"resources":[{"uri":"file:///work/a"}],"tools":[{"name":"find","description":"Looks in /work.",` +
		`"inputSchema":{"type":"object","properties":{"q":{"type":["string","null"],"description":"Words."},"in":{"enum":["/work"]}}}}]}`
	for want, edits := range map[string][]string{
		"": {`"1"`, `"2"`, "/work", "/", `"type":["string","null"]`, `"anyOf":[{"type":"string"},{"type":"null"}]`, `"type":"object"`,
			`"type":"object","additionalProperties":false`},
		"it lacks tool `find`; it adds tool `seek`":                {"find", "seek"},
		"it lacks parameter `in` of tool `find`":                   {`,"in":{"enum":["/work"]}`, ""},
		"it lacks the description of parameter `q` of tool `find`": {`,"description":"Words."`, ""},
		"parameter `q` of tool `find` is now required":             {`"type":"object"`, `"type":"object","required":["q"]`},
	} {
		if got := strings.Join(Discrepancies(catalog(strings.NewReplacer(edits...).Replace(checkout)), catalog(checkout)), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPackagesFaultIsNewOnlyIfTheBaseIsKnownToLackIt(t *testing.T) {
	// A side is "works", "not-tried", "differs", or "broken" followed by its known faults.
	side := func(words string) *Snapshot {
		s := &Snapshot{Catalog: (&Catalog{}).Mask(), Package: &Package{State: PackageWorks}}
		finding := Finding{Rule: RulePackageDiffers, Category: CategoryPackage, Severity: Error, Kind: KindServer}
		switch words {
		case "works":
			return s
		case "not-tried":
			s.Package.State = PackageNotTried
			return s
		case "differs":
		default:
			finding.Rule = RulePackageBroken
			for fault := range strings.FieldsSeq(words) {
				finding.Occurrences = append(finding.Occurrences, Occurrence{Digest: fault, Severity: Error})
			}
		}
		s.Findings = []Finding{finding}
		return s
	}
	for _, c := range []struct {
		base, head string
		want       []Status
	}{
		{"works", "broken", []Status{StatusNew}},
		{"differs", "broken", []Status{StatusNew}},
		{"broken shebang", "broken shebang", []Status{StatusExisting}},
		{"broken shebang", "broken shebang file", []Status{StatusNew}},
		{"broken file", "broken dependency", []Status{StatusExisting}},
		{"broken shebang", "differs", []Status{StatusExisting, StatusFixed}},
		{"broken shebang", "works", []Status{StatusFixed}},
		{"broken shebang", "not-tried", nil},
	} {
		server := Compare(side(c.head), side(c.base), Policy{})
		var got []Status
		for _, f := range server.Findings {
			got = append(got, f.Status)
		}
		if !slices.Equal(got, c.want) || (len(server.Blockers) > 0) != slices.Contains(c.want, StatusNew) {
			t.Errorf("%s to %s: %v, blocked by %q; want %v", c.base, c.head, got, server.Blockers, c.want)
		}
	}
}

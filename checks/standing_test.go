package checks

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestOnlyAnAuditShowsThatAFindingIsFixed(t *testing.T) {
	f := finding(audit.StatusNew, audit.CategoryDocs, 1)
	with := func(status audit.Status) audit.Server { return audited(finding(status, audit.CategoryDocs, 1)) }
	failed := func(name string) audit.Server { return audit.Server{Name: name, Failure: &audit.Failure{}} }
	of := func(servers ...audit.Server) audit.Report { return audit.NewReport(servers) }
	for name, test := range map[string]struct {
		report audit.Report
		// withoutKey is for a suggestion that does not name its server.
		fixed, withoutKey bool
	}{
		"still new":             {of(with(audit.StatusNew)), false, false},
		"now on the base too":   {of(with(audit.StatusExisting)), false, false},
		"only on the base":      {of(with(audit.StatusFixed)), true, true},
		"gone":                  {of(audited()), true, true},
		"no server is left":     {of(), true, true},
		"its server failed":     {of(failed("s")), false, false},
		"renamed, and failed":   {of(failed("t")), false, false},
		"another server failed": {of(audited(), failed("t")), true, false},
		"a fault of ours":       {audit.Problem{}.Report(), false, false},
	} {
		known, fingerprints := standing(test.report), []string{"00", f.Fingerprint("s")}
		if known.Fixed(serverKey("s"), fingerprints) != test.fixed || known.Fixed("", fingerprints) != test.withoutKey {
			t.Errorf("%s: %+v", name, known)
		}
	}
}

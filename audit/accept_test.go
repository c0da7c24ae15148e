package audit

import "testing"

func TestAnAcceptedLineOnStdoutCoversOneThatTookItsPlace(t *testing.T) {
	const strayLineRule = "protocol/stdout-pollution"
	targets := map[string]Target{strayLineRule: TargetStdoutLine}
	raising := func(rule string, digests ...string) Report {
		var server Server
		for _, digest := range digests {
			server.Findings = append(server.Findings,
				Finding{Rule: rule, Target: targets[rule], Kind: KindServer, Severity: Error, Status: StatusNew, Digest: digest})
		}
		return Report{Servers: []Server{server}}
	}
	first, second := raising(strayLineRule, "ready", "/tmp/aB"), raising(strayLineRule, "/var/cD")
	if !first.Covers(raising(strayLineRule, "ready", "/tmp/eF")) ||
		!raising(strayLineRule, "ready", "/tmp/eF", "/var/gH").CoveredBy([]Report{first, second}, Gate{}) {
		t.Error("a line with another random name is not covered")
	}
	for name, other := range map[string]Report{
		"a further line":           raising(strayLineRule, "ready", "/tmp/eF", "more"),
		"one beside the same ones": raising(strayLineRule, "ready", "/tmp/aB", "more"),
		"another rule":             raising("security/secret", "key"),
	} {
		if first.Covers(other) {
			t.Errorf("%s is covered", name)
		}
	}
	if raising("security/secret", "key").Covers(raising("security/secret", "token")) {
		t.Error("another secret is covered")
	}
}

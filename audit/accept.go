package audit

import (
	"regexp"
	"strings"
)

// Accept gives the report as let through by the named person.
func (r Report) Accept(login string) Report {
	r.Verdict, r.AcceptedBy = VerdictAccepted, login
	return r
}

// Covers reports whether someone who accepted r has seen all that other holds against its change.
func (r Report) Covers(other Report) bool {
	seen := r.objections()
	for objection := range other.objections() {
		if !seen[objection] {
			return false
		}
	}
	return true
}

// objection is one thing that a report holds against a change.
type objection struct{ server, kind, identity string }

// figure is left out of a blocker, since a score or a token count moves with the base.
var figure = regexp.MustCompile(`\d+(\.\d+)?`)

func (r Report) objections() map[objection]bool {
	all := map[objection]bool{}
	if r.Problem != nil {
		all[objection{"", "problem", r.Problem.Title}] = true
	}
	for _, server := range r.Servers {
		add := func(kind string, identity ...string) {
			all[objection{server.Name, kind, strings.Join(identity, " ")}] = true
		}
		if server.Failure != nil {
			add("failure", string(server.Failure.Stage))
		}
		for _, finding := range server.Raised() {
			add("finding", finding.Fingerprint(server.Name), string(finding.Severity))
		}
		for _, change := range server.Changes {
			if change.Breaking {
				add("change", change.Message)
			}
		}
		for _, blocker := range server.Blockers {
			add("blocker", figure.ReplaceAllString(blocker, ""))
		}
	}
	return all
}

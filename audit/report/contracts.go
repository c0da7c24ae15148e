package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const oldBreachesHeading = "Breaches that the base has too, and that still block"

// guaranteeLists are the states that get a list. A breach is shown as a finding.
var guaranteeLists = []struct {
	state   audit.GuaranteeState
	heading string
}{
	{audit.GuaranteeNotRun, "Contracts and calls that were not run"},
	{audit.GuaranteeHeld, "Contracts and calls that held"},
}

func oldDebt(server audit.Server) []audit.Finding {
	return slices.DeleteFunc(server.With(audit.StatusExisting), audit.Finding.IsBreach)
}

func oldBreaches(server audit.Server) []audit.Finding {
	return slices.DeleteFunc(server.Raised(), func(f audit.Finding) bool { return f.Status == audit.StatusNew })
}

// guarantees has a line for each of a server's contracts and calls that are in the state.
func guarantees(server audit.Server, state audit.GuaranteeState) []string {
	var lines []string
	for _, guarantee := range server.Contracts {
		if guarantee.State == state {
			lines = append(lines, strings.TrimSpace(guarantee.Summary+". "+guarantee.Reason))
		}
	}
	return lines
}

// contractHeadlines says what a headline's count of new findings does not.
func contractHeadlines(servers []audit.Server) []string {
	old, notRun := 0, 0
	for _, server := range servers {
		old, notRun = old+len(oldBreaches(server)), notRun+len(guarantees(server, audit.GuaranteeNotRun))
	}
	var details []string
	if old > 0 {
		details = append(details, text.Count(old, "contract error")+" also on the base")
	}
	if notRun > 0 {
		details = append(details, fmt.Sprintf("%d of the contracts and calls not run", notRun))
	}
	return details
}

func (p *page) contracts(server audit.Server) {
	if old := oldBreaches(server); len(old) > 0 {
		p.paragraph("#### %s (%d)", oldBreachesHeading, len(old))
		list(p, old, p.finding)
	}
	for _, l := range guaranteeLists {
		if lines := guarantees(server, l.state); len(lines) > 0 {
			p.paragraph("#### %s (%d)", l.heading, len(lines))
			list(p, lines, Prose)
		}
	}
}

func (s *screen) contracts(server audit.Server) {
	for _, l := range guaranteeLists {
		s.list(l.heading, guarantees(server, l.state))
	}
}

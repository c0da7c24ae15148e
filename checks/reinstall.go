package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// ReinstallName is the name of the check that tells of a fresh install of the default branch. No branch rule should require it.
const ReinstallName = Name + " (fresh install)"

const reinstallFooter = "<sub>The default branch is packed and installed afresh from time to time, with no lockfile. " +
	"This check is posted when the result changes.</sub>"

// NewReinstallPlan words the check for a fresh install. known includes its report, whose Diff has the fixes that held.
func NewReinstallPlan(r audit.Report, known Packages, commit string) Plan {
	plan := Plan{Conclusion: "skipped", Title: "There is no package to install"}
	var broken, rest []string
	for _, server := range r.Servers {
		history, tracked := known[server.Name]
		name := text.Quote(cmp.Or(server.Package, &audit.Package{Name: server.Name}).Name)
		switch faults := packageFaults(server); {
		case tracked && (server.Failure != nil || len(faults) > 0):
			broken = append(broken, brokenSection(server, name, history, commit))
			for _, f := range faults {
				if f.Location != nil {
					plan.Annotations = append(plan.Annotations, annotation(f.Location.File, f.Location.Line, f.Severity, f.Rule, f.Message))
				}
			}
		case server.Package == nil:
		case server.Package.State == audit.PackageWorks:
			plan.Conclusion, plan.Title = "success", "A fresh install works"
			rest = append(rest, report.Prose("Package "+name+" packs, installs and starts."))
		case server.Package.State == audit.PackageNotTried:
			rest = append(rest, report.Prose("Package "+name+" was not tried, because "+server.Package.Reason+"."))
		default:
			rest = append(rest, report.Prose("Package "+name+" fails, which the policy ignores."))
		}
	}
	if len(known.Faults()) > 0 {
		plan.Conclusion, plan.Title = "failure", "A fresh install is broken"
	}
	if r.Diff != "" {
		broken = append(broken, "The fix, as a patch for `git apply`:\n\n"+report.Fence("diff", text.Block(r.Diff)))
	}
	plan.Summary = strings.TrimSpace(WithNotes("", slices.Concat(broken, rest, []string{reinstallFooter})))
	return plan
}

// UntriedReinstallPlan answers a re-run that came to no result. cause is the title of a problem.
func UntriedReinstallPlan(cause, delivery string) Plan {
	return Plan{Conclusion: "failure", Title: cause, Summary: report.Prose("The fresh install could not be tried, so this says nothing about the package. " +
		"Re-run the check. If it fails again, the App's operator finds the cause in its log under delivery " + text.Quote(delivery) + ".")}
}

func brokenSection(server audit.Server, name string, history PackageHistory, commit string) string {
	const maxLogLines = 40
	installed := cmp.Or(server.Package, &audit.Package{})
	failure := cmp.Or(server.Failure, installed.Failure, &audit.Failure{})
	paragraphs := []string{"#### " + report.Prose(name)}
	if server.Failure != nil {
		paragraphs = append(paragraphs, report.Prose("The checkout itself fails at its "+string(failure.Stage)+" stage. "+failure.Message))
	}
	evidence := failure.Log
	for _, f := range packageFaults(server) {
		line := report.Finding(f)
		if f.Location != nil {
			line += " · " + report.Prose(text.Quote(fmt.Sprint(f.Location.File, ":", f.Location.Line)))
		}
		paragraphs, evidence = append(paragraphs, line), evidence+f.Message
	}
	paragraphs = append(paragraphs, report.Prose(history.likelyCause(installed.Resolved, commit, evidence)))
	if lines := strings.Split(strings.TrimSpace(failure.Log), "\n"); failure.Log != "" {
		tail := clip(strings.Join(lines[max(0, len(lines)-maxLogLines):], "\n"), maxBodyBytes/4)
		paragraphs = append(paragraphs, "<details>\n<summary>The end of its log</summary>\n\n"+report.Fence("text", tail)+"\n</details>")
	}
	if trial := report.Trial(server); trial != "" {
		paragraphs = append(paragraphs, report.Prose(trial))
	}
	return strings.Join(paragraphs, "\n\n")
}

// likelyCause says what has changed since the package last worked. Of the dependencies that moved, it suspects those that the evidence names.
func (h PackageHistory) likelyCause(resolved map[string]string, commit, evidence string) string {
	const mostNamed = 10
	if h.WorkedAt == "" {
		return "It has not been seen working, so there are no earlier versions to compare."
	}
	var suspects, others []string
	for _, name := range slices.Sorted(maps.Keys(resolved)) {
		before, now := h.Resolved[name], resolved[name]
		switch move := fmt.Sprintf("%s from %s to %s", text.Quote(name), text.Quote(before), text.Quote(now)); {
		case before == "" || before == now:
		case strings.Contains(evidence, name):
			suspects = append(suspects, move)
		default:
			others = append(others, move)
		}
	}
	if suspects == nil {
		suspects, others = others, nil
	}
	few := func(moves []string) string { return text.List(text.FirstFew(moves, mostNamed), "and") }
	cause := "This very commit worked before, so the likely cause is a release"
	if h.WorkedAt != commit {
		cause = fmt.Sprintf("It last worked at commit `%.7s`, so the likely cause is a commit in between, or a release", h.WorkedAt)
	}
	switch {
	case len(resolved) == 0:
		return cause + " of a dependency."
	case suspects == nil:
		return cause + " of an indirect dependency, since no direct one has moved."
	}
	cause += ": " + few(suspects) + ". To keep such a release from your users, bound the range below it and publish."
	if others != nil {
		cause += " Also moved: " + few(others) + "."
	}
	return cause
}

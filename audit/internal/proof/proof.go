// Package proof finds out which fixes hold, by having the server built and listed with them.
package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// MaxBuilds is enough to find one bad fix among hundreds, or several among a few.
const MaxBuilds = 12

// Candidate is the findings that one edit fixes. They stand or fall together.
type Candidate []audit.Finding

// Build gives the server as it is with the candidates' edits. Its error is a fault of the host's.
type Build func([]Candidate) (*audit.Snapshot, error)

// Run tries the candidates together and, if that fails, looks for those that are to blame. What it
// gives back was built and listed together, with nothing else.
func Run(before *audit.Snapshot, policy audit.Policy, candidates []Candidate, build Build) ([]Candidate, audit.Trial, error) {
	s := &search{before: before, policy: policy, build: build, open: candidates, unsteady: map[string]bool{}, blamed: map[string]bool{}}
	s.recordScore(before)
	for len(s.open) > 0 && s.trial.Builds < MaxBuilds {
		if err := s.narrow(); err != nil {
			return nil, audit.Trial{}, err
		}
	}
	for _, candidate := range s.open {
		s.withhold(candidate, fmt.Sprintf("other fixes failed, and %d builds did not show that this one holds", MaxBuilds))
	}
	s.trial.Proven = len(fingerprints(slices.Concat(s.proven...))) // A fix of several edits is in several candidates.
	s.trial.Package = slices.ContainsFunc(slices.Concat(s.proven...), audit.Finding.IsOfInstalledRun)
	s.trial.Withheld = lists.Distinct(s.trial.Withheld)
	return s.proven, s.trial, nil
}

type search struct {
	before       *audit.Snapshot
	policy       audit.Policy
	build        Build
	open, proven []Candidate
	trial        audit.Trial
	// unsteady holds the problems that the server earns with no fix at all, as when it lists the time.
	unsteady   map[string]bool
	controlled bool
	// blamed holds the rules of which a fix has failed, since the others are much the same edit.
	blamed map[string]bool
}

// problem is a reason why a build proves nothing.
type problem struct {
	// identity is the same for the same problem to another build. It is empty for a failed build.
	identity string
	reason   string
	// unfixed is the fingerprint of a finding that stayed. Without it, about is where to look first.
	unfixed string
	about   audit.ItemKey
}

// narrow settles at least one open candidate, unless the builds run out.
func (s *search) narrow() error {
	problems, err := s.try(len(s.open))
	if err != nil || len(problems) == 0 || s.withholdIneffective(problems) {
		return err
	}
	if !s.controlled && problems[0].identity != "" && s.trial.Builds < MaxBuilds {
		if explained, err := s.control(problems); explained || err != nil {
			return err
		}
	}
	// The first failing of them are known to fail together. Suspects go last, so that the rest pass at once.
	failing := len(s.open)
	unrelated := s.moveSuspectsLast(problems[0].about)
	for failing > 1 {
		if s.trial.Builds == MaxBuilds {
			return nil
		}
		count := failing / 2
		if unrelated > 0 && unrelated < failing {
			count = unrelated
		}
		found, err := s.try(count)
		if unrelated = 0; err != nil {
			return err
		} else if len(found) == 0 {
			failing -= count
		} else {
			failing, problems = count, found
		}
	}
	s.withhold(s.open[0], problems[0].reason)
	s.open = s.open[1:]
	return nil
}

// try builds the first open candidates on top of the proven ones, and counts them as proven if nothing objects.
func (s *search) try(count int) ([]problem, error) {
	tried := slices.Concat(s.proven, s.open[:count])
	s.trial.Builds++
	after, err := s.build(tried)
	if err != nil {
		return nil, err
	}
	problems := slices.DeleteFunc(s.judge(after, slices.Concat(tried...)), func(p problem) bool { return s.unsteady[p.identity] })
	if len(problems) == 0 {
		s.proven, s.open = tried, s.open[count:]
		s.recordScore(after)
	}
	return problems, nil
}

// control builds with no fix, and reports whether that explains all of the problems.
func (s *search) control(problems []problem) (bool, error) {
	s.controlled = true
	s.trial.Builds++
	again, err := s.build(nil)
	if err != nil || again.Failure != nil {
		return false, err
	}
	for _, p := range s.judge(again, nil) {
		s.unsteady[p.identity] = true
	}
	return slices.ContainsFunc(problems, func(p problem) bool { return s.unsteady[p.identity] }), nil
}

func (s *search) judge(after *audit.Snapshot, fixed []audit.Finding) []problem {
	if failure := after.Failure; failure != nil && failure.Stage == audit.StageTest {
		return []problem{{reason: "the project's tests pass without it, and not with it"}}
	} else if failure != nil {
		return []problem{{reason: fmt.Sprintf("with it the server fails at the %s stage", failure.Stage)}}
	}
	meant := fingerprints(fixed)
	var problems []problem
	ofPackage := lists.Find(fixed, audit.Finding.IsOfInstalledRun)
	if ofPackage.Rule != "" && (after.Package == nil || after.Package.State == audit.PackageNotTried) {
		return []problem{{unfixed: ofPackage.Fingerprint(""), reason: "the package could not be tried with it"}}
	}
	for _, finding := range audit.Compare(after, s.before, s.policy).Findings {
		identity := finding.Fingerprint("")
		switch {
		case ofPackage.Rule != "" && finding.IsOfInstalledRun() && finding.Status != audit.StatusFixed && finding.Rule != audit.RulePackageWritableFolder:
			// This is how the author hears of a fault that the first one hid.
			return []problem{{unfixed: ofPackage.Fingerprint(""), reason: "it is not enough. " + strings.TrimSuffix(finding.Message, ".")}}
		case finding.Status == audit.StatusNew:
			problems = append(problems, problem{identity: identity, about: finding.Item(),
				reason: "it adds a finding of `" + finding.Rule + "`"})
		case finding.Status == audit.StatusExisting && meant[identity]:
			problems = append(problems, problem{identity: identity, unfixed: identity, reason: "the server still has the finding with it"})
		}
	}
	for _, change := range unexpectedChanges(s.before.Catalog, after.Catalog, fixed) {
		place := "the server"
		if change.Kind != audit.KindServer {
			place = string(change.Kind) + " " + text.Quote(change.Name)
		}
		problems = append(problems, problem{identity: place + change.Pointer, about: change.Item(),
			reason: "with it " + place + " is listed otherwise than the fix says, at " + text.Quote(change.Pointer)})
	}
	return problems
}

func fingerprints(findings []audit.Finding) map[string]bool {
	return lists.Set(findings, func(f audit.Finding) string { return f.Fingerprint("") })
}

// withholdIneffective needs no search: a fix whose finding stayed has failed.
func (s *search) withholdIneffective(problems []problem) bool {
	reasons := map[string]string{}
	for _, p := range problems {
		reasons[p.unfixed] = p.reason
	}
	before := len(s.open)
	s.open = slices.DeleteFunc(slices.Clone(s.open), func(candidate Candidate) bool {
		i := slices.IndexFunc(candidate, func(f audit.Finding) bool { return reasons[f.Fingerprint("")] != "" })
		if i >= 0 {
			s.withhold(candidate, reasons[candidate[i].Fingerprint("")])
		}
		return i >= 0
	})
	return len(s.open) < before
}

// moveSuspectsLast gives the number of candidates that neither touch the item nor are like one that has failed.
func (s *search) moveSuspectsLast(about audit.ItemKey) int {
	bySuspicion := lists.Group(s.open, func(c Candidate) bool {
		return slices.ContainsFunc(c, func(f audit.Finding) bool { return f.Item() == about || s.blamed[f.Rule] })
	})
	s.open = slices.Concat(bySuspicion[false], bySuspicion[true])
	return len(bySuspicion[false])
}

func (s *search) withhold(candidate Candidate, reason string) {
	for _, finding := range candidate {
		s.blamed[finding.Rule] = true
		s.trial.Withheld = append(s.trial.Withheld, audit.Withheld{Title: finding.Fix.Title, Reason: reason})
	}
}

func (s *search) recordScore(snapshot *audit.Snapshot) {
	score := s.policy.Score(snapshot)
	s.trial.Score, s.trial.Grade = score.Value, score.Grade
}

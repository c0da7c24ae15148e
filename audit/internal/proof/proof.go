// Package proof finds out which fixes hold, by having the server built and listed with them.
package proof

import (
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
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
	s := &search{before: before, policy: policy, build: build, open: candidates, unsteady: map[string]bool{}, withheld: map[audit.Withheld]bool{}}
	s.trial.Score, s.trial.Grade = s.score(before)
	for len(s.open) > 0 && s.trial.Builds < MaxBuilds {
		if err := s.narrow(); err != nil {
			return nil, audit.Trial{}, err
		}
	}
	for _, candidate := range s.open {
		s.withhold(candidate, fmt.Sprintf("other fixes failed, and %d builds did not show that this one holds", MaxBuilds))
	}
	s.trial.Proven = len(fingerprints(slices.Concat(s.proven...))) // A fix of several edits is in several candidates.
	return s.proven, s.trial, nil
}

type search struct {
	before       *audit.Snapshot
	policy       audit.Policy
	build        Build
	open, proven []Candidate
	trial        audit.Trial
	// unsteady holds the objections that the server earns with no fix at all, as when it lists the time.
	unsteady   map[string]bool
	controlled bool
	withheld   map[audit.Withheld]bool
}

// objection is a reason why a build proves nothing.
type objection struct {
	// identity is the same for the same objection to another build. It is empty for a failed build.
	identity string
	reason   string
	// unfixed is the fingerprint of a finding that stayed. Without it, about is where to look first.
	unfixed string
	about   subject
}

// narrow settles at least one open candidate, unless the builds run out.
func (s *search) narrow() error {
	objections, err := s.try(len(s.open))
	if err != nil || len(objections) == 0 || s.withholdIneffective(objections) {
		return err
	}
	if !s.controlled && objections[0].identity != "" && s.trial.Builds < MaxBuilds {
		if explained, err := s.control(objections); explained || err != nil {
			return err
		}
	}
	// The first failing of them are known to fail together. Suspects go last, so that the rest pass at once.
	failing := len(s.open)
	innocent := s.moveSuspectsLast(objections[0].about)
	for failing > 1 {
		if s.trial.Builds == MaxBuilds {
			return nil
		}
		count := failing / 2
		if innocent > 0 && innocent < failing {
			count = innocent
		}
		found, err := s.try(count)
		if innocent = 0; err != nil {
			return err
		} else if len(found) == 0 {
			failing -= count
		} else {
			failing, objections = count, found
		}
	}
	s.withhold(s.open[0], objections[0].reason)
	s.open = s.open[1:]
	return nil
}

// try builds the first open candidates on top of the proven ones, and counts them as proven if nothing objects.
func (s *search) try(count int) ([]objection, error) {
	tried := slices.Concat(s.proven, s.open[:count])
	s.trial.Builds++
	after, err := s.build(tried)
	if err != nil {
		return nil, err
	}
	objections := slices.DeleteFunc(s.judge(after, slices.Concat(tried...)), func(o objection) bool { return s.unsteady[o.identity] })
	if len(objections) == 0 {
		s.proven, s.open = tried, s.open[count:]
		s.trial.Score, s.trial.Grade = s.score(after)
	}
	return objections, nil
}

// control builds with no fix, and reports whether that explains all of the objections.
func (s *search) control(objections []objection) (bool, error) {
	s.controlled = true
	s.trial.Builds++
	again, err := s.build(nil)
	if err != nil || again.Failure != nil {
		return false, err
	}
	for _, o := range s.judge(again, nil) {
		s.unsteady[o.identity] = true
	}
	return slices.ContainsFunc(objections, func(o objection) bool { return s.unsteady[o.identity] }), nil
}

func (s *search) judge(after *audit.Snapshot, fixed []audit.Finding) []objection {
	if failure := after.Failure; failure != nil {
		return []objection{{reason: fmt.Sprintf("with it the server fails at the %s stage", failure.Stage)}}
	}
	meant := fingerprints(fixed)
	var objections []objection
	for _, finding := range audit.Compare(after, s.before, s.policy).Findings {
		identity := finding.Fingerprint("")
		switch {
		case finding.Status == audit.StatusNew:
			objections = append(objections, objection{identity: identity, about: subject{finding.Kind, finding.Name}, reason: "it adds a finding of `" + finding.Rule + "`"})
		case finding.Status == audit.StatusExisting && meant[identity]:
			objections = append(objections, objection{identity: identity, unfixed: identity, reason: "the server still has the finding with it"})
		}
	}
	for _, change := range surprises(s.before.Catalog, after.Catalog, fixed) {
		place := "the server"
		if change.Kind != audit.KindServer {
			place = string(change.Kind) + " " + text.Quote(change.Name)
		}
		objections = append(objections, objection{identity: place + change.Pointer, about: subject{change.Kind, change.Name},
			reason: "with it " + place + " is listed otherwise than the fix says, at " + text.Quote(change.Pointer)})
	}
	return objections
}

func fingerprints(findings []audit.Finding) map[string]bool {
	all := map[string]bool{}
	for _, finding := range findings {
		all[finding.Fingerprint("")] = true
	}
	return all
}

// withholdIneffective needs no search: a fix whose finding stayed has failed.
func (s *search) withholdIneffective(objections []objection) bool {
	reasons := map[string]string{}
	for _, o := range objections {
		reasons[o.unfixed] = o.reason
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

// moveSuspectsLast gives the number of candidates that do not touch the item.
func (s *search) moveSuspectsLast(about subject) int {
	var others, suspects []Candidate
	for _, candidate := range s.open {
		if slices.ContainsFunc(candidate, func(f audit.Finding) bool { return subject{f.Kind, f.Name} == about }) {
			suspects = append(suspects, candidate)
		} else {
			others = append(others, candidate)
		}
	}
	s.open = slices.Concat(others, suspects)
	return len(others)
}

func (s *search) withhold(candidate Candidate, reason string) {
	for _, finding := range candidate {
		if withheld := (audit.Withheld{Title: finding.Fix.Title, Reason: reason}); !s.withheld[withheld] {
			s.withheld[withheld] = true
			s.trial.Withheld = append(s.trial.Withheld, withheld)
		}
	}
}

func (s *search) score(snapshot *audit.Snapshot) (float64, string) {
	score := audit.Compare(snapshot, nil, s.policy).Score
	return score.Value, score.Grade
}

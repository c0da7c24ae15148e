package scan

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/vary"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// mostRelistings bounds the starts that are spent on learning what one build varies.
const mostRelistings = 3

// buildAgainst is build for a tree that is compared with another, whose catalog other waits for. That
// may be nil. What this tree varies by itself is left out of the comparison.
func (s Scanner) buildAgainst(
	ctx context.Context, runner *sandbox.Runner, tree string, server recipe.Server, side string, other func() *audit.Catalog,
) (*audit.Snapshot, error) {
	job := &buildJob{Scanner: s, runner: runner, tree: tree, server: server, side: side, against: other}
	snapshot, err := job.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.aligned(snapshot, other()), nil
}

// aligned gives the base with the head's values wherever it varies by itself, unless that would let
// it take on a finding of the head's.
func (s Scanner) aligned(base *audit.Snapshot, head *audit.Catalog) *audit.Snapshot {
	if base.Failure != nil || base.Catalog.Observations == nil || base.Catalog.Observations.Varies == nil {
		return base
	}
	catalog, _ := vary.Align(base.Catalog, head)
	if catalog == base.Catalog {
		return base
	}
	aligned := s.lint(base.Name, catalog, nil)
	aligned.Recipe = base.Recipe
	type charge struct {
		rule     string
		severity audit.Severity
	}
	room := map[charge]int{}
	for _, finding := range base.Findings {
		room[charge{finding.Rule, finding.Severity}] += len(finding.Listed())
	}
	for _, finding := range aligned.Findings {
		kind := charge{finding.Rule, finding.Severity}
		// Align has counted the lines itself.
		if room[kind] -= len(finding.Listed()); room[kind] < 0 && finding.Rule != "protocol/stdout-pollution" {
			return base
		}
	}
	return aligned
}

// doubts are the differences from the other tree that listing this one again might explain.
func (j *buildJob) doubts(catalog *audit.Catalog) []vary.Doubt {
	if j.against == nil {
		return nil
	}
	_, doubts := vary.Align(catalog, j.against())
	return doubts
}

// settled is the mark that a kept catalog's build was listed again, and that these differences
// remained. Those that time alone could make are in its key, since the build may have had a date.
func (j *buildJob) settled(kept entry, doubts []vary.Doubt) entry {
	parts := []string{"settled", string(kept.key)}
	for _, doubt := range doubts {
		if doubt.Timely {
			parts = append(parts, doubt.Digest)
		}
	}
	return kept.cache.entry(parts...)
}

// recheck builds a tree whose catalog was kept, if that is needed to tell a change from variation.
func (j *buildJob) recheck(ctx context.Context, kept entry, listed attempt) (attempt, error) {
	doubts := j.doubts(listed.catalog)
	if len(doubts) == 0 {
		return listed, nil
	}
	if mark := j.settled(kept, doubts).open(); mark != nil {
		return listed, mark.Close()
	}
	err := j.prepare(ctx)
	var again attempt
	if err == nil {
		again, err = j.launch(ctx)
	}
	if _, failed := errors.AsType[stageError](err); failed || err == nil && again.failure != nil {
		return listed, j.hostFault() // Unless the host is to blame, what was kept of it still stands.
	} else if err != nil {
		return attempt{}, err
	}
	again.catalog = vary.Learn(listed.catalog, again.catalog.Masked())
	return j.learn(ctx, kept, again, 1)
}

// learn starts a listed server again for as long as that may explain a difference from the other
// tree, and keeps its catalog with what was learned. relistings counts those that were made already.
func (j *buildJob) learn(ctx context.Context, kept entry, listed attempt, relistings int) (attempt, error) {
	if j.against != nil || j.LearnVariation {
		listed.catalog = listed.catalog.Masked()
	}
	doubts := j.doubts(listed.catalog)
	wait := func() (longest time.Duration) {
		for _, doubt := range doubts {
			longest = max(longest, doubt.Wait(time.Now()))
		}
		return longest
	}
	worthwhile := func() bool {
		if relistings == 0 {
			return len(doubts) > 0 || j.LearnVariation && j.side == headSide
		}
		return relistings < mostRelistings && (wait() > 0 || slices.ContainsFunc(doubts, func(doubt vary.Doubt) bool { return doubt.Unsteady }))
	}
	for ; worthwhile(); relistings++ {
		if relistings > 0 && wait() > 0 {
			j.report("wait", "for the next minute, to see whether it lists the time")
			pause(ctx, wait())
		}
		again, err := j.try(ctx, attempt{recipe: listed.recipe, arguments: listed.arguments})
		if err != nil {
			return attempt{}, err
		} else if again.failure != nil {
			break // A server that starts only once teaches nothing.
		}
		listed.catalog = vary.Learn(listed.catalog, again.catalog.Masked())
		doubts = j.doubts(listed.catalog)
	}
	kept = j.unlessFaulted(kept)
	j.noteUnkept(kept.putListing(listed.catalog, listed.recipe))
	if relistings > 0 {
		j.noteUnkept(j.settled(kept, doubts).put(func(w io.Writer) error {
			_, err := io.WriteString(w, "settled")
			return err
		}))
	}
	return listed, nil
}

// learnLive lists a server outside a checkout again, late enough for a clock to have moved.
func learnLive(ctx context.Context, collector mcp.Collector, catalog *audit.Catalog) *audit.Catalog {
	pause(ctx, ListenFor)
	again, failure := collector.Collect(ctx)
	if failure != nil {
		return catalog
	}
	return vary.Learn(catalog.Masked(), again.Masked())
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

package worker

import (
	"os"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/checks/publish"
)

// A push goes through several jobs. Where one process works them, each hands the next what it has
// found out, which saves a fetch, an audit and a third of the requests to GitHub.
type handovers struct {
	// pulls are recent enough for an audit to start on. Publishing always asks again.
	pulls *ttlCache[pullAt, gh.PullState]
	// audits wait, by run, for their fixes to be tried.
	audits *ttlCache[string, scratch]
}

func newHandovers() handovers {
	return handovers{
		pulls:  newTTLCache[pullAt](256, 2*time.Second, func(gh.PullState) {}),
		audits: newTTLCache[string](8, time.Minute, scratch.discard),
	}
}

type pullAt struct {
	repositoryID int64
	gh.Pull
}

// scratch is what an attempt has made and no database holds.
type scratch struct {
	// dir is the scratch folder, with the checkouts that done refers to.
	dir  string
	done audited
	// memory is nil unless this attempt, or the one before it, is known to be the check's only writer.
	memory *publish.Memory
}

func (s scratch) discard() {
	if s.dir != "" {
		_ = os.RemoveAll(s.dir) // What stays goes at the next start.
	}
}

// handOver leaves a published audit for the job that tries its fixes. A re-run's reads no cache, which a trial needs.
func (w *Worker) handOver(a *attempt) {
	if a.scratch.done.Result != nil && !a.Rerun {
		w.handovers.audits.put(a.ID, a.scratch)
		a.scratch = scratch{}
	}
}

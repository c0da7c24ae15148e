package store

import "github.com/riverqueue/river"

// QuickQueue has the jobs that must not wait behind audits.
const QuickQueue = "quick"

// OpenJob opens a run's check at once, so that an older verdict on the commit stops counting
// while the run waits for a worker.
type OpenJob struct {
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (OpenJob) Kind() string { return "open" }

// InsertOpts picks the job's queue.
func (OpenJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: QuickQueue} }

// AuditJob takes a run whose check is open to its end.
type AuditJob struct {
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (AuditJob) Kind() string { return "audit" }

// SuggestJob tries the fixes of a run whose check is complete, and posts those that hold.
type SuggestJob struct {
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (SuggestJob) Kind() string { return "suggest" }

// InsertOpts puts the job behind every audit, since no merge waits for it.
func (SuggestJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Priority: 2, MaxAttempts: 5} }

package store

import (
	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// The queues beside River's default one, which has the audits.
const (
	// QuickQueue has the jobs that must not wait behind audits.
	QuickQueue = "quick"
	// WatchQueue has the jobs that look again later for something that may never come.
	WatchQueue = "watch"
)

// Priorities within a queue.
const (
	someoneWaits = iota + 1
	nobodyWaits
	afterEverything
)

// Job is the arguments of one of the jobs here.
type Job = river.JobArgs

// quick puts a job in QuickQueue.
type quick struct{}

// InsertOpts picks the job's queue.
func (quick) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: QuickQueue} }

// Cause is the delivery that a job goes back to, and the repository that it concerns. For a job
// about a whole installation, that has only its InstallationID.
type Cause struct {
	Delivery string  `json:"delivery"`
	Repo     gh.Repo `json:"repo"`
}

// Origin gives the cause of a job that embeds it.
func (c Cause) Origin() Cause { return c }

// LookJob asks GitHub how a subject stands, and starts or ends its run to match. An event is only
// a reason to look, so duplicates and disorder do no harm.
type LookJob struct {
	quick
	Cause
	// Target, Gone and Before are what the event said. They tell when the API lags behind it.
	Target Target `json:"target"`
	Gone   bool   `json:"gone,omitempty"`
	Before string `json:"before,omitempty"`
	// Baseline marks a branch as the default one.
	Baseline bool `json:"baseline,omitempty"`
	Wish     Wish `json:"wish,omitzero"`
}

// Kind names the job in the queue.
func (LookJob) Kind() string { return "look" }

// RerunJob answers a re-run button, which names only a commit.
type RerunJob struct {
	quick
	Cause
	Commit string `json:"commit"`
}

// Kind names the job in the queue.
func (RerunJob) Kind() string { return "rerun" }

// AcceptJob answers the Accept button of a run's check.
type AcceptJob struct {
	quick
	Cause
	RunID string `json:"run_id"`
	User  string `json:"user"`
}

// Kind names the job in the queue.
func (AcceptJob) Kind() string { return "accept" }

// SurveyJob goes through the repositories of an installation.
type SurveyJob struct {
	quick
	Cause
	// Only, if set, holds the ids of the repositories that are new.
	Only []int64 `json:"only,omitempty"`
}

// Kind names the job in the queue.
func (SurveyJob) Kind() string { return "survey" }

// PullsJob goes through the open pull requests of a repository.
type PullsJob struct {
	quick
	Cause
}

// Kind names the job in the queue.
func (PullsJob) Kind() string { return "pulls" }

// ForgetJob deletes the data of an installation or a repository that the App has lost.
type ForgetJob struct {
	quick
	Cause
}

// Kind names the job in the queue.
func (ForgetJob) Kind() string { return "forget" }

// RecoverJob asks GitHub to repeat the deliveries that did not arrive.
type RecoverJob struct{}

// Kind names the job in the queue.
func (RecoverJob) Kind() string { return "recover" }

// InsertOpts lets the job fail, since another follows.
func (RecoverJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: WatchQueue, MaxAttempts: 4}
}

// OpenJob opens a run's check at once, so that an older verdict on the commit stops counting
// while the run waits for a worker.
type OpenJob struct {
	quick
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (OpenJob) Kind() string { return "open" }

// CancelJob ends the check of a run that was overtaken.
type CancelJob struct {
	quick
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (CancelJob) Kind() string { return "cancel" }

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
func (SuggestJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Priority: afterEverything, MaxAttempts: 8}
}

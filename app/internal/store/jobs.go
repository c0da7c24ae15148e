package store

import (
	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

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
	queue.Quick
	Cause
	// Target, Gone and Before are what the event said. They tell when the API lags behind it.
	Target Target `json:"target"`
	Gone   bool   `json:"gone,omitempty"`
	Before string `json:"before,omitempty"`
	// Declaration is what the event's labels and title declared, if it was about those.
	Declaration *string `json:"declaration,omitempty"`
	// Baseline marks a branch as the default one.
	Baseline bool       `json:"baseline,omitempty"`
	Options  RunOptions `json:"wish,omitzero"`
}

// Kind names the job in the queue.
func (LookJob) Kind() string { return "look" }

// LabelJob goes through the declarations of a repository's open pull requests.
type LabelJob struct {
	queue.Quick
	Cause
}

// Kind names the job in the queue.
func (LabelJob) Kind() string { return "label" }

// RerunJob answers a re-run button, which names only a commit.
type RerunJob struct {
	queue.Quick
	Cause
	Commit string `json:"commit"`
	// Suite means that all of the commit's checks were asked for.
	Suite bool `json:"suite,omitempty"`
}

// Kind names the job in the queue.
func (RerunJob) Kind() string { return "rerun" }

// AcceptJob answers the Accept button of a run's check.
type AcceptJob struct {
	queue.Quick
	Cause
	RunID string `json:"run_id"`
	User  string `json:"user"`
}

// Kind names the job in the queue.
func (AcceptJob) Kind() string { return "accept" }

// SurveyJob goes through the repositories of an installation.
type SurveyJob struct {
	queue.Quick
	Cause
	// Only, if set, holds the ids of the repositories that are new.
	Only []int64 `json:"only,omitempty"`
}

// Kind names the job in the queue.
func (SurveyJob) Kind() string { return "survey" }

// PullsJob goes through the open pull requests of a repository.
type PullsJob struct {
	queue.Quick
	Cause
}

// Kind names the job in the queue.
func (PullsJob) Kind() string { return "pulls" }

// ForgetJob deletes the data of an installation or a repository that the App has lost.
type ForgetJob struct {
	queue.Quick
	Cause
}

// Kind names the job in the queue.
func (ForgetJob) Kind() string { return "forget" }

// ProfileJob asks GitHub what a repository is called, and who can see it.
type ProfileJob struct {
	Cause
	// Told is set if an event said how things stand, which tells when the API lags behind it.
	Told *gh.Profile `json:"told,omitempty"`
}

// Kind names the job in the queue.
func (ProfileJob) Kind() string { return "profile" }

// InsertOpts lets the job fail, since the next audit or visitor asks again.
func (ProfileJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: queue.QuickQueue, MaxAttempts: 4}
}

// ReinstallJob repeats the installed run of a default branch with a fresh resolve.
type ReinstallJob struct {
	Cause
	// Commit is set if someone has pressed the re-run button of that commit's check.
	Commit string `json:"commit,omitempty"`
}

// Kind names the job in the queue.
func (ReinstallJob) Kind() string { return "reinstall" }

// InsertOpts puts the job behind all work for pull requests. One that nobody asked for may fail, since it holds up those of other repositories.
func (j ReinstallJob) InsertOpts() river.InsertOpts {
	if j.Commit != "" {
		return river.InsertOpts{Priority: queue.IdlePriority}
	}
	return river.InsertOpts{Priority: queue.IdlePriority, MaxAttempts: 6}
}

// TellJob posts the check of a fresh install.
type TellJob struct {
	queue.Quick
	Cause
	Commit string `json:"commit"`
	// Plan is a checks.Plan as JSON, and Faults the result that it tells.
	Plan   []byte            `json:"plan"`
	Faults map[string]string `json:"faults"`
	// Asked means that the check answers a re-run button.
	Asked bool `json:"asked,omitempty"`
}

// Kind names the job in the queue.
func (TellJob) Kind() string { return "tell" }

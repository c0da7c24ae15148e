package fake

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	statusQueued     = "queued"
	statusInProgress = "in_progress"
	statusCompleted  = "completed"
)

// CheckRun is a check run of the App.
type CheckRun struct {
	ID          int64
	Name        string
	HeadSHA     string
	ExternalID  string
	DetailsURL  string
	Status      string
	Conclusion  string
	Title       string
	Summary     string
	Text        string
	Annotations []Annotation
	Actions     []Action
}

// Action is a button on a completed check run.
type Action struct {
	Label       string `json:"label"`
	Identifier  string `json:"identifier"`
	Description string `json:"description"`
}

// Annotation is a note on some lines.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"`
	Title     string `json:"title"`
	Message   string `json:"message"`
}

type checkRun struct {
	CheckRun
	appID, suiteID         int64
	startedAt, completedAt time.Time
}

func (run *checkRun) snapshot() CheckRun {
	snapshot := run.CheckRun
	snapshot.Annotations, snapshot.Actions = slices.Clone(run.Annotations), slices.Clone(run.Actions)
	return snapshot
}

// CheckRuns lists the App's runs on a commit, oldest first.
func (r *Repo) CheckRuns(sha string) []CheckRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	return convert(r.runsOf(appID, sha), (*checkRun).snapshot)
}

// WaitCheck blocks until the App's nth run on a commit, counted from 1, is completed.
func (r *Repo) WaitCheck(ctx context.Context, sha string, n int) (CheckRun, error) {
	if n < 1 {
		return CheckRun{}, fmt.Errorf("wait for check run %d: runs are counted from 1", n)
	}
	for {
		r.mu.Lock()
		runs, changed := convert(r.runsOf(appID, sha), (*checkRun).snapshot), r.checksChanged
		r.mu.Unlock()
		state := "not created"
		if len(runs) >= n {
			state = runs[n-1].Status
		}
		if state == statusCompleted {
			return runs[n-1], nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return CheckRun{}, fmt.Errorf("check run %d on %s is still %s: %w", n, sha, state, ctx.Err())
		case <-r.github.running.Done():
			return CheckRun{}, fmt.Errorf("check run %d on %s is still %s, and the server is closed", n, sha, state)
		}
	}
}

// Blocks says whether the App's check of this name, if required, would stop a
// commit from merging: its newest run is missing, unfinished, or ended in
// anything but success, neutral or skipped.
func (r *Repo) Blocks(sha, name string) bool {
	newest := last(filter(r.CheckRuns(sha), func(run CheckRun) bool { return run.Name == name }))
	return !slices.Contains([]string{"success", "neutral", "skipped"}, newest.Conclusion)
}

// Blocked is [Repo.Blocks] for the head commit.
func (p *Pull) Blocked(name string) bool { return p.repo.Blocks(p.HeadSHA(), name) }

func (r *Repo) runsOf(app int64, sha string) []*checkRun {
	return filter(r.checkRuns, func(run *checkRun) bool { return run.appID == app && run.HeadSHA == sha })
}

func (r *Repo) findRun(id int64) *checkRun {
	return find(r.checkRuns, func(run *checkRun) bool { return run.ID == id })
}

// suiteKey identifies a check suite: one App has one on a commit.
type suiteKey struct {
	app int64
	sha string
}

func (r *Repo) suiteID(app int64, sha string) int64 {
	key := suiteKey{app, sha}
	if r.suites[key] == 0 {
		r.suites[key] = r.github.newID()
	}
	return r.suites[key]
}

func (r *Repo) addRun(app int64, sha string) *checkRun {
	run := &checkRun{
		CheckRun: CheckRun{ID: r.github.newID(), HeadSHA: sha, Status: statusQueued},
		appID:    app, suiteID: r.suiteID(app, sha), startedAt: now(),
	}
	r.checkRuns = append(r.checkRuns, run)
	return run
}

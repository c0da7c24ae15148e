package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// Delivery is a verified webhook delivery.
type Delivery struct {
	GUID    string
	Event   string
	Payload []byte
}

// Run is one audit of one commit of a pull request.
type Run struct {
	ID       string
	Delivery string
	Repo     gh.Repo
	Pull     gh.Pull
	// CheckRunID is 0 until the check run is open.
	CheckRunID int64
	// Plan is nil until the audit is done, and again once it is published.
	Plan     []byte
	Finished bool
}

// RunJob is the job that takes a run to its end.
type RunJob struct {
	RunID string `json:"run_id"`
}

// Kind names the job in the queue.
func (RunJob) Kind() string { return "run" }

// Accept stores a delivery, a run and its job, all or nothing. For a delivery that it has seen
// before it does nothing, and gives no id.
func (s *Store) Accept(ctx context.Context, queue *Queue, delivery Delivery, repo gh.Repo, pull gh.Pull) (runID string, err error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()
	now := time.Now().Unix()
	inserted, err := tx.ExecContext(ctx,
		`INSERT INTO deliveries (guid, event, installation_id, payload, received_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		delivery.GUID, delivery.Event, repo.InstallationID, delivery.Payload, now)
	if err != nil {
		return "", err
	}
	if count, err := inserted.RowsAffected(); err != nil || count == 0 {
		return "", err
	}
	runID = rand.Text()
	_, err = tx.ExecContext(ctx,
		`INSERT INTO runs (id, delivery_guid, installation_id, repository_id, repository_owner, repository_name, pull_number, head_sha, base_ref, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		runID, delivery.GUID, repo.InstallationID, repo.ID, repo.Owner, repo.Name, pull.Number, pull.HeadSHA, pull.BaseRef, now)
	if err != nil {
		return "", err
	}
	if _, err := queue.InsertTx(ctx, tx, RunJob{RunID: runID}, nil); err != nil {
		return "", err
	}
	return runID, tx.Commit()
}

// Run reads a run.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	run := Run{ID: id}
	err := s.db.QueryRowContext(ctx,
		`SELECT delivery_guid, installation_id, repository_id, repository_owner, repository_name, pull_number, head_sha, base_ref,
			check_run_id, plan, finished_at IS NOT NULL FROM runs WHERE id = ?`, id).
		Scan(&run.Delivery, &run.Repo.InstallationID, &run.Repo.ID, &run.Repo.Owner, &run.Repo.Name,
			&run.Pull.Number, &run.Pull.HeadSHA, &run.Pull.BaseRef, &run.CheckRunID, &run.Plan, &run.Finished)
	return run, err
}

// LatestPull gives the pull request for which a commit was last audited. GitHub's events for its
// re-run buttons name none when the commit is a fork's.
func (s *Store) LatestPull(ctx context.Context, repositoryID int64, commit string) (pull gh.Pull, found bool, err error) {
	pull.HeadSHA = commit
	err = s.db.QueryRowContext(ctx,
		`SELECT pull_number, base_ref FROM runs WHERE repository_id = ? AND head_sha = ? ORDER BY rowid DESC LIMIT 1`, repositoryID, commit).
		Scan(&pull.Number, &pull.BaseRef)
	if errors.Is(err, sql.ErrNoRows) {
		return pull, false, nil
	}
	return pull, err == nil, err
}

// SetCheckRun records that a run's check is open.
func (s *Store) SetCheckRun(ctx context.Context, id string, checkRunID int64) error {
	_, err := s.db.ExecContext(ctx, `UPDATE runs SET check_run_id = ? WHERE id = ?`, checkRunID, id)
	return err
}

// SetOutcome records a run's audit, so that a fault in publishing does not repeat it.
func (s *Store) SetOutcome(ctx context.Context, id string, report, plan []byte) error {
	_, err := s.db.ExecContext(ctx, `UPDATE runs SET report = ?, plan = ? WHERE id = ?`, report, plan, id)
	return err
}

// Finish records that a run is published.
func (s *Store) Finish(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, `UPDATE runs SET plan = NULL, finished_at = ? WHERE id = ?`, time.Now().Unix(), id)
	return err
}

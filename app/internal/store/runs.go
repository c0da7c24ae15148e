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
	// Rerun means that someone pressed a button, and wants nothing taken from a cache.
	Rerun bool
}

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
	if _, err := queue.InsertTx(ctx, tx, OpenJob{RunID: runID}, nil); err != nil {
		return "", err
	}
	return runID, tx.Commit()
}

// Run reads a run.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	run := Run{ID: id}
	err := s.db.QueryRowContext(ctx,
		`SELECT delivery_guid, installation_id, repository_id, repository_owner, repository_name, pull_number, head_sha, base_ref,
			check_run_id, plan, finished_at IS NOT NULL, (SELECT event != 'pull_request' FROM deliveries WHERE guid = delivery_guid)
		FROM runs WHERE id = ?`, id).
		Scan(&run.Delivery, &run.Repo.InstallationID, &run.Repo.ID, &run.Repo.Owner, &run.Repo.Name,
			&run.Pull.Number, &run.Pull.HeadSHA, &run.Pull.BaseRef, &run.CheckRunID, &run.Plan, &run.Finished, &run.Rerun)
	return run, err
}

// PullOf gives the pull request of the named run or, failing that, the one for which the commit was
// last audited. GitHub's events for its re-run buttons name none when the commit is a fork's.
func (s *Store) PullOf(ctx context.Context, repositoryID int64, commit, runID string) (pull gh.Pull, found bool, err error) {
	pull.HeadSHA = commit
	err = s.db.QueryRowContext(ctx,
		`SELECT pull_number, base_ref FROM runs WHERE repository_id = ? AND head_sha = ? ORDER BY id = ? DESC, rowid DESC LIMIT 1`,
		repositoryID, commit, runID).Scan(&pull.Number, &pull.BaseRef)
	if errors.Is(err, sql.ErrNoRows) {
		return pull, false, nil
	}
	return pull, err == nil, err
}

// Superseded reports whether a later check has been opened for the run's commit and pull request.
func (s *Store) Superseded(ctx context.Context, run Run) (superseded bool, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM runs WHERE repository_id = ? AND head_sha = ? AND pull_number = ? AND check_run_id > ?)`,
		run.Repo.ID, run.Pull.HeadSHA, run.Pull.Number, run.CheckRunID).Scan(&superseded)
	return superseded, err
}

// Opened records that a run's check is open and queues its audit, both or neither.
func (s *Store) Opened(ctx context.Context, queue *Queue, id string, checkRunID int64) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `UPDATE runs SET check_run_id = ? WHERE id = ?`, checkRunID, id); err != nil {
		return err
	}
	if _, err := queue.InsertTx(ctx, tx, AuditJob{RunID: id}, nil); err != nil {
		return err
	}
	return tx.Commit()
}

// SetOutcome records a run's audit and the base that it used, so that a fault in publishing does not repeat it.
func (s *Store) SetOutcome(ctx context.Context, run Run, report, plan []byte) error {
	_, err := s.db.ExecContext(ctx, `UPDATE runs SET base_ref = ?, report = ?, plan = ? WHERE id = ?`, run.Pull.BaseRef, report, plan, run.ID)
	return err
}

// Finish records that a run is published and, if it has fixes, queues their trial: both or neither.
func (s *Store) Finish(ctx context.Context, queue *Queue, id string, fixable bool) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `UPDATE runs SET plan = NULL, finished_at = ? WHERE id = ?`, time.Now().Unix(), id); err != nil {
		return err
	}
	if fixable {
		if _, err := queue.InsertTx(ctx, tx, SuggestJob{RunID: id}, nil); err != nil {
			return err
		}
	}
	return tx.Commit()
}

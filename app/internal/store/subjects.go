package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// RunOptions say how a run is to be started. Queued jobs hold them as JSON.
type RunOptions struct {
	// Again asks for a new run even if the subject has one for this very target.
	Again bool `json:"again,omitempty"`
	// Rerun is as in Run.
	Rerun bool `json:"rerun,omitempty"`
	// Background means that nobody is waiting for the run.
	Background bool `json:"gentle,omitempty"`
}

// inSubjectsTx is for work that may retire a repository's runs. If the repository has changed hands,
// that locks a second installation, so the repository's own lock comes first and rules out a deadlock of two such.
func (s *Store) inSubjectsTx(ctx context.Context, repo gh.Repo, work func(*sql.Tx) error) error {
	return s.db.InTx(ctx, db.Scope(fmt.Sprint("repository ", repo.ID)), func(tx *sql.Tx) error {
		if err := s.db.Lock(ctx, tx, db.Installation(repo.InstallationID)); err != nil {
			return err
		}
		return work(tx)
	})
}

// Track makes sure that the subject's current run is for this target, and cancels any other.
func (s *Store) Track(ctx context.Context, cause Cause, target Target, options RunOptions) error {
	return s.inSubjectsTx(ctx, cause.Repo, func(tx *sql.Tx) error {
		current, err := currentRun(ctx, tx, cause.Repo.ID, target)
		// A repository that has changed hands keeps its id.
		if err != nil || current.Target == target && current.Repo.InstallationID == cause.Repo.InstallationID && !options.Again {
			return err
		}
		if current.HeadSHA == target.HeadSHA {
			_, err = s.retire(ctx, tx, current)
		} else {
			err = s.leave(ctx, tx, cause, current)
		}
		if err != nil {
			return err
		}
		return s.start(ctx, tx, cause, target, options)
	})
}

// Untrack cancels the run of a subject that is closed.
func (s *Store) Untrack(ctx context.Context, cause Cause, target Target) error {
	return s.inSubjectsTx(ctx, cause.Repo, func(tx *sql.Tx) error {
		current, err := currentRun(ctx, tx, cause.Repo.ID, target)
		if err != nil {
			return err
		}
		return s.leave(ctx, tx, cause, current)
	})
}

// leave retires a run whose subject is at its commit no more. The others there are judged again,
// since the commit's newest check may be this run's, or show its verdict.
func (s *Store) leave(ctx context.Context, tx *sql.Tx, cause Cause, run Run) error {
	if retired, err := s.retire(ctx, tx, run); !retired || err != nil || run.Kind == KindBranch {
		return err
	}
	others, err := runsOn(ctx, tx, run.Repo.ID, run.HeadSHA)
	if err != nil {
		return err
	}
	return s.restart(ctx, tx, cause, others...)
}

func (s *Store) restart(ctx context.Context, tx *sql.Tx, cause Cause, runs ...Run) error {
	for _, run := range runs {
		retired, err := s.retire(ctx, tx, run)
		if retired && err == nil {
			err = s.start(ctx, tx, cause, run.Target, RunOptions{Rerun: run.Rerun && !run.Decided})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// retire reports false if the run was not current.
func (s *Store) retire(ctx context.Context, tx *sql.Tx, run Run) (bool, error) {
	if run.ID == "" {
		return false, nil
	}
	// The run may be another installation's than the transaction's, if the repository has changed hands.
	if err := s.db.Lock(ctx, tx, db.Installation(run.Repo.InstallationID)); err != nil {
		return false, err
	}
	retired, err := db.Changed(ctx, tx, `UPDATE runs SET is_current = FALSE, retired_at = unixepoch(), turn = '' WHERE id = ? AND is_current`, run.ID)
	if !retired || run.Finished {
		return retired, err
	}
	if err := s.queue.Add(ctx, tx, queue.CancelJob{RunID: run.ID}); err != nil {
		return false, err
	}
	return true, s.queue.Admit(ctx, tx, run.Repo.InstallationID)
}

func (s *Store) start(ctx context.Context, tx *sql.Tx, cause Cause, target Target, options RunOptions) error {
	// A job can outlive its delivery, when a repository is removed and added again.
	if _, err := insertDelivery(ctx, tx, Delivery{Cause: cause}); err != nil {
		return err
	}
	run, repo := Run{ID: rand.Text(), Cause: cause}, cause.Repo
	err := db.Exec(ctx, tx,
		`INSERT INTO runs (id, delivery_guid, installation_id, repository_id, repository_owner, repository_name,
			kind, subject, pull_number, head_sha, base_ref, group_ref, group_base_sha, is_current, is_rerun, is_gentle, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, TRUE, ?, ?, unixepoch())`,
		run.ID, cause.Delivery, repo.InstallationID, repo.ID, repo.Owner, repo.Name,
		string(target.Kind), target.Subject(), target.Pull, target.HeadSHA, target.BaseRef, target.GroupRef, target.GroupBaseSHA,
		options.Rerun, options.Background)
	switch {
	case err != nil:
		return err
	case target.Kind == KindBranch:
		return s.queue.Submit(ctx, tx, run.Repo.InstallationID, run.ID)
	}
	return s.queue.Add(ctx, tx, queue.OpenJob{RunID: run.ID})
}

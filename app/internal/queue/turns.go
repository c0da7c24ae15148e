package queue

import (
	"context"
	"database/sql"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// River's queue is first come, first served. So that installations take turns, each has at most
// as many audits in it as there are workers, and the rest wait in the runs table.

// Submit has a run wait for its installation's turn, and queues its audit at once if there is room.
func (q *Queue) Submit(ctx context.Context, tx *sql.Tx, installationID int64, runID string) error {
	if err := db.Exec(ctx, tx, `UPDATE runs SET turn = 'waiting' WHERE id = ? AND is_current`, runID); err != nil {
		return err
	}
	return q.Admit(ctx, tx, installationID)
}

type waitingRun struct {
	id         string
	background bool
}

// Admit queues as many of an installation's waiting audits as it has room for. A background one goes
// only while the installation has no other.
func (q *Queue) Admit(ctx context.Context, tx *sql.Tx, installationID int64) error {
	workers, err := db.Value[int](ctx, tx, `SELECT coalesce(sum(workers), 1) FROM processes`)
	if err != nil {
		return err
	}
	taken, err := db.Value[int](ctx, tx, `SELECT count(*) FROM runs WHERE turn = 'taken' AND installation_id = ?`, installationID)
	if err != nil || taken >= workers {
		return err
	}
	next, err := db.List(ctx, tx, func(w *waitingRun) []any { return []any{&w.id, &w.background} },
		`SELECT id, is_gentle FROM runs WHERE turn = 'waiting' AND installation_id = ? ORDER BY is_gentle, kind != 'group', created_at, check_run_id LIMIT ?`,
		installationID, workers-taken)
	for i, run := range next {
		if err != nil || run.background && taken+i > 0 {
			break
		}
		var admitted bool
		if admitted, err = db.Changed(ctx, tx, `UPDATE runs SET turn = 'taken' WHERE id = ? AND turn = 'waiting'`, run.id); admitted {
			err = q.Add(ctx, tx, AuditJob{RunID: run.id})
		}
	}
	return err
}

// admitAll takes up the room that new workers have brought.
func (q *Queue) admitAll(ctx context.Context) error {
	installations, err := db.Column[int64](ctx, q.db, `SELECT DISTINCT installation_id FROM runs WHERE turn = 'waiting'`)
	for _, id := range installations {
		if err := q.db.InTx(ctx, db.Installation(id), func(tx *sql.Tx) error { return q.Admit(ctx, tx, id) }); err != nil {
			return err
		}
	}
	return err
}

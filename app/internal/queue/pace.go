package queue

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

const (
	// backgroundPace leaves most of GitHub's 500 new things an hour to the pull requests that people wait for.
	backgroundPace  = 20 * time.Second
	backgroundBurst = 20
)

func paceMark(installationID int64) string {
	return fmt.Sprint("pace of installation ", installationID)
}

// Pace queues an installation's jobs one after another, behind those that it has been given before.
func (q *Queue) Pace(ctx context.Context, installationID int64, jobs []Job) error {
	return q.db.InTx(ctx, db.Installation(installationID), func(tx *sql.Tx) error {
		due, err := db.Mark(ctx, tx, paceMark(installationID))
		if err != nil {
			return err
		}
		present, err := db.Now(ctx, tx)
		if err != nil {
			return err
		}
		if earliest := present.Add(-backgroundBurst * backgroundPace); due.Before(earliest) {
			due = earliest
		}
		for _, job := range jobs {
			options := &river.InsertOpts{Priority: lowestPriority}
			if due = due.Add(backgroundPace); due.After(present) {
				options.ScheduledAt = time.Now().Add(due.Sub(present)) // River wants this machine's clock.
			}
			if err := q.enqueue(ctx, tx, options, job); err != nil {
				return err
			}
		}
		return db.SetMark(ctx, tx, paceMark(installationID), due)
	})
}

// ForgetPace deletes what Pace has stored about an installation.
func ForgetPace(ctx context.Context, tx *sql.Tx, installationID int64) error {
	return db.Exec(ctx, tx, `DELETE FROM marks WHERE name = ?`, paceMark(installationID))
}

package queue

import (
	"context"
	"errors"

	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// A process can be taken for dead and then wake up. So each write of a job first checks, in its
// own transaction, that the job has not been given to another.

// ErrJobLost means that the job of a context has been taken from this process.
var ErrJobLost = errors.New("the job was given to another process, since this one was silent for too long")

// claim is one attempt at one job.
type claim struct{ job, attempt int64 }

type claimKey struct{}

func claimOf(ctx context.Context) claim {
	held, _ := ctx.Value(claimKey{}).(claim)
	return held
}

// Claim gives the context in which to work a job. Once the job is lost, the database refuses that
// context's writes, and the next Heartbeat cancels it with ErrJobLost.
func (q *Queue) Claim(ctx context.Context, job *rivertype.JobRow) (_ context.Context, done func()) {
	held := claim{job.ID, int64(job.Attempt)}
	ctx, cancel := context.WithCancelCause(db.GuardWrites(context.WithValue(ctx, claimKey{}, held), q.checkClaim))
	q.claims.Store(held, cancel)
	return ctx, func() {
		q.claims.Delete(held)
		cancel(nil)
	}
}

// checkClaim passes a context without a job. In a transaction, the job cannot be lost until that ends.
func (q *Queue) checkClaim(ctx context.Context, via db.Querier) error {
	held := claimOf(ctx)
	if held == (claim{}) {
		return nil
	}
	ours, err := db.Value[bool](ctx, via, `SELECT TRUE FROM river_job WHERE id = ? AND attempt = ? AND state = 'running'`+q.db.Dialect.KeepRow,
		held.job, held.attempt)
	if err == nil && !ours {
		return ErrJobLost
	}
	return err
}

// CheckOwnership comes before a write outside the database. It fails if the context's job is lost, and
// otherwise makes sure that the job will not be for half of deadAfter.
func (q *Queue) CheckOwnership(ctx context.Context) error {
	err := db.Exec(ctx, q.db, `UPDATE processes SET seen_at = unixepoch() WHERE id = ? AND seen_at < unixepoch() - ?`, q.client.ID(), db.Seconds(deadAfter/2))
	if err != nil {
		return err
	}
	return q.checkClaim(ctx, q.db)
}

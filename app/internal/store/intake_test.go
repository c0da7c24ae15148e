package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// unstorable cannot be encoded.
type unstorable struct{ Pipe chan int }

func (unstorable) Kind() string { return "unstorable" }

func TestDeliveriesThatArriveTogetherAreEachStoredOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		var arriving sync.WaitGroup
		var fresh, failed atomic.Int32
		for i := range 100 {
			delivery := Delivery{Cause: Cause{Delivery: fmt.Sprint(i / 2)}, Jobs: []queue.Job{queue.RecoverJob{}}}
			if i/2%10 == 0 {
				delivery.Jobs = append(delivery.Jobs, unstorable{})
			}
			arriving.Go(func() {
				if stored, err := f.Receive(f.Context(), delivery); stored {
					fresh.Add(1)
				} else if err != nil {
					failed.Add(1)
				}
			})
		}
		if arriving.Wait(); fresh.Load() != 45 || failed.Load() != 10 {
			f.Errorf("%d were fresh and %d failed, want 45 and 10", fresh.Load(), failed.Load())
		}
		f.Expect(`SELECT count(*) FROM deliveries`, "45")
		f.Expect(`SELECT count(*) FROM river_job`, "45")
	})
}

func TestADatabaseStaysUsedWhenItsDeliveriesHaveExpired(t *testing.T) {
	onBoth(t, func(f fixture) {
		expectUsed := func(want bool) {
			f.Helper()
			if used, err := f.Used(f.Context()); used != want || err != nil {
				f.Errorf("used: %t, %v", used, err)
			}
		}
		f.Must(f.queue.QueueRecovery(f.Context(), 0))
		expectUsed(false)
		_, err := f.Receive(f.Context(), Delivery{})
		f.Must(err)
		expectUsed(true)
		f.Exec(`DELETE FROM deliveries`)
		f.Must(f.SetRecoveredUntil(f.Context(), time.Now()))
		expectUsed(true)
	})
}

// slowStatement calls meanwhile once it has its turn in the line for the connection.
type slowStatement struct {
	*db.DB
	meanwhile func()
}

func (s slowStatement) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	s.meanwhile()
	return s.DB.ExecContext(ctx, query, args...)
}

func TestAWebhookDoesNotWaitForTheJobsInLine(t *testing.T) {
	f := onSQLite(t, t.TempDir())
	f.Must(db.Exec(t.Context(), slowStatement{f.db, func() {
		_, err := f.IsBase(t.Context(), Branch{Name: "main"})
		f.Must(err)
		if fresh, err := f.Receive(t.Context(), Delivery{Jobs: []queue.Job{queue.RecoverJob{}}}); !fresh {
			t.Errorf("the delivery was not stored: %v", err)
		}
	}}, `DELETE FROM marks`))
}

func TestADeliveryGivesUpAtItsDeadlineAndTakesNoOtherWithIt(t *testing.T) {
	f := onSQLite(t, t.TempDir())
	named := func(guid string) Delivery {
		return Delivery{Cause: Cause{Delivery: guid}, Jobs: []queue.Job{queue.RecoverJob{}}}
	}
	patient := &arrival{Delivery: named("patient"), ctx: t.Context()}
	f.intake.add(patient)
	expired, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	if _, err := f.Receive(expired, named("late")); !errors.Is(err, context.DeadlineExceeded) || !patient.fresh {
		t.Errorf("the late one ended with %v, and the other with %v", err, patient.err)
	}
	f.Expect(`SELECT guid FROM deliveries`, "patient")
}

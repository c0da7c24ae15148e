package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Receive stores a delivery and its jobs, all or nothing. It does nothing for one that it has seen before.
func (s *Store) Receive(ctx context.Context, delivery Delivery) (fresh bool, err error) {
	own := &arrival{Delivery: delivery, ctx: ctx}
	if !s.db.Serial() {
		s.receiveAll(ctx, own)
		return own.fresh, own.err
	}
	// SQLite waits for the disk at each commit, so the deliveries that arrive meanwhile share the next.
	s.intake.add(own)
	s.intake.writing.Lock()
	defer s.intake.writing.Unlock()
	if !own.settled {
		s.receiveAll(ctx, s.intake.takeAll()...)
	}
	return own.fresh, own.err
}

// arrival is a delivery, and what became of it.
type arrival struct {
	Delivery
	// ctx is its caller's, for when it is tried alone.
	ctx            context.Context
	settled, fresh bool
	err            error
}

type intake struct {
	// writing is held for a commit, and to read what became of an arrival.
	writing sync.Mutex

	mu      sync.Mutex
	waiting []*arrival
}

func (i *intake) add(a *arrival) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.waiting = append(i.waiting, a)
}

func (i *intake) takeAll() (all []*arrival) {
	i.mu.Lock()
	defer i.mu.Unlock()
	all, i.waiting = i.waiting, nil
	return all
}

// receiveAll tries each arrival alone if they fail together, so that none is lost for another's fault or deadline.
func (s *Store) receiveAll(ctx context.Context, arrivals ...*arrival) {
	err := s.db.InUrgentTx(ctx, db.Unscoped, func(tx *sql.Tx) (err error) {
		for _, a := range arrivals {
			if a.fresh, err = insertDelivery(ctx, tx, a.Delivery); a.fresh {
				err = s.queue.Add(ctx, tx, a.Jobs...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for _, a := range arrivals {
		if a.settled, a.fresh, a.err = true, a.fresh && err == nil, err; err != nil && len(arrivals) > 1 {
			s.receiveAll(a.ctx, a)
		}
	}
}

package faketest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

// Disturbance is a seeded way for deliveries to go wrong. Each rate is a share
// of the events, from 0 to 1. Redeliveries are not disturbed.
type Disturbance struct {
	Seed uint64
	// Drop fails the attempt before it reaches the App. It is listed with status 0, and can be redelivered.
	Drop float64
	// Double sends the event twice under one GUID.
	Double float64
	// Hold keeps a delivery back, unlisted, until [GitHub.Release].
	Hold float64
	// MaxHeld shuffles deliveries as they go: when more than this are held, one
	// at random is sent. Zero holds any number.
	MaxHeld int
}

type disturber struct {
	Disturbance
	random *rand.Rand
	held   []fake.Outgoing
}

// Disturb applies to the events from now on. The zero value ends it; what is held stays held.
func (g *GitHub) Disturb(d Disturbance) {
	g.faults.mu.Lock()
	defer g.faults.mu.Unlock()
	g.faults.disturber.Disturbance, g.faults.disturber.random = d, newRandom(d.Seed)
}

// Held lists the deliveries that are held back, oldest first.
func (g *GitHub) Held() (held []fake.Delivery) {
	g.faults.mu.Lock()
	defer g.faults.mu.Unlock()
	for _, d := range g.faults.disturber.held {
		held = append(held, d.Delivery)
	}
	return held
}

// Release sends these held deliveries in this order. With none, it sends all that are held, shuffled.
func (g *GitHub) Release(ctx context.Context, deliveries ...fake.Delivery) error {
	g.faults.mu.Lock()
	due, err := g.faults.disturber.release(deliveries)
	g.faults.mu.Unlock()
	for _, d := range due {
		g.Send(ctx, d)
	}
	return err
}

func (d *disturber) release(named []fake.Delivery) (due []fake.Outgoing, err error) {
	for len(named) == 0 && len(d.held) > 0 {
		due = append(due, d.take(d.random.IntN(len(d.held))))
	}
	for _, wanted := range named {
		i := slices.IndexFunc(d.held, func(held fake.Outgoing) bool { return held.GUID == wanted.GUID })
		if i < 0 {
			return due, fmt.Errorf("release: no held delivery has the GUID %q", wanted.GUID)
		}
		due = append(due, d.take(i))
	}
	return due, nil
}

// Delivery returns what is to be attempted now that this delivery has come up.
func (f *faults) Delivery(delivery fake.Outgoing) (due []fake.Outgoing) {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := &f.disturber
	if delivery.Dropped = d.random.Float64() < d.Drop; delivery.Dropped {
		return []fake.Outgoing{delivery}
	}
	copies := 1
	if d.random.Float64() < d.Double {
		copies = 2
	}
	for range copies {
		if d.random.Float64() < d.Hold {
			d.held = append(d.held, delivery)
		} else {
			due = append(due, delivery)
		}
	}
	for d.MaxHeld > 0 && len(d.held) > d.MaxHeld {
		due = append(due, d.take(d.random.IntN(len(d.held))))
	}
	return due
}

func (d *disturber) take(i int) fake.Outgoing {
	taken := d.held[i]
	d.held = slices.Delete(d.held, i, i+1)
	return taken
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

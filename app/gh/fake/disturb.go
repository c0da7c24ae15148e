package fake

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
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

// disturber is guarded by g.mu.
type disturber struct {
	Disturbance
	dice *rand.Rand
	held []sentDelivery
}

var errDropped = errors.New("dropped on the way")

// Disturb applies to the events from now on. The zero value ends it; what is held stays held.
func (g *GitHub) Disturb(d Disturbance) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.disturber.Disturbance, g.disturber.dice = d, newDice(d.Seed)
}

// Held lists the deliveries that are held back, oldest first.
func (g *GitHub) Held() []Delivery {
	g.mu.Lock()
	defer g.mu.Unlock()
	return convert(g.disturber.held, sentDelivery.summary)
}

// Release sends these held deliveries in this order. With none, it sends all that are held, shuffled.
func (g *GitHub) Release(ctx context.Context, deliveries ...Delivery) error {
	g.mu.Lock()
	due, err := g.disturber.release(deliveries)
	url := g.webhookURL
	g.mu.Unlock()
	for _, d := range due {
		g.attempt(ctx, url, d)
	}
	return err
}

func (d *disturber) release(named []Delivery) (due []sentDelivery, err error) {
	for len(named) == 0 && len(d.held) > 0 {
		due = append(due, d.take(d.dice.IntN(len(d.held))))
	}
	for _, wanted := range named {
		i := slices.IndexFunc(d.held, func(held sentDelivery) bool { return held.GUID == wanted.GUID })
		if i < 0 {
			return due, fmt.Errorf("release: no held delivery has the GUID %q", wanted.GUID)
		}
		due = append(due, d.take(i))
	}
	return due, nil
}

// admit returns what is to be attempted now that this delivery has come up.
func (d *disturber) admit(delivery sentDelivery) (due []sentDelivery) {
	if delivery.dropped = d.dice.Float64() < d.Drop; delivery.dropped {
		return []sentDelivery{delivery}
	}
	copies := 1
	if d.dice.Float64() < d.Double {
		copies = 2
	}
	for range copies {
		if d.dice.Float64() < d.Hold {
			d.held = append(d.held, delivery)
		} else {
			due = append(due, delivery)
		}
	}
	for d.MaxHeld > 0 && len(d.held) > d.MaxHeld {
		due = append(due, d.take(d.dice.IntN(len(d.held))))
	}
	return due
}

func (d *disturber) take(i int) sentDelivery {
	taken := d.held[i]
	d.held = slices.Delete(d.held, i, i+1)
	return taken
}

func newDice(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

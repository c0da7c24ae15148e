package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// stopwatch passes lines on, and shows for how long the step on the last of them has been running:
// in place on a terminal, and as a line now and then in a log.
type stopwatch struct {
	out     io.Writer
	inPlace bool

	mu    sync.Mutex
	since time.Time
	// shown is the width of what was drawn in place.
	shown int
}

const logInterval = 30 * time.Second

// timed gives a console that keeps time until stop is called.
func (c console) timed() (timed console, stop func()) {
	watch := &stopwatch{out: c.err, inPlace: terminalOf(c.err).interactive, since: time.Now()}
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				watch.tick()
			case <-done:
				_, _ = watch.Write(nil)
				return
			}
		}
	})
	return console{c.out, watch}, func() {
		close(done)
		ticking.Wait()
	}
}

func (s *stopwatch) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown > 0 {
		_, _ = fmt.Fprintf(s.out, "\r%*s\r", s.shown, "")
	}
	s.since, s.shown = time.Now(), 0
	return s.out.Write(line)
}

func (s *stopwatch) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch elapsed := time.Since(s.since).Truncate(time.Second); {
	case elapsed < 2*time.Second:
	case s.inPlace:
		s.shown, _ = fmt.Fprintf(s.out, "\r  %-8s", elapsed)
	case elapsed%logInterval == 0:
		_, _ = fmt.Fprintf(s.out, "  still running after %s\n", elapsed)
	}
}

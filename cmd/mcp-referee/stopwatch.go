package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/text"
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

// aside gives a console for progress between the rows of a table. On a terminal each note takes the place
// of the one before, and stop erases the last.
func (c console) aside(prefix string) (progress console, stop func()) {
	if screen := terminalOf(c.err); screen.interactive {
		const erase = "\r\x1b[K"
		return console{c.out, lineWriter(func(line string) {
			_, _ = fmt.Fprint(c.err, erase+text.Shorten(prefix+strings.TrimSuffix(line, "\n"), max(screen.width-1, len(prefix))))
		})}, func() { _, _ = fmt.Fprint(c.err, erase) }
	}
	timed, stop := c.timed()
	return console{c.out, lineWriter(func(line string) { _, _ = fmt.Fprint(timed.err, prefix+line) })}, stop
}

// lineWriter is called with each note.
type lineWriter func(line string)

func (w lineWriter) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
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

package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALongStepShowsThatItIsRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		streams, stop := console{err: &log}.timed()
		streams.note("install")
		time.Sleep(65 * time.Second)
		streams.note("build")
		time.Sleep(10 * time.Second)
		stop()
		if want := "install\n  still running after 30s\n  still running after 1m0s\nbuild\n"; log.String() != want {
			t.Errorf("got %q, want %q", log.String(), want)
		}
	})
}

func TestTheTimeOnATerminalIsErasedBeforeTheNextLine(t *testing.T) {
	var screen strings.Builder
	watch := &stopwatch{out: &screen, inPlace: true, since: time.Now().Add(-time.Hour)}
	watch.tick()
	console{err: watch}.note("build")
	if got := screen.String(); !strings.HasPrefix(got, "\r  1h0m") || !strings.HasSuffix(got, "\r           \rbuild\n") {
		t.Errorf("got %q", got)
	}
}

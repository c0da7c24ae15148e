package main

import (
	"strings"
	"testing"
)

func TestColorOfAPipe(t *testing.T) {
	for _, test := range []struct {
		noColor, forceColor string
		want                bool
	}{{"", "", false}, {"", "1", true}, {"", "0", false}, {"1", "1", false}} {
		t.Setenv("NO_COLOR", test.noColor)
		t.Setenv("FORCE_COLOR", test.forceColor)
		if got := terminalOf(&strings.Builder{}); got != (terminal{color: test.want}) {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

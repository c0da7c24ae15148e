package main

import (
	"io"
	"os"

	"golang.org/x/term"
)

// terminal is what a stream can show. The zero value is a pipe or a file.
type terminal struct {
	interactive, color bool
	width              int
}

func terminalOf(stream io.Writer) terminal {
	const widest = 140
	var t terminal
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		width, _, _ := term.GetSize(int(file.Fd()))
		t = terminal{interactive: os.Getenv("TERM") != "dumb", width: min(width, widest)}
	}
	forced := os.Getenv("FORCE_COLOR") != "" && os.Getenv("FORCE_COLOR") != "0"
	t.color = os.Getenv("NO_COLOR") == "" && (t.interactive || forced)
	return t
}

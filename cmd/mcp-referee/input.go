package main

import (
	"io"
	"os"
)

const ampleForAConfig = 1 << 20

// readInput reads a file that a flag names, which may be a pipe that never ends. It stops one byte
// past the limit, and leaves the refusal to the parser.
func readInput(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

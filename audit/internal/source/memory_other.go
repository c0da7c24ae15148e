//go:build !linux

package source

// limitMemory does nothing, since only Linux counts mapped memory against a resource limit. The
// deadline and the caps on input bound the parser here.
func limitMemory(int64) {}

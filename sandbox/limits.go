package sandbox

import (
	"cmp"
	"fmt"
	"math"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30

	// minCPUs is the smallest share that the kernel's scheduler accepts.
	minCPUs = 0.01
)

// Limits bounds what commands may use. A zero field takes its default.
type Limits struct {
	// MemoryBytes bounds each command with its descendants. Default: 2 GiB.
	MemoryBytes int64
	// DiskBytes bounds a workspace, home folder included. Default: 4 GiB.
	DiskBytes int64
	// Processes bounds each command's processes and threads. Default: 512.
	Processes int
	// CPUs slows a command down to this many cores. Default: 2.
	CPUs float64
}

func (l Limits) withDefaults() (Limits, error) {
	switch {
	case l.MemoryBytes < 0:
		return l, fmt.Errorf("the memory limit is %d bytes; give a positive size, or 0 for the default", l.MemoryBytes)
	case l.DiskBytes < 0:
		return l, fmt.Errorf("the disk limit is %d bytes; give a positive size, or 0 for the default", l.DiskBytes)
	case l.Processes < 0:
		return l, fmt.Errorf("the process limit is %d; give a positive number, or 0 for the default", l.Processes)
	case l.CPUs != 0 && l.CPUs < minCPUs, math.IsNaN(l.CPUs), math.IsInf(l.CPUs, 0):
		return l, fmt.Errorf("the CPU limit is %v; give %v or more, or 0 for the default", l.CPUs, minCPUs)
	}
	return Limits{
		MemoryBytes: cmp.Or(l.MemoryBytes, 2*gibibyte),
		DiskBytes:   cmp.Or(l.DiskBytes, 4*gibibyte),
		Processes:   cmp.Or(l.Processes, 512),
		CPUs:        cmp.Or(l.CPUs, 2),
	}, nil
}

func formatBytes(n int64) string {
	switch {
	case n >= gibibyte && n%gibibyte == 0:
		return fmt.Sprintf("%d GiB", n/gibibyte)
	case n >= mebibyte && n%mebibyte == 0:
		return fmt.Sprintf("%d MiB", n/mebibyte)
	default:
		return fmt.Sprintf("%d bytes", n)
	}
}

// Package parallel spreads work over the cores. A panic goes to whoever waits for the work, so that
// it ends one audit and not the App.
package parallel

import (
	"runtime"
	"sync"
)

// Ahead starts work in the background, and gives a function that waits for its result.
func Ahead[T any](work func() T) func() T {
	result := sync.OnceValue(work)
	go func() {
		defer func() { _ = recover() }() // OnceValue repeats it.
		result()
	}()
	return result
}

// Map converts each item, and keeps the order. It gives nil for nil.
func Map[T, U any](items []T, convert func(index int, item T) U) []U {
	if items == nil {
		return nil
	}
	const worthACore = 32
	parts := max(1, min(runtime.GOMAXPROCS(0), len(items)/worthACore))
	convertPart := func(part int) []U {
		start, end := len(items)*part/parts, len(items)*(part+1)/parts
		converted := make([]U, end-start)
		for i := range converted {
			converted[i] = convert(start+i, items[start+i])
		}
		return converted
	}
	var others []func() []U
	for part := 1; part < parts; part++ {
		others = append(others, Ahead(func() []U { return convertPart(part) }))
	}
	all := convertPart(0)
	for _, wait := range others {
		all = append(all, wait()...)
	}
	return all
}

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
	converted, parts := make([]U, len(items)), max(1, min(runtime.GOMAXPROCS(0), len(items)/worthACore))
	convertPart := func(part int) struct{} {
		for i := len(items) * part / parts; i < len(items)*(part+1)/parts; i++ {
			converted[i] = convert(i, items[i])
		}
		return struct{}{}
	}
	var others []func() struct{}
	for part := 1; part < parts; part++ {
		others = append(others, Ahead(func() struct{} { return convertPart(part) }))
	}
	convertPart(0)
	for _, wait := range others {
		wait()
	}
	return converted
}

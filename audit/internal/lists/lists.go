// Package lists has the operations on slices that package slices lacks.
package lists

import "slices"

// Map converts each item. It gives nil for none.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Filter gives the items that keep holds for, in a new slice. It gives nil for none.
func Filter[S ~[]T, T any](items S, keep func(T) bool) (kept S) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

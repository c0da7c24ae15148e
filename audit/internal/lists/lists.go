// Package lists has the operations on slices that package slices lacks.
package lists

import (
	"iter"
	"slices"
)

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

// Find gives the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) (first T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return first
}

// Set gives the keys that the items have.
func Set[T any, K comparable](items []T, key func(T) K) map[K]bool {
	set := make(map[K]bool, len(items))
	for _, item := range items {
		set[key(item)] = true
	}
	return set
}

// Group gives the items by their keys, in order.
func Group[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

// Distinct gives the first of each set of equal items, in order.
func Distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return Filter(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

// Pair yields the indexes of each two items that have the same key. It tries one key after another on those that are left,
// and pairs items with equal keys in order.
func Pair[T any, K comparable](own, other []T, keys ...func(T) K) iter.Seq2[int, int] {
	return func(yield func(i, j int) bool) {
		ownPaired, otherPaired := make([]bool, len(own)), make([]bool, len(other))
		for _, key := range keys {
			waiting := map[K][]int{}
			for j, item := range other {
				if !otherPaired[j] {
					k := key(item)
					waiting[k] = append(waiting[k], j)
				}
			}
			for i, item := range own {
				if ownPaired[i] || len(waiting) == 0 {
					continue
				}
				if k := key(item); len(waiting[k]) > 0 {
					j := waiting[k][0]
					if ownPaired[i], otherPaired[j], waiting[k] = true, true, waiting[k][1:]; !yield(i, j) {
						return
					}
				}
			}
		}
	}
}

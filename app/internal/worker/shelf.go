package worker

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// shelf keeps a few values for jobs that this process is likely to work soon. A job that finds
// nothing, because it runs later or elsewhere, works its value out again.
type shelf[K comparable, V any] struct {
	room    int
	keepFor time.Duration
	// discard, if set, gets each value that nobody takes.
	discard func(V)

	mu    sync.Mutex
	items map[K]*shelved[V]
}

type shelved[V any] struct {
	value  V
	expiry *time.Timer
}

func newShelf[K comparable, V any](room int, keepFor time.Duration, discard func(V)) *shelf[K, V] {
	return &shelf[K, V]{room: room, keepFor: keepFor, discard: discard, items: map[K]*shelved[V]{}}
}

// put discards the key's earlier value, and the new one if there is no room.
func (s *shelf[K, V]) put(key K, value V) {
	s.mu.Lock()
	unwanted := s.items[key]
	if item := (&shelved[V]{value: value}); unwanted != nil || len(s.items) < s.room {
		s.items[key] = item
		item.expiry = time.AfterFunc(s.keepFor, func() { s.drop(s.remove(key, item)) })
	} else {
		unwanted = item
	}
	s.mu.Unlock()
	s.drop(unwanted)
}

func (s *shelf[K, V]) take(key K) (value V, found bool) {
	if item := s.remove(key, nil); item != nil {
		return item.value, true
	}
	return value, false
}

// clear discards every value.
func (s *shelf[K, V]) clear() {
	s.mu.Lock()
	keys := slices.Collect(maps.Keys(s.items))
	s.mu.Unlock()
	for _, key := range keys {
		s.drop(s.remove(key, nil))
	}
}

// remove takes the key's item off the shelf, unless only another one is wanted.
func (s *shelf[K, V]) remove(key K, only *shelved[V]) *shelved[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	item := s.items[key]
	if item == nil || only != nil && item != only {
		return nil
	}
	item.expiry.Stop()
	delete(s.items, key)
	return item
}

func (s *shelf[K, V]) drop(item *shelved[V]) {
	if item != nil && s.discard != nil {
		s.discard(item.value)
	}
}

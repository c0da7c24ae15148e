package worker

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// ttlCache keeps a few values for jobs that this process is likely to work soon. A job that finds
// nothing, because it runs later or elsewhere, works its value out again.
type ttlCache[K comparable, V any] struct {
	capacity int
	ttl      time.Duration
	// discard gets each value that nobody takes.
	discard func(V)

	mu    sync.Mutex
	items map[K]cached[V]
}

type cached[V any] struct {
	value  V
	expiry *time.Timer
}

func newTTLCache[K comparable, V any](capacity int, ttl time.Duration, discard func(V)) *ttlCache[K, V] {
	return &ttlCache[K, V]{capacity: capacity, ttl: ttl, discard: discard, items: map[K]cached[V]{}}
}

// put discards the key's earlier value, and the new one if there is no room. Two calls for one key must not overlap.
func (c *ttlCache[K, V]) put(key K, value V) {
	c.evict(key)
	c.mu.Lock()
	hasRoom := len(c.items) < c.capacity
	if hasRoom {
		c.items[key] = cached[V]{value, time.AfterFunc(c.ttl, func() { c.evict(key) })}
	}
	c.mu.Unlock()
	if !hasRoom {
		c.discard(value)
	}
}

func (c *ttlCache[K, V]) take(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, found := c.items[key]
	if found {
		item.expiry.Stop()
		delete(c.items, key)
	}
	return item.value, found
}

func (c *ttlCache[K, V]) evict(key K) {
	if value, found := c.take(key); found {
		c.discard(value)
	}
}

// clear discards every value.
func (c *ttlCache[K, V]) clear() {
	c.mu.Lock()
	keys := slices.Collect(maps.Keys(c.items))
	c.mu.Unlock()
	for _, key := range keys {
		c.evict(key)
	}
}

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
	// discard, if set, gets each value that nobody takes.
	discard func(V)

	mu    sync.Mutex
	items map[K]*cached[V]
}

type cached[V any] struct {
	value  V
	expiry *time.Timer
}

func newTTLCache[K comparable, V any](capacity int, ttl time.Duration, discard func(V)) *ttlCache[K, V] {
	return &ttlCache[K, V]{capacity: capacity, ttl: ttl, discard: discard, items: map[K]*cached[V]{}}
}

// put discards the key's earlier value, and the new one if there is no room.
func (c *ttlCache[K, V]) put(key K, value V) {
	c.mu.Lock()
	unwanted := c.items[key]
	if item := (&cached[V]{value: value}); unwanted != nil || len(c.items) < c.capacity {
		c.items[key] = item
		item.expiry = time.AfterFunc(c.ttl, func() { c.drop(c.remove(key, item)) })
	} else {
		unwanted = item
	}
	c.mu.Unlock()
	c.drop(unwanted)
}

func (c *ttlCache[K, V]) take(key K) (value V, found bool) {
	if item := c.remove(key, nil); item != nil {
		return item.value, true
	}
	return value, false
}

// clear discards every value.
func (c *ttlCache[K, V]) clear() {
	c.mu.Lock()
	keys := slices.Collect(maps.Keys(c.items))
	c.mu.Unlock()
	for _, key := range keys {
		c.drop(c.remove(key, nil))
	}
}

// remove takes the key's item out of the cache, unless only another one is wanted.
func (c *ttlCache[K, V]) remove(key K, only *cached[V]) *cached[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	item := c.items[key]
	if item == nil || only != nil && item != only {
		return nil
	}
	item.expiry.Stop()
	delete(c.items, key)
	return item
}

func (c *ttlCache[K, V]) drop(item *cached[V]) {
	if item != nil && c.discard != nil {
		c.discard(item.value)
	}
}

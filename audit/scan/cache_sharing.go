package scan

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/cache"
)

// Over gives a cache that reads from parent what it lacks itself, and never writes there.
func (c *Cache) Over(parent *Cache) *Cache { return c.with(func(c *Cache) { c.parent = parent }) }

// OwnedBy gives a part of the cache that can be purged. Owners nest.
func (c *Cache) OwnedBy(name string) *Cache {
	const length = 16
	return c.with(func(c *Cache) { c.owner += string(cache.KeyOf(name))[:length] + "-" })
}

// Purge removes all the entries of the cache's owner.
func (c *Cache) Purge() {
	if c != nil {
		c.store.DropAll(c.owner)
	}
}

// PurgeExcept is Purge, but for the entries that these parts of the cache own themselves.
func (c *Cache) PurgeExcept(parts []*Cache) {
	if c == nil {
		return
	}
	spared := map[string]bool{}
	for _, part := range parts {
		spared[part.owner] = true
	}
	c.store.DropFunc(func(key string) bool {
		return strings.HasPrefix(key, c.owner) && !spared[key[:strings.LastIndex(key, "-")+1]]
	})
}

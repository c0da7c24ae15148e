package scan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/cache"
)

// Cache keeps installs, compiler caches and catalogs between audits. A nil Cache keeps nothing.
type Cache struct {
	store *cache.Store
	scope string
	// owner starts the key of each entry, and parent is read where this cache has nothing.
	owner  string
	parent *Cache
	// writeOnly and noCatalogs narrow what is read.
	writeOnly, noCatalogs bool
}

// OpenCache keeps at most budget bytes in dir. With no budget, the cache is nil.
func OpenCache(dir string, budget int64) (*Cache, error) {
	store, err := cache.Open(dir, budget)
	if err != nil || budget <= 0 {
		return nil, err
	}
	return &Cache{store: store}, nil
}

func (c *Cache) with(change func(*Cache)) *Cache {
	if c == nil {
		return nil
	}
	changed := *c
	change(&changed)
	return &changed
}

// Scope gives a part of the cache that shares nothing but the budget with those of other names.
func (c *Cache) Scope(name string) *Cache {
	return c.with(func(c *Cache) { c.scope = string(cache.KeyOf(c.scope, name)) })
}

// WriteOnly gives a cache that renews its entries and never has one.
func (c *Cache) WriteOnly() *Cache { return c.with(func(c *Cache) { c.writeOnly = true }) }

// WithoutCatalogs gives a cache with which every server is really started.
func (c *Cache) WithoutCatalogs() *Cache { return c.with(func(c *Cache) { c.noCatalogs = true }) }

// entry is one place in a cache, which may be nil.
type entry struct {
	cache *Cache
	key   cache.Key
	// inherited is the same place in the cache's parent.
	inherited *entry
}

func (c *Cache) entry(parts ...string) entry {
	if c == nil {
		return entry{}
	}
	return entry{c, cache.Key(c.owner) + cache.KeyOf(append(parts, c.scope)...), new(c.parent.entry(parts...))}
}

// open gives nil when there is nothing to read.
func (e entry) open() *os.File {
	if e.cache == nil || e.cache.writeOnly {
		return nil
	}
	if file := e.cache.store.Get(e.key); file != nil {
		return file
	}
	return e.inherited.open()
}

func (e entry) drop() {
	if e.cache != nil {
		e.cache.store.Drop(e.key)
	}
}

func (e entry) put(write func(io.Writer) error) error {
	if e.cache == nil {
		return nil
	}
	return e.cache.store.Put(e.key, write)
}

// listing is a catalog with the recipe that gave it.
type listing struct {
	Recipe  audit.Recipe    `json:"recipe"`
	Catalog json.RawMessage `json:"catalog"`
}

func (e entry) listing() (*audit.Catalog, audit.Recipe) {
	file := e.open()
	if file == nil {
		return nil, audit.Recipe{}
	}
	defer file.Close()
	var kept listing
	_ = json.NewDecoder(file).Decode(&kept)
	catalog, _ := audit.ParseCatalog(kept.Catalog) // A damaged entry is as good as none.
	return catalog, kept.Recipe
}

func (e entry) putListing(catalog *audit.Catalog, recipe audit.Recipe) error {
	return e.put(func(w io.Writer) error {
		file, err := catalog.Encode()
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return errors.Join(err, encoder.Encode(listing{recipe, file}))
	})
}

// treeDigest identifies all that a sandbox would see of a folder.
func treeDigest(dir string) (string, error) {
	hash := sha256.New()
	err := filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		info, err := file.Info()
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(hash, "%q %v %d\n", path[len(dir):], info.Mode(), info.Size())
		if !info.Mode().IsRegular() {
			target, _ := os.Readlink(path)
			_, err = io.WriteString(hash, target)
			return err
		}
		content, err := os.Open(path)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(hash, content)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

package blob

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const cacheBytes = 64 << 20

// An entry is never changed once it is in the cache.
type entry struct {
	data []byte
	// items is nil until an element is first asked for.
	items []span
}

func (e entry) size() int {
	const bookkeeping, spanBytes = 256, 16
	return bookkeeping + len(e.data) + spanBytes*len(e.items)
}

// cache keeps the blobs last used, up to a total size.
type cache struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[string, entry]
	size, limit int
}

func newCache(limit int) *cache {
	c := &cache{limit: limit}
	// NewLRU fails only on a count that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e entry) { c.size -= e.size() })
	return c
}

func (c *cache) get(hash string) (entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(hash)
}

func (c *cache) add(hash string, e entry) {
	if e.size() > c.limit {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(hash)
	c.entries.Add(hash, e)
	c.size += e.size()
	for c.size > c.limit {
		c.entries.RemoveOldest()
	}
}

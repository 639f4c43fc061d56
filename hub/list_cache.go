package hub

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The limits on one list of one server.
const (
	maxTools     = 10_000
	maxItems     = 100_000
	maxPages     = 20_000
	maxListBytes = transport.MaxMessage
)

// A listCache contains a connection's latest lists, until the server reports that they changed.
type listCache struct {
	mu         sync.RWMutex
	byMethod   map[string]*list
	generation int // incremented by each invalidation
	// toolFetchLock prevents concurrent calls from each fetching a missing tool list.
	toolFetchLock chan struct{}
}

func (c *listCache) get(method string) *list {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byMethod[method]
}

func (c *listCache) evict(method string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byMethod, method)
}

// invalidateLists evicts the lists of capability, such as "tools", and emits the corresponding event.
func (c *connection) invalidateLists(capability string) {
	cache := &c.lists
	cache.mu.Lock()
	cache.generation++
	maps.DeleteFunc(cache.byMethod, func(method string, _ *list) bool {
		return getListKind(method).capability == capability
	})
	cache.mu.Unlock()
	kind := EventKind(capability)
	if kind == EventTools {
		c.upstream.metadata.SetStale(true)
	}
	if kind == EventTools || kind == EventPrompts || kind == EventResources {
		c.emit(Event{Kind: kind})
	}
}

// fetchList requests all pages of a list, and caches it unless an invalidation arrived meanwhile.
func (c *connection) fetchList(ctx context.Context, caller *Caller, method string) (*list, error) {
	kind, cache := getListKind(method), &c.lists
	cache.mu.RLock()
	generation := cache.generation
	cache.mu.RUnlock()
	rawItems, firstPage, err := c.fetchPages(ctx, caller, kind)
	if err != nil {
		return nil, err
	}
	l := newList(c.upstream.Name, kind, rawItems)
	l.firstPage, l.isModern, l.cachePolicy = firstPage, c.isModern, c.parseCachePolicy(kind, firstPage)
	if kind.isTools() {
		c.removeInvalidTools(l)
		l.isLive, l.instructions, l.clientCapabilities = true, c.instructions, c.listClientCapabilities(caller)
		c.upstream.checkDefinitions(l)
		c.upstream.cacheTools(c, l)
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.generation == generation {
		cache.byMethod[method] = l
	}
	return l, nil
}

func (c *connection) fetchPages(
	ctx context.Context, caller *Caller, kind listKind,
) (items [][]byte, firstPage []byte, err error) {
	// Some servers have tools without declaring the capability, so tools/list is always sent.
	isDeclared := kind.isDeclaredIn(c.capabilities)
	if !isDeclared && !kind.isTools() {
		return nil, nil, nil
	}
	maxCount, byteCount := maxItems, 0
	if kind.isTools() {
		maxCount = maxTools
	}
	seen := map[string]bool{} // items and cursors
	var cursor []byte
	for range maxPages {
		request := &call{Server: c.upstream.Name, Method: kind.method, Caller: caller, hub: c.upstream.hub}
		request.setParam("cursor", cursor)
		result, err := request.roundTrip(ctx, c)
		if firstPage == nil && (hasErrorCode(err, protocol.CodeMethodNotFound) || isRPCError(err) && !isDeclared) {
			return nil, nil, nil
		}
		if err != nil {
			return nil, nil, err
		}
		if firstPage == nil {
			firstPage = result
		}
		page := rawjson.Members(result)
		if c.isModern && !isCompleteResultType(page.Get("resultType")) {
			return nil, nil, c.newResultTypeError(kind.method, page.Get("resultType"))
		}
		for _, item := range rawjson.Items(page.Get(kind.key)) {
			// A server that repeats a cursor also repeats the page.
			if rawjson.IsObject(item) && !seen[string(item)] {
				seen[string(item)] = true
				items = append(items, item)
				byteCount += len(item)
			}
		}
		if len(items) > maxCount || byteCount > maxListBytes {
			err := fmt.Errorf("has more %s than the limit of %d, or of %d MiB", kind.key, maxCount, maxListBytes>>20)
			return nil, nil, c.wrapError(err)
		}
		cursor = page.Get("nextCursor")
		if c.isFinalCursor(cursor) || seen[string(cursor)] {
			return items, firstPage, nil
		}
		seen[string(cursor)] = true
	}
	return nil, nil, c.wrapError(fmt.Errorf("%s exceeds the limit of %d pages", kind.method, maxPages))
}

// isFinalCursor reports whether cursor marks the last page. Some legacy servers use an empty string for that.
func (c *connection) isFinalCursor(cursor []byte) bool {
	return cursor == nil || string(cursor) == "null" || string(cursor) == `""` && !c.isModern
}

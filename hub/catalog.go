package hub

import (
	"context"
	"math"
	"sync"
	"time"
)

const (
	// firstListTimeout is how long Catalog waits for a server that has no cached tools.
	firstListTimeout = 8 * time.Second
	// relistTimeout is how long it waits for a stale list, or for a server that exceeded firstListTimeout before.
	relistTimeout = 2 * time.Second
	// startupDelay postpones the start of a server with cached tools, so that it does not compete
	// for the CPU with the first model request. A call starts the server without this delay.
	startupDelay = 30 * time.Millisecond
)

// A Catalog contains the tools and instructions for a model. It omits the tools that only an MCP App may call.
type Catalog struct {
	Tools []Tool
	// Instructions and Failures are keyed by server name. A failure may wrap ErrStarting.
	Instructions map[string]string
	Failures     map[string]error
}

// A toolRefresh is a background tools/list request started by Catalog.
type toolRefresh struct {
	startTime time.Time
	timeout   time.Duration // how long after startTime Catalog waits for it
	done      chan struct{}
	err       error // guarded by catalogState.mu
}

// allowsRepeat reports whether r is nil, has succeeded, or failed long enough ago. The caller holds catalogState.mu.
func (r *toolRefresh) allowsRepeat() bool {
	if r == nil {
		return true
	}
	select {
	case <-r.done:
		return r.err == nil || time.Since(r.startTime) >= maxBackoff
	default:
		return false
	}
}

// catalogState contains an upstream's latest toolRefresh.
type catalogState struct {
	mu            sync.Mutex
	latestRefresh *toolRefresh
}

func (s *catalogState) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latestRefresh = nil
}

func (s *catalogState) lastError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latestRefresh == nil {
		return nil
	}
	return s.latestRefresh.err
}

// Catalog starts the servers concurrently and returns their tools. It does not wait for a server
// whose tools are cached, and is cheap enough to call before each model request.
func (h *Hub) Catalog(ctx context.Context) *Catalog {
	catalog := &Catalog{Instructions: map[string]string{}, Failures: map[string]error{}}
	servers := h.config.Load().servers
	refreshes := make([]*toolRefresh, len(servers))
	for i, u := range servers {
		refreshes[i] = u.refreshTools()
	}
	for i, u := range servers {
		u.awaitRefresh(ctx, refreshes[i])
		metadata, err := u.getCatalogMetadata()
		if err != nil {
			catalog.Failures[u.Name] = err
			continue
		}
		for _, tool := range h.filterTools(u.Name, &h.localCaller, metadata.Tools) {
			if !tool.HiddenFromModel {
				catalog.Tools = append(catalog.Tools, tool)
			}
		}
		if instructions := u.filterInstructions(metadata.Instructions); instructions != "" {
			catalog.Instructions[u.Name] = instructions
		}
	}
	return catalog
}

// refreshTools starts a toolRefresh if one is due, and returns the latest one, or nil.
func (u *upstream) refreshTools() *toolRefresh {
	u.catalog.mu.Lock()
	defer u.catalog.mu.Unlock()
	metadata, previous := u.metadata.Get(), u.catalog.latestRefresh
	refresh := &toolRefresh{startTime: time.Now(), done: make(chan struct{})}
	var delay time.Duration
	switch {
	case metadata.IsLive && metadata.IsStale:
		refresh.timeout = relistTimeout
	case metadata.IsLive && metadata.Tools.isExpired() && previous.allowsRepeat() &&
		!u.isStoppedUntilCalled(&u.hub.localCaller):
		if metadata.Tools.ttl > 0 { // with a TTL of 0, waiting would delay every model request
			refresh.timeout = relistTimeout
		}
	case metadata.IsLive, metadata.Tools != nil && u.Lazy:
		return previous
	case previous != nil:
		if previous.err == nil || time.Since(previous.startTime) < maxBackoff {
			return previous
		}
		refresh.err = previous.err // the failure is reported until the retry succeeds
	case metadata.Tools != nil:
		delay = startupDelay
	case u.Required:
		refresh.timeout = math.MaxInt64
	case metadata.ListTimedOut:
		refresh.timeout = relistTimeout
	default:
		refresh.timeout = firstListTimeout
	}
	u.catalog.latestRefresh = refresh
	u.metadata.SetStale(false)
	go func() {
		defer close(refresh.done)
		sleep(u.ctx, delay)
		_, err := u.hub.fetchList(u.ctx, u.Name, &u.hub.localCaller, "tools/list")
		u.catalog.mu.Lock()
		defer u.catalog.mu.Unlock()
		refresh.err = err
	}()
	return refresh
}

// awaitRefresh waits until refresh completes, its timeout expires, or ctx is done. refresh may be nil.
func (u *upstream) awaitRefresh(ctx context.Context, refresh *toolRefresh) {
	if refresh == nil || refresh.timeout == 0 {
		return
	}
	select {
	case <-refresh.done:
	case <-ctx.Done():
	case <-time.After(refresh.timeout - time.Since(refresh.startTime)):
		if u.catalog.lastError() == nil && u.metadata.Get().Tools == nil {
			u.metadata.Update(func(m *serverMetadata) { m.ListTimedOut = m.Tools == nil })
		}
	}
}

// getCatalogMetadata returns metadata whose Tools is set, or an error. A server that
// has been listed in this run keeps its tools after a failure, since a call restarts it.
func (u *upstream) getCatalogMetadata() (serverMetadata, error) {
	err := u.catalog.lastError()
	metadata := u.metadata.Get()
	switch {
	case !metadata.IsLive && err != nil:
		return metadata, err
	case metadata.Tools == nil:
		return metadata, &ServerError{Server: u.Name, Err: ErrStarting}
	}
	return metadata, nil
}

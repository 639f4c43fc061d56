package hub

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxInstances             = 256 // of one server
	maxInstancesPerPrincipal = 32  // of one server; they differ in their headers
	defaultInstanceIdle      = 10 * time.Minute
)

// An instance is a separate upstream of a server, which has one caller's credentials.
type instance struct {
	*upstream
	variantKey string // the comparison key of the variant from which it was built, or ""
	lastUsed   time.Time
	idleTimer  *time.Timer
}

type instanceKey struct{ principal, headers string }

// An instanceTable contains the instances of one configured server.
type instanceTable struct {
	variants atomic.Pointer[map[string]Server] // changes without a restart of the shared server

	mu        sync.Mutex
	instances map[instanceKey]*instance
	isClosed  bool
}

// findInstance returns the upstream that serves caller: its own instance of the server name, or the shared one.
func (h *Hub) findInstance(name string, caller *Caller) (*upstream, error) {
	for {
		sharedUpstream, err := h.findUpstream(name)
		if err != nil {
			return nil, err
		}
		u, err := sharedUpstream.selectInstance(caller)
		if err != errReplaced { //nolint:errorlint // it is never wrapped
			return u, err
		}
	}
}

func (u *upstream) selectInstance(caller *Caller) (*upstream, error) {
	server := &u.Server
	variant, hasVariant := (*u.instances.variants.Load())[caller.Principal]
	if hasVariant {
		server = new(variant)
	}
	headers, err := server.buildCallerHeaders(caller)
	if err != nil {
		return nil, &ServerError{Server: u.Name, Err: err}
	}
	// Signed-in users are not listed in the config, so only the table bounds their isolated servers.
	if !hasVariant && headers == nil && (!u.Isolate || !caller.IsSignedIn) {
		return u, nil
	}

	table, key := &u.instances, instanceKey{caller.Principal, formatHeaders(headers)}
	table.mu.Lock()
	defer table.mu.Unlock()
	if table.isClosed {
		return nil, errReplaced
	}
	if table.instances[key] == nil {
		if err := table.evictIfFullLocked(caller.Principal); err != nil {
			return nil, &ServerError{Server: u.Name, Err: err}
		}
		table.instances[key] = u.newInstance(key, *server, hasVariant, headers)
	}
	table.instances[key].lastUsed = time.Now()
	return table.instances[key].upstream, nil
}

func (u *upstream) newInstance(key instanceKey, server Server, isVariant bool, headers map[string]string) *instance {
	created := &instance{}
	if isVariant {
		created.variantKey = server.buildComparisonKey()
	}
	server.Headers, server.Isolate, server.Variants = mergeHeaders(server.Headers, headers), true, nil
	created.upstream = newUpstream(u.hub, server)
	created.isInstance, created.instancePrincipal = true, key.principal
	timeout := cmp.Or(server.Idle, defaultInstanceIdle)
	created.idleTimer = time.AfterFunc(timeout, func() { u.instances.removeIfIdle(key, created, timeout) })
	return created
}

func (t *instanceTable) removeIfIdle(key instanceKey, candidate *instance, timeout time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.instances[key] != candidate || candidate.ctx.Err() != nil {
		return
	}
	if candidate.isBusy() {
		candidate.lastUsed = time.Now()
	}
	if remaining := timeout - time.Since(candidate.lastUsed); remaining > 0 {
		candidate.idleTimer.Reset(remaining)
	} else {
		t.removeLocked(key)
	}
}

// evictIfFullLocked makes room for an instance of principal, by removing the least recently used one that is idle.
func (t *instanceTable) evictIfFullLocked(principal string) error {
	candidates := maps.Clone(t.instances)
	maps.DeleteFunc(candidates, func(key instanceKey, _ *instance) bool { return key.principal != principal })
	if len(candidates) < maxInstancesPerPrincipal {
		if len(t.instances) < maxInstances {
			return nil
		}
		candidates = t.instances
	}
	var oldestKey *instanceKey
	for key, candidate := range candidates {
		if !candidate.isBusy() && (oldestKey == nil || candidate.lastUsed.Before(candidates[*oldestKey].lastUsed)) {
			oldestKey = &key
		}
	}
	if oldestKey == nil {
		return fmt.Errorf("all %d instances are busy; try again shortly", len(candidates))
	}
	t.removeLocked(*oldestKey)
	return nil
}

// removeLocked stops the instance with key after its calls in flight complete.
func (t *instanceTable) removeLocked(key instanceKey) {
	t.instances[key].idleTimer.Stop()
	t.instances[key].remove()
	delete(t.instances, key)
}

// setVariants replaces the variants, and removes the instances whose variant has changed.
func (t *instanceTable) setVariants(variants map[string]Server) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.variants.Store(&variants)
	for key, existing := range t.instances {
		var variantKey string
		if variant, ok := variants[key.principal]; ok {
			variantKey = variant.buildComparisonKey()
		}
		if variantKey != existing.variantKey {
			t.removeLocked(key)
		}
	}
}

// disconnectPrincipal stops the instances of principal immediately.
func (t *instanceTable) disconnectPrincipal(principal string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, existing := range t.instances {
		if key.principal == principal {
			existing.disconnectPrincipal(principal)
			t.removeLocked(key)
		}
	}
}

func (t *instanceTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isClosed = true
	for key := range t.instances {
		t.removeLocked(key)
	}
}

func (t *instanceTable) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.instances)
}

// isBusy reports whether the server is starting, or has a call or a subscription.
func (u *upstream) isBusy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range u.slots {
		if !s.attempt.isFinished() || s.attempt.conn != nil && s.attempt.conn.refCount.Load() > 0 {
			return true
		}
	}
	return false
}

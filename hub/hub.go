// Package hub combines many MCP servers into one catalog. It starts, monitors and restarts
// the servers, applies the user's rules to every call, and does not modify payloads.
package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/ratelimit"
)

// Options configure a Hub. The zero value is safe.
type Options struct {
	// Timeout is the inactivity timeout of a server's requests. The default is one minute
	// for startup and listings, and five minutes for calls.
	Timeout time.Duration
	// CacheDir is the directory that stores the servers' tool lists and eras. If it is empty, nothing is stored.
	CacheDir string

	Rules []Rule
	// Yes approves every call that no rule denies or asks about.
	Yes bool
	// DryRun skips every call that is not read-only.
	DryRun bool

	// Elicitation and Sampling declare the client capabilities that Callbacks.Ask implements.
	Elicitation, Sampling bool
	// Apps declares the MCP Apps extension, without which some servers omit their views.
	Apps bool
	// Roots are the directories returned for roots/list, unless the server's arguments include a directory.
	Roots []string
	// LogLevel, such as "debug", requests log messages during local requests. Each becomes an EventNotice.
	LogLevel string

	// Redact, if set, removes credentials from the JSON of every result, notification and input request for a gateway's
	// client. It returns its argument if nothing changes.
	Redact func(data []byte) []byte

	// DisableListWatch disables subscriptions to list changes, which a short-lived hub does not need.
	DisableListWatch bool
	// Trace receives every message. It must not block, and must be safe for concurrent use.
	Trace func(Frame)
}

// A Hub is a set of servers. Its methods are safe for concurrent use.
type Hub struct {
	opts        Options
	localCaller Caller // the caller of every request that has no Request.Caller
	pipeline    handler
	ctx         context.Context
	cancel      context.CancelCauseFunc
	config      atomic.Pointer[hubConfig]
	rateCounter ratelimit.Counter
	watchers    callbackList[func(Event)]
	observers   callbackList[Observer]

	mu    sync.Mutex // serializes changes of config, and orders spawn with Close
	tasks sync.WaitGroup
}

// A hubConfig is an immutable snapshot, so that calls read it without a lock.
type hubConfig struct {
	servers []*upstream
	byName  map[string]*upstream
	rules   []policy.Rule
}

// New returns a hub for servers. Each server starts on first use. opts may be nil.
func New(servers []Server, opts *Options) (*Hub, error) {
	h := &Hub{pipeline: newPipeline()}
	if opts != nil {
		h.opts = *opts
	}
	h.localCaller = newLocalCaller(&h.opts)
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	h.config.Store(&hubConfig{})
	if err := h.Update(servers, h.opts.Rules); err != nil {
		return nil, err
	}
	return h, nil
}

// Update replaces the servers and rules. An unchanged server keeps running,
// and a changed or removed server stops after its in-flight calls complete.
func (h *Hub) Update(servers []Server, rules []Rule) error {
	if err := validateConfig(servers, rules); err != nil {
		return err
	}
	h.mu.Lock()
	previous := h.config.Load()
	next := &hubConfig{byName: map[string]*upstream{}, rules: toPolicyRules(rules)}
	for _, server := range servers {
		u := previous.byName[server.Name]
		if u == nil || u.buildComparisonKey() != server.buildComparisonKey() {
			u = newUpstream(h, server)
		}
		next.servers = append(next.servers, u)
		next.byName[server.Name] = u
	}
	h.config.Store(next)
	h.mu.Unlock()

	for i, u := range next.servers {
		u.instances.setVariants(servers[i].Variants)
	}
	for _, u := range previous.servers {
		if next.byName[u.Name] != u {
			u.remove()
		}
	}
	h.emitListChanges("")
	return nil
}

func validateConfig(servers []Server, rules []Rule) error {
	var errs []error
	for i, server := range servers {
		if slices.ContainsFunc(servers[:i], func(s Server) bool { return s.Name == server.Name }) {
			errs = append(errs, fmt.Errorf("duplicate server name %q", server.Name))
		}
		errs = append(errs, server.validate())
	}
	for _, rule := range rules {
		errs = append(errs, rule.Validate())
	}
	return errors.Join(errs...)
}

// AddRule appends rule to the active rules.
func (h *Hub) AddRule(rule Rule) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	next := *h.config.Load()
	next.rules = append(slices.Clone(next.rules), policy.Rule(rule))
	h.config.Store(&next)
	return nil
}

// Servers returns the servers' names, in configuration order.
func (h *Hub) Servers() []string {
	servers := h.config.Load().servers
	names := make([]string, len(servers))
	for i, u := range servers {
		names[i] = u.Name
	}
	return names
}

// Restart stops server immediately, starts it again and lists its tools.
func (h *Hub) Restart(ctx context.Context, server string) error {
	u, err := h.findUpstream(server)
	if err != nil {
		return err
	}
	u.reset()
	defer h.emitListChanges(server)
	_, err = h.Tools(ctx, server)
	return err
}

// Close fails the in-flight calls, and returns when all server processes have exited.
func (h *Hub) Close() {
	h.mu.Lock()
	h.cancel(ErrClosed)
	h.mu.Unlock()
	h.tasks.Wait()
}

// spawn runs task in a goroutine that Close waits for. It returns false if the hub is closed.
func (h *Hub) spawn(task func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return false
	}
	h.tasks.Go(task)
	return true
}

func (h *Hub) findUpstream(name string) (*upstream, error) {
	if u := h.config.Load().byName[name]; u != nil {
		return u, nil
	}
	return nil, fmt.Errorf("%w %q", ErrUnknownServer, name)
}

// mapServers calls fn concurrently for each of names, or for every server if names is empty,
// and returns the results in the same order.
func mapServers[T any](h *Hub, names []string, fn func(server string) T) []T {
	if len(names) == 0 {
		names = h.Servers()
	}
	results := make([]T, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() { results[i] = fn(name) })
	}
	wg.Wait()
	return results
}

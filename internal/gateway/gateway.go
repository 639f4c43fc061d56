// Package gateway serves a hub to MCP clients as one server, in both protocol eras.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/telemetry"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// The default limits.
const (
	DefaultMaxCalls    = 512
	DefaultMaxSessions = 10_000
)

// ShutdownGrace is how long calls in flight can continue after shutdown begins.
const ShutdownGrace = 30 * time.Second

// Options configure a Gateway.
type Options struct {
	// Compact offers tools on demand, except those that match Pinned, and large results by handle.
	Compact bool
	Pinned  []string
	// NoScripts withholds run_script under Compact.
	NoScripts bool
	// MaxCalls is the number of calls that one principal may have in flight on one server.
	MaxCalls    int
	MaxSessions int
	// Audit, if set, receives one line of JSON for each call.
	Audit io.Writer
	// Trace, if set, receives the messages to and from clients.
	Trace    func(hub.Frame)
	Redactor *redact.Redactor
	// Store, if set, is shared with other replicas. The caller remains responsible for closing it.
	Store store.Store
	// Logger, if set, receives operational errors.
	Logger *slog.Logger
	// Telemetry, if set, records a span for each request.
	Telemetry *telemetry.Provider
}

// A Gateway is an MCP server that exposes the tools, resources and prompts of a hub.
type Gateway struct {
	hub         *hub.Hub
	opts        Options
	servers     atomic.Pointer[[]string]
	metrics     *metricSet
	lastTraceID atomic.Int64
	// statePrefix distinguishes this gateway's requestState values from those of a server, which may be a gateway too.
	statePrefix string

	// shutdown is cancelled when shutdown begins: streams close, and calls in flight continue.
	shutdown      context.Context
	beginShutdown context.CancelFunc
	unwatch       func()

	// Each table has its own lock.
	tokens          auth.TokenSet
	sessions        *session.Table
	subscribers     session.SubscriberSet
	concurrency     *limiter.Concurrency
	suspended       suspendedCallTable
	tasks           taskTable
	toolsets        toolsetCache
	scriptSemaphore chan struct{}
	verifier        atomic.Pointer[auth.Verifier] // nil without an issuer
	requestBudget   *limiter.Budget
	spool           *limiter.Spool
	localStore      store.Store

	// These are used only with Options.Store.
	replicaID     string
	leaveReplicas context.CancelFunc
	outbox        chan replicaMessage
	forwarded     sync.Map // request ID -> *forwardedRequest, for the requests that other replicas serve
	served        sync.Map // request ID -> context.CancelFunc, for the requests that other replicas forwarded
}

// New returns a gateway to h. The caller remains responsible for closing h.
func New(h *hub.Hub, opts Options) *Gateway {
	opts.MaxCalls = cmp.Or(opts.MaxCalls, DefaultMaxCalls)
	opts.MaxSessions = cmp.Or(opts.MaxSessions, DefaultMaxSessions)
	opts.Redactor = cmp.Or(opts.Redactor, &redact.Redactor{})
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	replicaID := rand.Text()[:8]
	g := &Gateway{
		hub:             h,
		opts:            opts,
		replicaID:       replicaID,
		statePrefix:     statePrefixStem + replicaID + ".",
		concurrency:     limiter.NewConcurrency(opts.MaxCalls),
		requestBudget:   limiter.NewBudget(requestBudgetBytes, requestBudgetShare, guaranteedRequestBytes),
		spool:           limiter.NewSpool(),
		localStore:      store.NewMemory(),
		scriptSemaphore: make(chan struct{}, maxRunningScripts),
	}
	g.sessions = session.NewTable(opts.MaxSessions, g.releaseSession)
	g.shutdown, g.beginShutdown = context.WithCancel(context.Background())
	g.metrics = newMetricSet(g)
	g.servers.Store(new(h.Servers()))
	g.unwatch = h.Watch(g.handleEvent)
	// Calls in flight still need the other replicas after shutdown has begun.
	replicaCtx, leaveReplicas := context.WithCancel(context.Background())
	g.leaveReplicas = leaveReplicas
	if opts.Store != nil {
		g.joinReplicas(replicaCtx)
	}
	return g
}

// Close ends the clients' streams and subscriptions. Calls in flight continue.
func (g *Gateway) Close() {
	g.beginShutdown()
	g.unwatch()
	g.leaveReplicas()
}

// releaseSession frees the local state of a removed session. A shared session may continue on another replica.
func (g *Gateway) releaseSession(s *session.Session) {
	g.subscribers.Remove(s.Subscriber)
	if g.opts.Store == nil {
		g.deleteResults(s)
	}
}

func (g *Gateway) deleteResults(s *session.Session) {
	_ = g.newResultStore(s.Principal).Forget(formatHandleOwner(s.Principal, s.ID)) // otherwise they expire
}

func (g *Gateway) handleEvent(event hub.Event) {
	switch event.Kind {
	case hub.EventTools, hub.EventPrompts, hub.EventResources:
		if event.Server == "" {
			g.servers.Store(new(g.hub.Servers()))
		}
		if event.Kind == hub.EventTools {
			g.toolsets.clear()
		}
		g.subscribers.NotifyListChanged(string(event.Kind), event.Principal)
	case hub.EventNotice:
		if strings.HasPrefix(event.Method, "notifications/tasks") {
			g.routeTaskNotification(event)
		}
	}
}

func (g *Gateway) getServerNames() []string { return *g.servers.Load() }

// qualifyName returns the name under which clients see a tool or prompt of server.
func (g *Gateway) qualifyName(server, name string) string {
	if len(g.getServerNames()) == 1 {
		return name
	}
	return toolname.Join(server, name)
}

// splitQualifiedName is the inverse of qualifyName.
func (g *Gateway) splitQualifiedName(qualified string) (server, name string, err error) {
	servers := g.getServerNames()
	if len(servers) == 1 {
		return servers[0], qualified, nil
	}
	server, name, ok := toolname.Split(qualified, servers)
	if !ok {
		return "", "", newInvalidParamsError("unknown name %q: expected SERVER__NAME", qualified)
	}
	return server, name, nil
}

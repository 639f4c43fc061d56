package hub

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A Listing is one server's part of a list.
type Listing struct {
	Server string
	Tools  []Tool // for tools/list
	Items  []Item // for the other lists
	// Instructions are the server's instructions as of its last tool listing.
	Instructions string
	// Page is the server's first page, as received.
	Page json.RawMessage
	// Modern is set if the list came from a modern connection.
	Modern bool
	// TTL is how much longer the list may be cached.
	TTL time.Duration
	// Err is the reason that there is no list. It wraps ErrStarting if the server may still respond.
	Err error
}

// ListAll sends the list request method, such as "tools/list", to every server on behalf of caller. If a server
// takes more than 4 seconds, ListAll uses its cached tools, and a list change event follows when it responds.
// A list that the server marked as public is not requested again until its TTL expires or it changes.
func (h *Hub) ListAll(ctx context.Context, caller *Caller, method string) []Listing {
	return mapServers(h, nil, func(server string) Listing { return h.fetchListing(ctx, caller, server, method) })
}

// ListAllCached is like ListAll, but reuses each list that has not changed or expired since it was last requested.
// That list may have been requested for another caller, so it is suitable only for routing.
func (h *Hub) ListAllCached(ctx context.Context, caller *Caller, method string) []Listing {
	return mapServers(h, nil, func(server string) Listing {
		return h.getListing(ctx, caller, server, method, func(l *list) bool { return !l.isOlderThan(0) })
	})
}

func (h *Hub) fetchListing(ctx context.Context, caller *Caller, server, method string) Listing {
	return h.getListing(ctx, caller, server, method, func(l *list) bool { return l.isPublic && l.remainingTTL() > 0 })
}

// getListing returns the connection's cached list if isReusable accepts it, and otherwise requests the list.
func (h *Hub) getListing(
	ctx context.Context, caller *Caller, server, method string, isReusable func(*list) bool,
) Listing {
	kind := getListKind(method)
	listing := Listing{Server: server}
	if h.newScopeRequest(caller, server).HidesServer() || !kind.isTools() && h.hidesItems(caller, server) {
		return listing
	}
	u, err := h.findInstance(server, caller)
	if err != nil {
		if !errors.Is(err, ErrUnknownServer) {
			listing.Err = err
		}
		return listing
	}
	cached := u.metadata.Get()
	useCache := cached.Tools != nil && u.isStoppedUntilCalled(caller)
	l := u.findCachedList(caller, method)
	switch {
	case l != nil && isReusable(l):
	case useCache && kind.isTools():
		l = cached.Tools
	case useCache && !kind.isDeclaredIn(cached.Capabilities):
		return listing
	default:
		l, listing.Err = runWithListTimeout(ctx, u, caller, EventKind(kind.capability), func() (*list, error) {
			return h.fetchList(u.ctx, server, caller, method)
		})
		if kind.isTools() && cached.Tools != nil && errors.Is(listing.Err, ErrStarting) {
			l, listing.Err = cached.Tools, nil
		}
	}
	if l != nil {
		listing.Instructions = u.filterInstructions(u.metadata.Get().Instructions)
		listing.Modern, listing.TTL = l.isModern, l.remainingTTL()
		listing.Tools, listing.Items, listing.Page = h.filterTools(server, caller, l), l.items, l.firstPage
	}
	return listing
}

// InitializeAll starts the servers on behalf of caller, with the timeout of ListAll, and returns their status.
func (h *Hub) InitializeAll(ctx context.Context, caller *Caller) []Status {
	return mapServers(h, nil, func(server string) Status {
		status := h.initializeServer(ctx, caller, server)
		if h.newScopeRequest(caller, server).HidesServer() {
			status.Instructions = ""
		}
		return status
	})
}

func (h *Hub) initializeServer(ctx context.Context, caller *Caller, server string) Status {
	status := Status{Name: server, State: Stopped}
	u, err := h.findInstance(server, caller)
	if err != nil || u.isInstance && h.newScopeRequest(caller, server).HidesServer() {
		return status
	}
	cached := u.metadata.Get()
	status.Capabilities, status.Instructions = cached.Capabilities, u.filterInstructions(cached.Instructions)
	if cached.Tools != nil && u.isStoppedUntilCalled(caller) {
		return status
	}
	result, err := runWithListTimeout(ctx, u, caller, EventState, func() (result handshakeResult, err error) {
		err = h.withConnection(u.ctx, server, caller, func(conn *connection) error {
			result = conn.handshakeResult
			return nil
		})
		return result, err
	})
	status.Err = err
	if err == nil {
		status.State, status.Protocol, status.Info = Ready, result.version, result.serverInfo
		status.Capabilities, status.Instructions = result.capabilities, u.filterInstructions(result.instructions)
	}
	return status
}

// isStoppedUntilCalled reports whether the server is lazy and has not started, or was stopped by its idle timeout.
func (u *upstream) isStoppedUntilCalled(caller *Caller) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	attempt := u.findAttemptLocked(u.primaryKey(caller))
	if attempt == nil {
		return u.Lazy
	}
	return u.Idle > 0 && attempt.conn != nil && attempt.conn.state.load().isDrained()
}

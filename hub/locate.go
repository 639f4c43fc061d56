package hub

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// locateGracePeriod is how long Locate waits for the other servers after one has listed the resource.
const locateGracePeriod = 250 * time.Millisecond

// Locate returns the servers that provide uri, which is a resource URI or the text of a template.
// caller is nil for a local request.
func (h *Hub) Locate(ctx context.Context, caller *Caller, uri string) ([]string, error) {
	servers := h.Servers()
	if len(servers) == 1 {
		return servers, nil
	}
	var items []Item
	var err error
	for _, method := range []string{"resources/list", "resources/templates/list"} {
		var listedItems []Item
		if caller == nil {
			listedItems, err = collectLists(ctx, h, nil, method, extractItems)
		} else {
			listedItems = h.getCachedItems(caller, method)
		}
		items = append(items, listedItems...)
	}
	if caller != nil && findProviders(items, uri, false) == nil {
		return h.locateByRelisting(ctx, caller, servers, uri), nil
	}
	if providers := findProviders(items, uri, true); providers != nil {
		return providers, nil
	}
	return nil, err
}

// locateByRelisting fetches the resource lists of servers again, and returns the servers that provide uri.
func (h *Hub) locateByRelisting(ctx context.Context, caller *Caller, servers []string, uri string) []string {
	listings := make(chan Listing, 2*len(servers))
	for _, server := range servers {
		for _, method := range []string{"resources/list", "resources/templates/list"} {
			go func() { listings <- h.fetchListing(context.WithoutCancel(ctx), caller, server, method) }()
		}
	}
	var items []Item
	var timeout <-chan time.Time
receive:
	for range cap(listings) {
		select {
		case listing := <-listings:
			items = append(items, listing.Items...)
			if timeout == nil && findProviders(listing.Items, uri, false) != nil {
				timeout = time.After(locateGracePeriod)
			}
		case <-timeout:
			break receive
		case <-ctx.Done():
			break receive
		}
	}
	providers := findProviders(items, uri, true)
	return slices.DeleteFunc(servers, func(server string) bool { return !slices.Contains(providers, server) })
}

// getCachedItems returns the items of the list method that are cached on caller's connections.
func (h *Hub) getCachedItems(caller *Caller, method string) []Item {
	var items []Item
	for _, u := range h.config.Load().servers {
		if h.hidesItems(caller, u.Name) {
			continue
		}
		u, err := u.selectInstance(caller)
		if err != nil {
			continue
		}
		primary := u.primaryKey(caller)
		u.mu.Lock()
		for _, key := range [...]slotKey{primary, primary.toSecondary()} {
			attempt := u.findAttemptLocked(key)
			if attempt == nil || attempt.conn == nil {
				continue
			}
			if l := attempt.conn.lists.get(method); l != nil {
				items = append(items, l.items...)
			}
		}
		u.mu.Unlock()
	}
	return items
}

// findProviders returns the servers that list uri or, if there are none, those with a matching template.
// A tool may link to an unlisted resource, so with matchScheme the last fallback is the URI scheme.
func findProviders(items []Item, uri string, matchScheme bool) []string {
	scheme, _, _ := strings.Cut(uri, ":")
	var servers []string
	for _, matches := range []func(Item) bool{
		func(item Item) bool { return item.URI == uri },
		func(item Item) bool { return matchesTemplate(item.URI, uri) },
		func(item Item) bool { return matchScheme && strings.HasPrefix(item.URI, scheme+":") },
	} {
		for _, item := range items {
			if !slices.Contains(servers, item.Server) && matches(item) {
				servers = append(servers, item.Server)
			}
		}
		if servers != nil {
			break
		}
	}
	return servers
}

// matchesTemplate lets a variable match any substring, since users type URIs such as greeting://世界 unescaped.
func matchesTemplate(template, uri string) bool {
	return strings.Contains(template, "{") && policy.MatchGlob(templateToGlob(template), uri)
}

// templateToGlob replaces each {expression} in template with *.
func templateToGlob(template string) string {
	var out strings.Builder
	for {
		literal, rest, found := strings.Cut(template, "{")
		out.WriteString(literal)
		if !found {
			return out.String()
		}
		out.WriteByte('*')
		_, template, _ = strings.Cut(rest, "}")
	}
}

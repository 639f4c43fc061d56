package hub

import (
	"math"
	"strconv"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A cachePolicy contains the caching members of a modern list result.
type cachePolicy struct {
	hasTTL   bool
	ttl      time.Duration
	isPublic bool // the list is the same for every caller
}

// parseCachePolicy parses the first page of a list. A TTL of 0 is the SDKs' default, so it
// is ignored if the server notifies its clients of changes to the list instead.
func (c *connection) parseCachePolicy(kind listKind, page []byte) cachePolicy {
	if !c.isModern {
		return cachePolicy{}
	}
	members := rawjson.Members(page)
	ttl := parseMilliseconds(members.Get("ttlMs"))
	return cachePolicy{
		hasTTL:   ttl > 0 || members.Get("ttlMs") != nil && !c.hasCapability(kind.capability, "listChanged"),
		ttl:      ttl,
		isPublic: rawjson.String(members.Get("cacheScope")) == "public",
	}
}

// parseMilliseconds converts a JSON number to a duration. It returns 0 for a negative number or any other value.
func parseMilliseconds(number []byte) time.Duration {
	const maxMilliseconds = math.MaxInt64 / int64(2*time.Millisecond)
	milliseconds, _ := strconv.ParseFloat(string(number), 64)
	return time.Duration(min(max(milliseconds, 0), float64(maxMilliseconds))) * time.Millisecond
}

// remainingTTL returns how long the list is still fresh, or 0.
func (l *list) remainingTTL() time.Duration { return max(0, l.ttl-time.Since(l.fetchTime)) }

func (l *list) isExpired() bool { return l.hasTTL && l.remainingTTL() == 0 }

// isOlderThan reports whether the list is older than maxAge or than its TTL. A limit of 0 is ignored,
// since it would double the number of requests for each call.
func (l *list) isOlderThan(maxAge time.Duration) bool {
	return maxAge > 0 && time.Since(l.fetchTime) > maxAge || l.ttl > 0 && l.isExpired()
}

// findCachedList returns the list for method from caller's ready connection, or nil. It starts no server.
func (u *upstream) findCachedList(caller *Caller, method string) *list {
	primary := u.primaryKey(caller)
	u.mu.Lock()
	defer u.mu.Unlock()
	var cached *list
	for _, key := range [...]slotKey{primary, primary.toSecondary()} {
		attempt := u.findAttemptLocked(key)
		if attempt == nil || attempt.conn == nil || !attempt.conn.isReady() {
			continue
		}
		if attempt.conn.isModern == caller.Modern {
			return attempt.conn.lists.get(method)
		}
		if !key.isSecondary && !u.maySupportEra(caller.Modern) {
			cached = attempt.conn.lists.get(method)
		}
	}
	return cached
}

// Package ratelimit counts calls in sliding windows of one minute.
package ratelimit

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Window is the period to which a limit applies.
const Window = time.Minute

// A Counter contains the windows of one process. Its zero value is empty, and it is safe for concurrent use.
type Counter struct {
	mu        sync.Mutex
	callTimes map[string][]time.Time // by key, oldest first
	lastSweep time.Time
}

// Admit counts one call under every key of limits, which maps each key to its calls per Window. If a limit is
// reached, it counts nothing, and returns the key with the longest wait until the next call is admitted.
func (c *Counter) Admit(_ context.Context, limits map[string]int) (exceeded string, wait time.Duration, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.sweepLocked(now)
	for key, limit := range limits {
		if times := c.callTimes[key]; len(times) >= limit {
			if remaining := Window - now.Sub(times[len(times)-limit]); remaining > wait {
				exceeded, wait = key, remaining
			}
		}
	}
	if wait > 0 {
		return exceeded, wait, nil
	}
	for key := range limits {
		times := c.callTimes[key]
		for len(times) > 0 && now.Sub(times[0]) >= Window {
			times = times[1:]
		}
		c.callTimes[key] = append(times, now)
	}
	return "", 0, nil
}

// sweepLocked deletes the keys that have no call in their window, at most once per Window.
func (c *Counter) sweepLocked(now time.Time) {
	if c.callTimes == nil {
		c.callTimes = map[string][]time.Time{}
	}
	if now.Sub(c.lastSweep) < Window {
		return
	}
	c.lastSweep = now
	maps.DeleteFunc(c.callTimes, func(_ string, times []time.Time) bool {
		return now.Sub(times[len(times)-1]) >= Window
	})
}

package script

import "time"

// A clock counts down a time limit, and can be paused. It is not safe for concurrent use.
type clock struct {
	timer     *time.Timer
	remaining time.Duration
	resumedAt time.Time // zero while paused
}

// startClock returns a running clock that calls expire, on another goroutine, once it has run for limit.
func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), remaining: limit, resumedAt: time.Now()}
}

func (c *clock) pause() {
	if c.resumedAt.IsZero() {
		return
	}
	c.remaining -= time.Since(c.resumedAt)
	c.resumedAt = time.Time{}
	if c.remaining > 0 {
		c.timer.Stop()
	}
}

func (c *clock) resume() {
	if c.resumedAt.IsZero() {
		c.resumedAt = time.Now()
		c.timer.Reset(c.remaining)
	}
}

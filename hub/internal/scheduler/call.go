package scheduler

import (
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// A Client identifies the sender of a call.
type Client struct {
	Principal string
	// Session is empty for a stateless client, each of whose calls counts as a separate client.
	Session string
	// IsLocal is set for the program that owns the hub, which is a single client.
	IsLocal bool
}

// IsStateless reports whether the client's calls cannot be correlated with each other.
func (c Client) IsStateless() bool { return !c.IsLocal && c.Session == "" }

// An Exchange receives the frames that are routed to a call. *transport.Exchange implements it.
type Exchange interface {
	Deliver(transport.Frame) bool
	IsComplete() bool
}

// A Call is one in-flight request on a connection.
type Call struct {
	Client   Client
	Exchange Exchange
	// AllowsInput is set if the server may send input requests during the call.
	AllowsInput bool

	// Scheduler.mu guards these fields.
	admitted    chan struct{}
	isSuspended bool // it does not block other calls of its principal
	isEnded     bool // it has been released or abandoned
	onEnd       []func()

	pendingInputCount atomic.Int32
	lastInputTime     atomic.Int64 // of the last input response, in Unix nanoseconds
}

// PendingInputCount returns the number of unanswered input requests that are attributed to the call.
func (c *Call) PendingInputCount() int { return int(c.pendingInputCount.Load()) }

// RemainingTimeout returns how much of an inactivity timeout remains, given that the time
// until the last input response does not count. The result is at most 0 if the timeout has expired.
func (c *Call) RemainingTimeout(timeout time.Duration) time.Duration {
	if c.PendingInputCount() > 0 {
		return timeout
	}
	return time.Until(time.Unix(0, c.lastInputTime.Load()).Add(timeout))
}

func (c *Call) end() {
	for _, callback := range c.onEnd {
		callback()
	}
	c.isEnded, c.onEnd = true, nil
}

func (c *Call) canReceiveInputRequest() bool { return c.AllowsInput && !c.isEnded }

func (c *Call) hasSameClient(other *Call) bool {
	return c == other ||
		!c.Client.IsStateless() && c.Client.IsLocal == other.Client.IsLocal && c.Client.Session == other.Client.Session
}

// canOvertake reports whether other is a suspended call of the same principal.
func (c *Call) canOvertake(other *Call) bool {
	return other.isSuspended && other.Client.Principal == c.Client.Principal
}

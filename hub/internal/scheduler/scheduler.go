// Package scheduler admits calls to a connection and routes a server's messages to them.
//
// On a shared stream, a legacy server's requests and log messages do not identify the call that caused them,
// so they can be routed only while all in-flight calls belong to one client. Calls run concurrently until the
// server sends its first input request. After that, the scheduler admits one client at a time, in FIFO order.
package scheduler

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// suspendDelay is how long a call that awaits input still blocks its principal's other calls,
// so that it receives all the input requests that the server sends together.
const suspendDelay = 2 * time.Second

// A Scheduler tracks the calls on one connection. The zero value is ready for concurrent use.
type Scheduler struct {
	mu           sync.Mutex
	isSerialized bool
	runningCalls []*Call
	waitingCalls []*Call
}

// Acquire blocks until call may run, ctx is done, or timeout expires. After a successful Acquire
// the caller must call Release. A call that allows no input requests never blocks.
func (s *Scheduler) Acquire(ctx context.Context, call *Call, timeout time.Duration) error {
	s.mu.Lock()
	if !s.isSerialized || !call.AllowsInput || len(s.waitingCalls) == 0 && s.canAdmit(call) {
		s.admit(call)
		s.mu.Unlock()
		return nil
	}
	admitted := make(chan struct{})
	call.admitted = admitted
	if call.isSuspended {
		s.waitingCalls = slices.Insert(s.waitingCalls, 0, call) // the queued calls may be blocked by this one
	} else {
		s.waitingCalls = append(s.waitingCalls, call)
	}
	s.admitWaiting()
	s.mu.Unlock()

	var err error
	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(timeout):
		err = fmt.Errorf("timed out after %v waiting for the connection: "+
			"calls are serialized per client because the server sends input requests", timeout)
	}
	s.Release(call)
	return err
}

// Release removes call, and admits the calls that it blocked.
func (s *Scheduler) Release(call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.end()
	for _, calls := range [...]*[]*Call{&s.runningCalls, &s.waitingCalls} {
		if i := slices.Index(*calls, call); i >= 0 {
			*calls = slices.Delete(*calls, i, i+1)
		}
	}
	s.admitWaiting()
}

// Abandon stops routing to call. The call blocks other clients until Release, since the server may still run it.
func (s *Scheduler) Abandon(call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.end()
}

// Serialize admits one client at a time from now on, provided that a running call allows input requests.
func (s *Scheduler) Serialize() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isSerialized = s.isSerialized || slices.ContainsFunc(s.runningCalls, func(call *Call) bool {
		return call.AllowsInput
	})
}

// Suspend marks a stateless client's call as awaiting input. Such a client may never respond, so after
// suspendDelay the other calls of its principal are admitted. resume readmits the call, as Acquire does.
func (s *Scheduler) Suspend(call *Call) (resume func(ctx context.Context, timeout time.Duration) error) {
	isResumed := false
	timer := time.AfterFunc(suspendDelay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !isResumed && !call.isEnded {
			call.isSuspended = true
			s.admitWaiting()
		}
	})
	return func(ctx context.Context, timeout time.Duration) error {
		timer.Stop()
		s.mu.Lock()
		isResumed = true
		needsAdmission := call.isSuspended && !call.isEnded && !slices.Contains(s.waitingCalls, call)
		s.mu.Unlock()
		if !needsAdmission {
			return nil
		}
		return s.Acquire(ctx, call, timeout)
	}
}

func (s *Scheduler) canAdmit(call *Call) bool {
	return !slices.ContainsFunc(s.runningCalls, func(other *Call) bool {
		return other.AllowsInput && !call.hasSameClient(other) && !call.canOvertake(other)
	})
}

func (s *Scheduler) admit(call *Call) {
	if !call.isSuspended { // a suspended call is still in s.running
		s.runningCalls = append(s.runningCalls, call)
	}
	call.isSuspended = false
}

func (s *Scheduler) admitWaiting() {
	for len(s.waitingCalls) > 0 && s.canAdmit(s.waitingCalls[0]) {
		s.admit(s.waitingCalls[0])
		close(s.waitingCalls[0].admitted)
		s.waitingCalls = s.waitingCalls[1:]
	}
}

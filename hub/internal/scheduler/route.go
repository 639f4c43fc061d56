package scheduler

import (
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// Route delivers frame to a call of the only client that has calls in flight, and reports whether it did.
// For a request frame, only the calls that allow input requests are candidates.
func (s *Scheduler) Route(frame transport.Frame) bool {
	call := s.findSingleClientCall(frame.IsRequest())
	return call != nil && call.Exchange.Deliver(frame)
}

func (s *Scheduler) findSingleClientCall(isInputRequest bool) *Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	isCandidate := func(call *Call) bool { return (call.AllowsInput || !isInputRequest) && !call.Exchange.IsComplete() }
	activeIndex := slices.IndexFunc(s.runningCalls, func(call *Call) bool {
		return isCandidate(call) && !call.isSuspended
	})
	var selected *Call
	for _, call := range s.runningCalls {
		switch {
		case !isCandidate(call), activeIndex >= 0 && s.runningCalls[activeIndex].canOvertake(call):
		case selected != nil && !call.hasSameClient(selected):
			return nil
		case selected == nil, !call.isEnded && (call.AllowsInput || !selected.AllowsInput):
			selected = call // the newest call is the most likely cause
		}
	}
	if selected == nil || selected.isEnded {
		return nil
	}
	return selected
}

// TrackInputRequest attributes an input request to every running call of call's client, since any of them
// may have caused it, until complete is called. It calls cancel when the last of those calls has ended.
func (s *Scheduler) TrackInputRequest(call *Call, cancel func()) (markComplete func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	candidates := []*Call{call}
	for _, other := range s.runningCalls {
		if other != call && other.canReceiveInputRequest() && call.hasSameClient(other) {
			candidates = append(candidates, other)
		}
	}
	remainingCount := len(candidates)
	for _, candidate := range candidates {
		candidate.pendingInputCount.Add(1)
		candidate.onEnd = append(candidate.onEnd, func() {
			remainingCount--
			if remainingCount == 0 {
				cancel()
			}
		})
	}
	return func() {
		for _, candidate := range candidates {
			candidate.lastInputTime.Store(time.Now().UnixNano())
			candidate.pendingInputCount.Add(-1)
		}
	}
}

// Reroute delivers request to another call of the same client if call has ended, and reports whether it did.
func (s *Scheduler) Reroute(call *Call, request transport.Frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !call.isEnded {
		return false
	}
	for _, other := range s.runningCalls {
		if other.canReceiveInputRequest() && call.hasSameClient(other) && other.Exchange.Deliver(request) {
			return true
		}
	}
	return false
}

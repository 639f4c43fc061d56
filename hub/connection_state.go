package hub

import "sync/atomic"

// A connectionState is a connection's position in its lifecycle.
//
//	handshaking ──► ready ──► draining ──► stopped
//	     │            │
//	     └────────────┴─────► failed
type connectionState int32

const (
	stateHandshaking connectionState = iota // the era is not negotiated yet
	stateReady                              // it accepts calls
	stateDraining                           // it accepts no new calls, and closes after the last one
	stateStopped                            // it was closed after draining
	stateFailed                             // it was closed without draining
)

// canTransitionTo lists the legal transitions. stateStopped and stateFailed are final.
func (s connectionState) canTransitionTo(next connectionState) bool {
	switch s {
	case stateHandshaking:
		return next == stateReady || next == stateFailed
	case stateReady:
		return next == stateDraining || next == stateFailed
	case stateDraining:
		return next == stateStopped
	default:
		return false
	}
}

// isDrained reports whether the hub has taken the connection out of service deliberately.
func (s connectionState) isDrained() bool { return s == stateDraining || s == stateStopped }

// A stateMachine contains a connectionState. It is safe for concurrent use, and starts in stateHandshaking.
type stateMachine struct{ current atomic.Int32 }

func (m *stateMachine) load() connectionState { return connectionState(m.current.Load()) }

// transitionTo changes the state to next if that transition is legal, and reports whether it did.
func (m *stateMachine) transitionTo(next connectionState) bool {
	for {
		current := m.load()
		if !current.canTransitionTo(next) {
			return false
		}
		if m.current.CompareAndSwap(int32(current), int32(next)) {
			return true
		}
	}
}

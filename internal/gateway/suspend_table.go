package gateway

import (
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

// A callIdentity is what a retry must have in common with the call that it resumes.
type callIdentity struct{ principal, method, subject string }

func (r *request) callIdentity() callIdentity {
	return callIdentity{r.caller.Principal, r.Method, protocol.Subject(r.Method, r.params)}
}

// A suspendedCallTable contains the calls that wait for a retry, by requestState.
type suspendedCallTable struct {
	mu    sync.Mutex
	calls map[string]*suspendableCall
}

func (t *suspendedCallTable) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.calls)
}

func (t *suspendedCallTable) add(state string, call *suspendableCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == nil {
		t.calls = map[string]*suspendableCall{}
	}
	t.calls[state] = call
}

// remove deletes and returns the call for state. It returns nil if there is none, or if identity does not match.
func (t *suspendedCallTable) remove(state string, identity callIdentity) *suspendableCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	call := t.calls[state]
	if call == nil || call.identity != identity {
		return nil
	}
	delete(t.calls, state)
	return call
}

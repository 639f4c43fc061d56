package inspector

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxLogLines     = 200
	maxLogLineBytes = 4000
)

// serverStates stores the per-server state that hub.Status does not include.
type serverStates struct {
	redact   func(string) string
	revision atomic.Int64

	mu     sync.Mutex
	byName map[string]*serverState
}

type serverState struct {
	listChangeCount int
	logs            []string
	subscriptions   map[string]*subscription
	stopWatching    context.CancelFunc
}

type subscription struct {
	updateCount int
	stop        func()
}

func newServerStates(redact func(string) string) *serverStates {
	states := &serverStates{redact: redact, byName: map[string]*serverState{}}
	states.revision.Add(1)
	return states
}

func (states *serverStates) read(server string, reader func(*serverState)) {
	states.mu.Lock()
	defer states.mu.Unlock()
	if states.byName[server] == nil {
		states.byName[server] = &serverState{subscriptions: map[string]*subscription{}}
	}
	reader(states.byName[server])
}

func (states *serverStates) update(server string, mutate func(*serverState)) {
	states.read(server, mutate)
	states.revision.Add(1)
}

func (states *serverStates) remove(server string) {
	states.update(server, func(state *serverState) {
		if state.stopWatching != nil {
			state.stopWatching()
		}
		for _, subscription := range state.subscriptions {
			subscription.stop()
		}
		delete(states.byName, server)
	})
}

func (states *serverStates) handleEvent(event hub.Event) {
	switch event.Kind {
	case hub.EventTools, hub.EventPrompts, hub.EventResources:
		states.update(event.Server, func(state *serverState) { state.listChangeCount++ })
	case hub.EventWarning:
		states.appendLog(event.Server, "patchbay: "+event.Text)
	default:
		states.revision.Add(1)
	}
}

func (states *serverStates) appendLogMessage(server string, params []byte) {
	data := rawjson.MapStrings(rawjson.Get(params, "data"), states.redact)
	states.appendLog(server,
		rawjson.String(rawjson.Get(params, "level"))+": "+cmp.Or(rawjson.String(data), string(data)))
}

func (states *serverStates) appendLog(server, message string) {
	message = text.Truncate(states.redact(message), maxLogLineBytes)
	states.update(server, func(state *serverState) {
		state.logs = append(state.logs[max(0, len(state.logs)+1-maxLogLines):], message)
	})
}

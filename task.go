package patchbay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A task is the state of one Send. It implements agent.Toolbox.
type task struct {
	*Conversation
	callbacks     Callbacks
	model         llm.Model
	prompt        string // the text of the user's last message
	date          string // fixed at the first step, so that the system prompt stays cacheable
	cancel        context.CancelCauseFunc
	pendingStarts sync.WaitGroup // of required servers
	pendingDelta  agent.Event    // see relayEvent
	turn          turn

	emitMu        sync.Mutex
	taskUsage     llm.Usage
	calledServers []string
	done          bool
}

// emit redacts event, saves it and passes it to the Event callback.
func (t *task) emit(event agent.Event) {
	t.labelEvent(&event)
	event = t.host.redactEvent(event)
	t.emitMu.Lock()
	defer t.emitMu.Unlock()
	if t.done {
		return // a server's input request can outlive its call
	}
	event.Time = time.Now()
	t.addUsage(event)
	if event.Usage != nil {
		t.taskUsage = t.taskUsage.Add(*event.Usage)
	}
	if event.Type == agent.EventResult && event.Result != nil && !slices.Contains(t.calledServers, event.Server) {
		t.calledServers = append(t.calledServers, event.Server)
	}
	if event.Type == agent.EventDone {
		t.done, event.Usage = true, &t.taskUsage
		event.OfferedTools = t.offer.listToolNames(t.calledServers)
	}
	if t.file != nil && !t.saveFailed {
		if err := t.file.Write(event); err != nil {
			t.callbacks.reportEvent(t.stopSaving(err))
		}
	}
	t.callbacks.reportEvent(event)
}

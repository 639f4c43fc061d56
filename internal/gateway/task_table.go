package gateway

import (
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/hub"
)

// maxTasks is the capacity of a taskTable. Beyond it, the oldest task is evicted.
const maxTasks = 50_000

// A taskRecord identifies the server and the client of a task, which its ID does not.
type taskRecord struct {
	id, server, principal, session string
	// set only with a shared store, for the requests that other replicas forward
	caller *hub.Caller
}

// A taskTable contains the records of the tasks created through the gateway.
type taskTable struct {
	mu       sync.RWMutex
	byID     map[string][]taskRecord // different servers may choose the same ID
	idsByAge []string
}

func (t *taskTable) add(record taskRecord) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[string][]taskRecord{}
	}
	t.byID[record.id] = append(t.byID[record.id], record)
	t.idsByAge = append(t.idsByAge, record.id)
	if len(t.idsByAge) <= maxTasks {
		return
	}
	oldestID := t.idsByAge[0]
	t.idsByAge = t.idsByAge[1:]
	t.byID[oldestID] = t.byID[oldestID][1:]
	if len(t.byID[oldestID]) == 0 {
		delete(t.byID, oldestID)
	}
}

// find returns the newest record with that id for which match returns true.
func (t *taskTable) find(id string, match func(taskRecord) bool) (taskRecord, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, record := range slices.Backward(t.byID[id]) {
		if match(record) {
			return record, true
		}
	}
	return taskRecord{}, false
}

func (t *taskTable) listBySession(sessionID string) (matches []taskRecord) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, records := range t.byID {
		for _, record := range records {
			if record.session == sessionID {
				matches = append(matches, record)
			}
		}
	}
	return matches
}

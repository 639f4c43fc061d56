package app

import (
	"strconv"
	"sync"
)

// A builtinEnv records the variables that one built-in server has read, so that a reload can restart the server
// if, and only if, one of them has changed.
type builtinEnv struct {
	mu         sync.Mutex
	values     map[string]string
	generation int
}

func (e *builtinEnv) recordValue(name, value string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.values == nil {
		e.values = map[string]string{}
	}
	if _, isRecorded := e.values[name]; !isRecorded {
		e.values[name] = value
	}
}

// updateFingerprint returns a string that changes whenever getenv disagrees with a recorded value.
func (e *builtinEnv) updateFingerprint(getenv func(name string) string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, value := range e.values {
		if getenv(name) != value {
			e.values = nil
			e.generation++
			break
		}
	}
	return strconv.Itoa(e.generation)
}

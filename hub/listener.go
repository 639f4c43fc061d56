package hub

import (
	"cmp"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// listenerBufferSize is the number of notifications queued for one listener. Further ones are dropped.
const listenerBufferSize = 16

// A listenerKey selects the notifications in whose params the member name has the value id.
type listenerKey struct{ name, id string }

// newListenerKey ignores the quotes around id, since some servers return a numeric progress token as a string.
func newListenerKey(name string, id []byte) listenerKey {
	return listenerKey{name, cmp.Or(rawjson.String(id), string(id))}
}

// A listenerSet routes notifications to calls that have no request in flight, such as one that awaits a task.
type listenerSet struct{ channels sync.Map }

func (s *listenerSet) add(keys ...listenerKey) (notifications <-chan transport.Frame, remove func()) {
	channel := make(chan transport.Frame, listenerBufferSize)
	for _, key := range keys {
		s.channels.Store(key, channel)
	}
	return channel, func() {
		for _, key := range keys {
			s.channels.CompareAndDelete(key, channel)
		}
	}
}

// deliver sends frame to the listener for the member name of its params, and reports whether there is one.
func (s *listenerSet) deliver(name string, frame transport.Frame) bool {
	channel, ok := s.channels.Load(newListenerKey(name, rawjson.Get(frame.Params, name)))
	if ok {
		select {
		case channel.(chan transport.Frame) <- frame:
		default:
		}
	}
	return ok
}

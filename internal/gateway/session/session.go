// Package session contains the per-client state of the gateway: sessions, and subscribers to notifications.
package session

import (
	"context"

	"strconv"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// Settings are what a legacy client declares once for all of its requests.
type Settings struct {
	Capabilities, ClientInfo []byte
	Revision, LogLevel       string
}

// A Session is the state of a legacy client over HTTP, or of any client on stdio.
type Session struct {
	ID, Principal string
	Subscriber    *Subscriber
	// RequestIDPrefix makes the IDs of requests to the client unique among replicas. If it is empty, they are numbers.
	RequestIDPrefix string
	done            chan struct{}

	mu            sync.Mutex
	settings      Settings
	calls         map[string]context.CancelFunc   // by the client's request ID
	pending       map[string]chan transport.Frame // by the ID of the gateway's request to the client
	lastRequestID int
	streamCount   int
	cancelStream  context.CancelFunc
	refreshStream func()
	lastUsed      time.Time
}

// New returns a session that belongs to principal.
func New(id, principal string) *Session {
	return &Session{
		ID: id, Principal: principal, Subscriber: NewSubscriber(principal),
		done:     make(chan struct{}),
		calls:    map[string]context.CancelFunc{},
		pending:  map[string]chan transport.Frame{},
		lastUsed: time.Now(),
	}
}

// Done returns a channel that is closed when the session has been removed, after which no response can arrive.
func (s *Session) Done() <-chan struct{} { return s.done }

// Settings returns the current settings.
func (s *Session) Settings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// UpdateSettings calls update with the settings locked.
func (s *Session) UpdateSettings(update func(*Settings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.settings)
}

// BeginCall registers the request id as a call that the client can cancel. It fails if id is in use.
func (s *Session) BeginCall(id string) (ctx context.Context, endCall func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[id] != nil {
		const message = "a request with this id is still in flight"
		return nil, nil, &hub.RPCError{Code: protocol.CodeInvalidRequest, Message: message}
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.calls[id] = cancel
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, id)
		s.lastUsed = time.Now()
		cancel()
	}, nil
}

// CancelCalls cancels every call in flight.
func (s *Session) CancelCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cancel := range s.calls {
		cancel()
	}
}

// OpenStream registers the session's GET stream. It cancels the previous stream, because a client can reconnect
// before the gateway detects that its old connection is closed. RefreshStream calls refresh.
func (s *Session) OpenStream(parent context.Context, refresh func()) (ctx context.Context, closeStream func()) {
	ctx, cancel := context.WithCancel(parent)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancelStream != nil {
		s.cancelStream()
	}
	s.cancelStream, s.refreshStream = cancel, refresh
	s.streamCount++
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.streamCount--
		s.lastUsed = time.Now()
	}
}

// HasStream reports whether the session's GET stream is open.
func (s *Session) HasStream() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streamCount > 0
}

// RefreshStream calls the refresh function of the open stream, and reports whether there is one.
func (s *Session) RefreshStream() bool {
	s.mu.Lock()
	refresh, hasStream := s.refreshStream, s.streamCount > 0
	s.mu.Unlock()
	if hasStream {
		refresh()
	}
	return hasStream
}

// RegisterRequest allocates the ID of a request to the client, and the channel that receives its response.
func (s *Session) RegisterRequest() (id string, response <-chan transport.Frame, unregister func()) {
	channel := make(chan transport.Frame, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastRequestID++
	id = strconv.Itoa(s.lastRequestID)
	if s.RequestIDPrefix != "" {
		id = strconv.Quote(s.RequestIDPrefix + id)
	}
	s.pending[id] = channel
	return id, channel, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, id)
	}
}

// Receive handles a cancellation or a response from the client, and reports whether it matched a request.
func (s *Session) Receive(frame transport.Frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if frame.Method == "notifications/cancelled" {
		if cancel := s.calls[string(rawjson.Get(frame.Params, "requestId"))]; cancel != nil {
			cancel()
			return true
		}
	} else if response := s.pending[string(frame.ID)]; response != nil && frame.IsResponse() {
		delete(s.pending, string(frame.ID))
		response <- frame
		return true
	}
	return false
}

// isIdle reports whether the session has had no stream and no call for longer than ttl.
func (s *Session) isIdle(ttl time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streamCount+len(s.calls) == 0 && time.Since(s.lastUsed) > ttl
}

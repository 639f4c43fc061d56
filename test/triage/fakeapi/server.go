// Package fakeapi provides fakes of the GitHub and Slack APIs on loopback. They implement the documented limits,
// latency effects and failures that emulators omit.
package fakeapi

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Fault is injected instead of one normal response. It may call serve to run the normal handler.
type Fault func(w http.ResponseWriter, serve func(http.ResponseWriter))

// RespondWith returns a Fault that writes a fixed response without running the handler. headers contains
// alternating names and values.
func RespondWith(status int, body string, headers ...string) Fault {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

// DropResponse is a Fault that runs the handler and then closes the connection without a response.
func DropResponse(_ http.ResponseWriter, serve func(http.ResponseWriter)) {
	serve(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

// A Server handles requests sequentially, records them and injects faults.
type Server struct {
	URL string
	// OnRequest is called with each request. It must be set before the first request.
	OnRequest func(*http.Request)

	mu            sync.Mutex
	faultsByRoute map[string][]Fault
	requests      []string
}

func (s *Server) start(t testing.TB, handler http.Handler) {
	s.mu.Lock() // handlers read URL
	defer s.mu.Unlock()
	s.faultsByRoute = map[string][]Fault{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.OnRequest != nil {
			s.OnRequest(r)
		}
		route := r.Method + " " + r.URL.Path
		s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
		serve := func(w http.ResponseWriter) { handler.ServeHTTP(w, r) }
		if faults := s.faultsByRoute[route]; len(faults) > 0 {
			s.faultsByRoute[route] = faults[1:]
			faults[0](w, serve)
			return
		}
		serve(w)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
}

// QueueFaults queues faults for the next requests to route, such as "POST /api/chat.postMessage".
func (s *Server) QueueFaults(route string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faultsByRoute[route] = append(s.faultsByRoute[route], faults...)
}

// Requests returns the recorded requests, as "METHOD /path?query", that start with prefix.
func (s *Server) Requests(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(request string) bool {
		return !strings.HasPrefix(request, prefix)
	})
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}

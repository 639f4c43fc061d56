// Package modeltest provides fake models for tests: a scripted HTTP server that rejects what the real services reject,
// and a scripted llm.Model.
package modeltest

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// A Turn is one scripted reply.
type Turn struct {
	Text      string
	Reasoning string
	Calls     []llm.Call // a missing ID is generated
	Stop      llm.Stop   // StopLength truncates the last call
	Usage     llm.Usage  // estimated when zero

	// Wait suspends the reply after its content, until the channel is closed or the client disconnects.
	Wait <-chan struct{}
	// Break ends the stream without a stop reason.
	Break bool

	// Status, when set, fails the request with the message in Text.
	Status int
	Header http.Header
	// Raw, if set, is the entire response body of a Server.
	Raw string
}

// TextTurn returns a turn that contains only text.
func TextTurn(text string) Turn { return Turn{Text: text} }

// CallTurn returns a turn that calls one tool.
func CallTurn(name, arguments string) Turn { return Turn{}.WithCall(name, arguments) }

// WithCall returns t with one more call.
func (t Turn) WithCall(name, arguments string) Turn {
	t.Calls = append(slices.Clip(t.Calls), llm.Call{Name: name, Arguments: arguments})
	return t
}

// ErrorTurn returns an HTTP error with Retry-After: 0. Clients retry 408, 429 and 5xx.
func ErrorTurn(status int, message string) Turn {
	return Turn{Status: status, Text: message, Header: http.Header{"Retry-After": {"0"}}}
}

const overflowMessage = "This model's maximum context length is 1000 tokens. However, you requested 2000 tokens."

// OverflowTurn returns the error for a request that exceeds the context window.
func OverflowTurn() Turn { return ErrorTurn(http.StatusBadRequest, overflowMessage) }

// HangingTurn returns a turn that streams text and never finishes.
func HangingTurn(text string) Turn { return Turn{Text: text, Wait: make(chan struct{})} }

// A Request is a request that the model received. For a Server, tool names are wire names.
type Request struct {
	llm.Request
	Step    int // zero-based index of the request
	Model   string
	Raw     []byte      // the request body; set only by a Server
	Header  http.Header // set only by a Server
	Arrived time.Time   // when the request body had been read
	Replied time.Time   // just before the end of the reply was sent
}

// Last returns the last message.
func (r *Request) Last() llm.Message { return r.Messages[len(r.Messages)-1] }

// Results returns the tool messages that follow the last assistant turn.
func (r *Request) Results() []llm.Message {
	var results []llm.Message
	for _, m := range r.Messages {
		switch m.Role {
		case llm.RoleAssistant:
			results = nil
		case llm.RoleTool:
			results = append(results, m)
		}
	}
	return results
}

// ToolNames returns the names of r.Tools.
func (r *Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// script records requests and selects their replies.
type script struct {
	t     testing.TB
	reply func(*Request) Turn

	mu       sync.Mutex
	requests []*Request
}

func replyInOrder(t testing.TB, turns []Turn) func(*Request) Turn {
	return func(r *Request) Turn {
		if r.Step < len(turns) {
			return turns[r.Step]
		}
		t.Errorf("modeltest: request %d exceeds the script's %d turns", r.Step+1, len(turns))
		return ErrorTurn(http.StatusBadRequest, "the script has ended")
	}
}

// Requests returns copies of the requests received so far.
func (s *script) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	copies := make([]*Request, len(s.requests))
	for i, r := range s.requests {
		copies[i] = new(*r)
	}
	return copies
}

func (s *script) recordRequest(r *Request) Turn {
	s.mu.Lock()
	r.Step = len(s.requests)
	s.requests = append(s.requests, r)
	s.mu.Unlock()

	turn := s.reply(r)
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		if turn.Calls[i].ID == "" {
			turn.Calls[i].ID = fmt.Sprintf("call_%d_%d", len(r.Messages), i)
		}
	}
	if turn.Stop == "" {
		turn.Stop = llm.StopEnd
	}
	if turn.Usage == (llm.Usage{}) {
		size := len(r.System)
		for _, m := range r.Messages {
			size += len(m.Text)
		}
		turn.Usage = llm.Usage{Input: 1 + size/4, Output: 1 + len(turn.Text)/4}
	}
	return turn
}

func (s *script) recordReplyTime(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Replied = time.Now()
}

// splitIntoChunks splits text into at most three stream chunks.
func splitIntoChunks(text string) []string {
	runes := []rune(text)
	var parts []string
	for part := range slices.Chunk(runes, len(runes)/3+1) {
		parts = append(parts, string(part))
	}
	return parts
}

// checkCallResults verifies that each call has exactly one result directly after its turn, as every API requires.
func checkCallResults(messages []llm.Message) error {
	pendingIDs := map[string]bool{}
	for _, m := range append(slices.Clip(messages), llm.Message{}) {
		if m.Role == llm.RoleTool {
			if !pendingIDs[m.CallID] {
				return fmt.Errorf(
					"messages with role 'tool' must be a response to a preceding message with 'tool_calls' (%q)",
					m.CallID)
			}
			delete(pendingIDs, m.CallID)
			continue
		}
		for id := range pendingIDs {
			return fmt.Errorf(
				"an assistant message with 'tool_calls' must be followed by tool messages responding to each "+
					"'tool_call_id' (%q)", id)
		}
		for _, call := range m.Calls {
			if pendingIDs[call.ID] || call.ID == "" {
				return fmt.Errorf("call id %q is empty or used twice", call.ID)
			}
			pendingIDs[call.ID] = true
		}
	}
	return nil
}

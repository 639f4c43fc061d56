package modeltest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// A Server is a fake model service on loopback. The request path selects the API. A request that the real service would
// reject gets status 400 and fails the test.
type Server struct {
	script
	URL string

	issuedValues sync.Map // values that later requests must contain, such as a call's reasoning
	rawBodies    sync.Map // the set of Turn.Raw bodies sent
}

// An api is one wire format. Its decode function also validates the request.
type api struct {
	decode func(*Server, *Request) error
	encode func(*Server, *Request, Turn, *bufferedResponse)
}

// NewServer starts a server that replies with turns, in order. It stops when the test ends.
func NewServer(t testing.TB, turns ...Turn) *Server { return NewServerFunc(t, replyInOrder(t, turns)) }

// NewServerFunc starts a server that calls reply for each request.
func NewServerFunc(t testing.TB, reply func(*Request) Turn) *Server {
	s := &Server{t: t, reply: reply}
	server := httptest.NewServer(http.HandlerFunc(s.serveHTTP))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Flags returns the patchbay flags that select this server, followed by extra.
func (s *Server) Flags(extraFlags ...string) []string {
	return append([]string{"--model", "compat/test", "--base-url", s.URL}, extraFlags...)
}

func (s *Server) serveHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	body, err := io.ReadAll(httpRequest.Body)
	if err != nil {
		return
	}
	r := &Request{Raw: body, Header: httpRequest.Header, Arrived: time.Now()}
	var format api
	switch path := httpRequest.URL.Path; {
	case strings.HasSuffix(path, "/chat/completions"):
		format = api{decodeChat, encodeChat}
	case strings.HasSuffix(path, "/responses"):
		format = api{decodeResponses, encodeResponses}
	case path == "/v1/messages":
		format = api{decodeAnthropic, encodeAnthropic}
	case strings.HasSuffix(path, ":streamGenerateContent") && httpRequest.URL.RawQuery == "alt=sse":
		format, r.Model = api{decodeGemini, encodeGemini},
			strings.TrimSuffix(strings.TrimPrefix(path, "/v1beta/models/"), ":streamGenerateContent")
	case path == "/api/chat":
		format = api{decodeOllama, encodeOllama}
	case path == "/api/show":
		_, _ = io.WriteString(
			w, `{"capabilities":["completion","tools","vision"],"model_info":{"test.context_length":16777216}}`)
		return
	case path == "/api/tags":
		_, _ = io.WriteString(w, `{"models":[{"name":"test"}]}`)
		return
	case strings.HasSuffix(path, "/models"):
		_, _ = io.WriteString(w, `{"data":[{"id":"test"}],"models":[{"name":"models/test"}]}`)
		return
	default:
		http.NotFound(w, httpRequest)
		return
	}
	err = format.decode(s, r)
	if err == nil {
		err = errors.Join(checkCallResults(r.Messages), decodeSettings(r))
	}
	if err != nil {
		s.t.Errorf("modeltest: the service would reject this request: %v\n%.2000s", err, body)
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}

	turn := s.recordRequest(r)
	maps.Copy(w.Header(), turn.Header)
	switch {
	case turn.Raw != "":
		s.rawBodies.Store(turn.Raw, true)
		s.recordReplyTime(r)
		w.WriteHeader(max(turn.Status, http.StatusOK))
		_, _ = io.WriteString(w, turn.Raw)
	case turn.Status != 0:
		s.recordReplyTime(r)
		writeError(w, turn.Status, turn.Text)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		out := &bufferedResponse{w: w, request: httpRequest}
		format.encode(s, r, turn, out)
		s.recordReplyTime(r)
		_, _ = out.WriteTo(w)
	}
}

type object = map[string]any

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(object{"error": object{"message": message}}))
}

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// A bufferedResponse is flushed when it is suspended or complete, so Request.Replied precedes its arrival.
type bufferedResponse struct {
	bytes.Buffer
	w       http.ResponseWriter
	request *http.Request
}

func (w *bufferedResponse) writeEvent(v object) {
	if name, ok := v["type"]; ok {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", marshal(v))
}

// issueSignature returns a signature for turn.Reasoning, and records it for prefix and for the turn's first call.
func (s *Server) issueSignature(r *Request, turn Turn, prefix string) string {
	signature := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s %d %s", r.Model, r.Step, turn.Reasoning))
	s.issuedValues.Store(signature, prefix)
	if len(turn.Calls) > 0 {
		s.issuedValues.Store(r.Model+turn.Calls[0].ID, signature)
	}
	return signature
}

// checkSignature verifies that this server issued signature, and that it is the one that was sent with m.
func (s *Server) checkSignature(r *Request, m llm.Message, signature string) error {
	if _, isIssued := s.issuedValues.Load(signature); signature != "" && !isIssued && !s.isInRawBody(signature) {
		return errors.New("invalid signature")
	}
	if len(m.Calls) > 0 {
		if sent, ok := s.issuedValues.Load(r.Model + m.Calls[0].ID); ok && sent != signature {
			return fmt.Errorf("the signed reasoning of call %s is missing", m.Calls[0].ID)
		}
	}
	return nil
}

// isInRawBody reports whether any Turn.Raw body that was sent contains text.
func (s *Server) isInRawBody(text string) (found bool) {
	s.rawBodies.Range(func(raw, _ any) bool {
		found = strings.Contains(raw.(string), text)
		return !found
	})
	return found
}

// waitToFinish blocks on turn.Wait, if set, and reports whether to send the rest of the reply.
func (w *bufferedResponse) waitToFinish(turn Turn) bool {
	if turn.Wait != nil {
		_, _ = w.WriteTo(w.w)
		_ = http.NewResponseController(w.w).Flush()
		select {
		case <-turn.Wait:
		case <-w.request.Context().Done():
			return false
		}
	}
	return !turn.Break
}

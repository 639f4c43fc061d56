package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// newCounterServer returns a server on the official SDK whose tool returns its call count.
func newCounterServer() *mcp.Server {
	var calls atomic.Int32
	server := mcp.NewServer(&mcp.Implementation{Name: "counter", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	count := func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(calls.Add(1))}}}, nil, nil
	}
	mcp.AddTool(server, &mcp.Tool{Name: "count"}, count)
	server.AddResource(&mcp.Resource{URI: "note://a", Name: "a"}, nil)
	return server
}

func startHTTPServer(t *testing.T, handler http.Handler) *httptest.Server {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s
}

func TestCallRenewsExpiredSession(t *testing.T) {
	t.Parallel()
	server := newCounterServer()
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	expireSessions := func() {
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	expireSessions()
	remote := startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.Load().ServeHTTP(w, r)
	}))
	h := newHub(t, nil, hub.Server{Name: "u", URL: remote.URL})
	for _, expected := range []string{"1", "2", "3"} {
		if got := mustCall(t, h, "count", ""); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
		expireSessions()
	}
}

func TestCallFallsBackToSSETransport(t *testing.T) {
	t.Parallel()
	server := newCounterServer()
	remote := startHTTPServer(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))
	h := newHub(t, nil, hub.Server{Name: "u", URL: remote.URL})
	if got := mustCall(t, h, "count", ""); got != "1" {
		t.Errorf("got %s", got)
	}
}

func TestSubscribeReopensClosedStream(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		t.Run(fmt.Sprint("stateless=", stateless), func(t *testing.T) {
			t.Parallel()
			server := newCounterServer()
			options := &mcp.StreamableHTTPOptions{Stateless: stateless}
			remote := startHTTPServer(t,
				mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
			h := newHub(t, nil, hub.Server{Name: "u", URL: remote.URL})
			var updated atomic.Bool
			_, err := h.Subscribe(t.Context(), nil, "u", "note://a", func(json.RawMessage) { updated.Store(true) })
			if err != nil {
				t.Fatal(err)
			}
			remote.CloseClientConnections()
			testutil.WaitUntil(t, "an update arrives", func() bool {
				_ = server.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "note://a"})
				return updated.Load()
			})
		})
	}
}

func TestCrossOriginRedirectIsRejected(t *testing.T) {
	t.Parallel()
	target := startHTTPServer(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect was followed")
	}))
	redirector := startHTTPServer(t, http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	server := hub.Server{Name: "u", URL: redirector.URL + "?key=made-up",
		Headers: map[string]string{"X-Key": "made-up"}}
	_, err := newHub(t, nil, server).Tools(t.Context())
	if err == nil || !strings.Contains(err.Error(), "redirects to") || strings.Contains(err.Error(), "made-up") {
		t.Errorf("got %v", err)
	}
}

func TestCallAnswersMultipleInputRoundsOfModernServer(t *testing.T) {
	t.Parallel()
	h := newHub(t, &hub.Options{Elicitation: true}, hub.Server{Name: "u", Command: testutil.BuildEverythingServer(t)})
	result, err := h.Call(t.Context(), hub.Call{
		Server: "u", Tool: "test_input_required_result_multi_round", Origin: hub.OriginUser,
		Ask: func(context.Context, hub.InputRequest) (json.RawMessage, error) {
			return []byte(`{"action":"accept","content":{"name":"A","color":"red"}}`), nil
		},
	})
	if err != nil || result.Text() != "Multi-round complete: A likes red" {
		t.Errorf("got %s, %v", result, err)
	}
}

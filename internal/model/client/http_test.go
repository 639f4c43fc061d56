package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/patchbay-mcp/patchbay/llm"
)

func TestDoReplaysRequestWhenReusedConnectionIsClosed(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); string(body) != "\"body\"\n" {
			t.Errorf("received the body %q", body)
		}
		if requestCount.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	for range 2 {
		response, err := Do(t.Context(), llm.Options{BaseURL: server.URL}, "chat", http.Header{}, "body")
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	if requestCount.Load() != 3 {
		t.Errorf("received %d requests, expected 3", requestCount.Load())
	}
}

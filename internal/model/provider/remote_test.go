package provider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestGenerateDiscoversEndpointOnce(t *testing.T) {
	for _, c := range []struct {
		model, base, endpoint string
		status                int // of every other path
		body                  string
		missCount             int32
	}{
		{"compat/test", "/", "/chat/completions", 404, "", 0},
		{"compat/test", "", "/v1/chat/completions", 200, "<!doctype html>", 1},
		{"lmstudio", "", "/v1/chat/completions", 200, `{"error":"Unexpected endpoint or method."}`, 2},
		{"vllm", "/", "/v1/chat/completions", 404, `{"detail":"Not Found"}`, 2},
		{"openai/test", "", "/v1/responses", 404, "", 1},
		{"openai/test", "/v1/", "/v1/chat/completions", 404, "", 1},
		{"openai/test", "", "/v1/chat/completions", 405, "", 3},
		{"ollama/test", "/api", "/api/chat", 404, "", 1},
	} {
		t.Run(c.model+c.base+" at "+c.endpoint, func(t *testing.T) {
			service, _ := url.Parse(modeltest.NewServer(t, modeltest.TextTurn("one"), modeltest.TextTurn("two")).URL)
			service.Path = ""
			var missCount atomic.Int32
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if slices.Contains([]string{c.endpoint, "/v1/models"}, r.URL.Path) {
					httputil.NewSingleHostReverseProxy(service).ServeHTTP(w, r)
					return
				}
				missCount.Add(1)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}))
			defer proxy.Close()
			choice, err := provider.Choose(t.Context(),
				provider.Options{
					Model: c.model, BaseURL: proxy.URL + c.base, Getenv: newGetenv(t, "OPENAI_API_KEY=made-up"),
				})
			if err != nil {
				t.Fatal(err)
			}
			for _, expected := range []string{"one", "two"} {
				if reply, err := choice.Model.Generate(t.Context(), newHelloRequest(), nil); err != nil ||
					reply.Message.Text != expected {
					t.Fatalf("got %v, %v; expected %s", reply, err, expected)
				}
			}
			if missCount.Load() != c.missCount {
				t.Errorf("%d requests used a wrong path, expected %d", missCount.Load(), c.missCount)
			}
		})
	}
}

func TestGenerateSkipsEndpointDiscoveryForUnknownModel(t *testing.T) {
	server := modeltest.NewServer(t, modeltest.ErrorTurn(404, "The model `typo` does not exist."))
	choice, err := provider.Choose(t.Context(),
		provider.Options{Model: "openai/typo", BaseURL: server.URL, Getenv: newGetenv(t, "OPENAI_API_KEY=made-up")})
	if err != nil {
		t.Fatal(err)
	}
	_, err = choice.Model.Generate(t.Context(), newHelloRequest(), nil)
	testutil.AssertContains(t, fmt.Sprint(len(server.Requests()), " ", err), "1 openai/typo: The model",
		"patchbay models openai")
}

//go:build integration

package local_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// The file replaces the default model, so that the test covers the download, llama-server, a call and the answer.
func TestRealModelCallsATool(t *testing.T) {
	file := os.Getenv("PATCHBAY_TEST_GGUF")
	if file == "" {
		t.Skip("PATCHBAY_TEST_GGUF does not name a model that calls tools")
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter,
		r *http.Request) {
		http.ServeFile(w, r, file)
	}))
	defer hub.Close()
	u := testutil.NewUser(t)
	u.Env = append(u.Env, "HF_ENDPOINT="+hub.URL,
		"PATCHBAY_LLAMA_SERVER="+testutil.ToolPath(t, "llama", "bin", "llama-server"))
	u.Env = append(u.Env, "LLAMA_ARG_THREADS=1") // thread synchronisation is slow on a loaded machine

	r := u.Run("run", "--model", "local", "--temperature", "0", "--with", "demo", "--max-steps", "4",
		"What is 48213 plus 77019?")
	if r.Status != 0 {
		t.Fatalf("%+v", r)
	}
	testutil.AssertContains(t, r.Stderr, "100%", "demo.add a=48213 b=77019")
	testutil.AssertContains(t, strings.ReplaceAll(r.Stdout, ",", ""), "125232")
	t.Log(r.Stderr, r.Stdout)
}

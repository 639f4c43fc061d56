package local_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/model/local"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func generateWeights() string { return "GGUF" + strings.Repeat("0123456789", 20_000) }

// newHub starts a fake hub that redirects to the file, as Hugging Face does. ranges returns the Range headers so far.
func newHub(
	t *testing.T, serve func(attempt int, w http.ResponseWriter, r *http.Request),
) (url string, ranges func() []string) {
	t.Setenv("PATCHBAY_HOME", t.TempDir())
	var mu sync.Mutex
	var rangeHeaders []string
	mux := http.NewServeMux()
	mux.HandleFunc("/Qwen/Qwen3-4B-GGUF/resolve/main/Qwen3-4B-Q4_K_M.gguf",
		func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(generateWeights()))))
			http.Redirect(w, r, "/file", http.StatusFound)
		})
	mux.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		rangeHeaders = append(rangeHeaders, r.Header.Get("Range"))
		attempt := len(rangeHeaders)
		mu.Unlock()
		serve(attempt, w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/", func() []string { mu.Lock(); defer mu.Unlock(); return slices.Clone(rangeHeaders) }
}

func serveWeights(_ int, w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(generateWeights()))
}

func checkDownloaded(t *testing.T, expected string) {
	t.Helper()
	if data, _ := os.ReadFile(local.DefaultFile()); string(data) != expected {
		t.Errorf("the file has %d bytes, expected %d", len(data), len(expected))
	}
}

func TestFetchDefaultDownloadsOnceForConcurrentCallers(t *testing.T) {
	url, ranges := newHub(t, serveWeights)
	var wg sync.WaitGroup
	var progress [3]strings.Builder
	for i := range progress {
		wg.Go(func() {
			if err := local.FetchDefault(t.Context(), url, &progress[i]); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	checkDownloaded(t, generateWeights())
	testutil.AssertContains(t, progress[0].String()+progress[1].String()+progress[2].String(), "downloading Qwen3-4B",
		"[################] 100%")
	if len(ranges()) != 1 {
		t.Errorf("fetched %d times", len(ranges()))
	}
}

func TestFetchDefaultResumesPartialDownload(t *testing.T) {
	for _, honoursRanges := range []bool{true, false} {
		url, ranges := newHub(t, func(attempt int, w http.ResponseWriter, r *http.Request) {
			switch {
			case attempt == 1:
				w.Header().Set("Content-Length", fmt.Sprint(len(generateWeights())))
				_, _ = io.WriteString(w, generateWeights()[:50_001])
			case honoursRanges:
				serveWeights(attempt, w, r)
			default:
				_, _ = io.WriteString(w, generateWeights())
			}
		})
		if local.FetchDefault(t.Context(), url, io.Discard) == nil {
			t.Fatal("a partial download was accepted")
		}
		checkDownloaded(t, "")
		if err := local.FetchDefault(t.Context(), url, io.Discard); err != nil {
			t.Fatal(err)
		}
		checkDownloaded(t, generateWeights())
		testutil.AssertContains(t, ranges()[1], "bytes=50000-")
	}
}

func TestFetchDefaultDiscardsInvalidFile(t *testing.T) {
	for content, expected := range map[string]string{"<html>Sign in</html>": "not a GGUF file",
		generateWeights() + "x": "checksum"} {
		url, ranges := newHub(t,
			func(_ int, w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
		for range 2 {
			testutil.AssertContains(t, fmt.Sprint(local.FetchDefault(t.Context(), url, io.Discard)), expected,
				"HF_ENDPOINT")
		}
		checkDownloaded(t, "")
		if ranges()[1] != "" {
			t.Error("the second attempt resumed the invalid file")
		}
	}
}

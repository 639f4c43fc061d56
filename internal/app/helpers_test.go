package app_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// writeUserFile writes a file in the user's config directory, and returns its path.
func writeUserFile(t testing.TB, user *testutil.User, name, content string) string {
	t.Helper()
	path := filepath.Join(user.Home, "patchbay", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// sendRequest sends one stateless request to gateway, and returns the HTTP status and the body as one string.
func sendRequest(t testing.TB, gateway *testutil.Gateway, token, method, params string) string {
	t.Helper()
	const version = "2026-07-28"
	meta := `{"io.modelcontextprotocol/protocolVersion":"` + version + `",` +
		`"io.modelcontextprotocol/clientCapabilities":{}}`
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`,
		method, rawjson.Set([]byte(params), "_meta", []byte(meta)))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, gateway.URL, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Mcp-Protocol-Version", version)
	request.Header.Set("Mcp-Method", method)
	for _, key := range []string{"name", "uri"} {
		if subject := rawjson.String(rawjson.Get([]byte(params), key)); subject != "" {
			request.Header.Set("Mcp-Name", subject)
		}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(data)
}

func callTool(t testing.TB, gateway *testutil.Gateway, token, name, arguments string) string {
	t.Helper()
	return sendRequest(t, gateway, token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
}

func countReloads(gateway *testutil.Gateway) int {
	log := gateway.Log()
	return strings.Count(log, "reloaded the configuration") + strings.Count(log, "keeping the old configuration")
}

// applyAndAwaitReload runs change, and waits until gateway has noticed it by polling.
func applyAndAwaitReload(t *testing.T, gateway *testutil.Gateway, change func()) {
	t.Helper()
	before := countReloads(gateway)
	change()
	testutil.WaitUntil(t, "the gateway has reloaded", func() bool { return countReloads(gateway) > before })
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func assertFailure(t *testing.T, result testutil.Result, expected ...string) {
	t.Helper()
	if result.Status == 0 {
		t.Errorf("expected a failure, got %+v", result)
	}
	testutil.AssertContains(t, result.Stdout+result.Stderr, expected...)
}

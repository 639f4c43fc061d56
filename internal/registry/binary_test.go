package registry

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/demo"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func newRegistryUser(t *testing.T, remoteURL string) *testutil.User {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, URLVariable+"="+startHTTPServer(t, newFakeRegistry(listFakeRecords(remoteURL))))
	return user
}

// readEditedConfig returns the path and the content, without whitespace, of the config that add reports in stdout.
func readEditedConfig(t *testing.T, stdout string) (path, content string) {
	t.Helper()
	path = strings.TrimSpace(stdout[strings.LastIndex(stdout, " to ")+len(" to "):])
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, regexp.MustCompile(`\s`).ReplaceAllString(string(data), "")
}

func assertFails(t *testing.T, result testutil.Result, status int, expected ...string) {
	t.Helper()
	if result.Status != status {
		t.Errorf("exit status %d, expected %d\n%s%s", result.Status, status, result.Stdout, result.Stderr)
	}
	testutil.AssertContains(t, result.Stderr, expected...)
}

func TestSearchCommandListsLatestVersionsFromAllPages(t *testing.T) {
	user := newRegistryUser(t, "http://127.0.0.1:1/mcp")
	output := user.RunOK("search", "Weather")
	testutil.AssertContains(t, output, "com.acme/weather-mcp 1.10.0 (npm)", "com.hosted/weather 2.0.0 (remote)",
		"com.old/weather 0.1.0 (npm, deprecated)", "Forecasts")
	testutil.AssertNotContains(t, output, "1.9.0", "calendar", "\x1b")
	if records := rawjson.Items([]byte(user.RunOK("search", "--json", "old weather"))); len(records) != 1 {
		t.Errorf("got %s, expected one record", records)
	}
	assertFails(t, user.Run("search", "--limit", "1", "weather"), 0, "more servers may match")
	assertFails(t, user.Run("search", "missing"), 0, "no server's name matches")
	assertFails(t, user.Run("search", "天气"), 1, "at least 3 characters")
	otherURL := startHTTPServer(t, http.NotFoundHandler())
	assertFails(t, user.Run("search", "--registry", otherURL, "weather"), 1, "check its URL")
}

func TestAddCommandPinsVersionAndStoresSecretAsReference(t *testing.T) {
	user := newRegistryUser(t, "http://127.0.0.1:1/mcp")
	assertFails(t, user.Run("add", "com.acme/weather-mcp"), 2, "--set units=c|f")
	assertFails(t, user.Run("add", "com.acme/weather-mcp", "--set", "units=c", "--set", "x=1"), 2, `no input "x"`)
	assertFails(t, user.Run("add", "com.acme/missing"), 2, "not found", "patchbay search")
	assertFails(t, user.Run("add", "com.acme/weather-mcp", "--set", "units=c", "--dry-run"), 0, "set WEATHER_KEY")
	assertFails(t, user.Run("add", "old", "com.old/weather"), 0, "is deprecated")
	user.RunOK("add", "pinned", "com.acme/weather-mcp@1.9.0", "--lazy")

	output := user.RunOK("add", "com.acme/weather-mcp", "--set", "units=f", "--env", "WEATHER_KEY=made-up-secret")
	path, content := readEditedConfig(t, output)
	testutil.AssertContains(t, content, `"pinned":{"command":"npx","args":["-y","@acme/weather@1.9.0"],"lazy":true}`,
		`"weather":{"command":"npx","args":["-y","@acme/weather@1.10.0","--units","f"],`,
		`"env":{"WEATHER_KEY":"${WEATHER_KEY}"}`)
	testutil.AssertNotContains(t, content, "made-up-secret")
	info, err := os.Stat(filepath.Join(filepath.Dir(path), ".env"))
	if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf(".env: %v, %v; expected mode 0600", info, err)
	}
}

func TestAddedRemoteServerReceivesStoredSecret(t *testing.T) {
	const token = `made-up"to\ken$'#`
	server, err := demo.New(t.Context(), builtin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	remoteURL := startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if actual := r.Header.Get("Authorization"); actual != "Bearer "+token {
			t.Errorf("Authorization is %q", actual)
		}
		handler.ServeHTTP(w, r)
	}))
	user := newRegistryUser(t, remoteURL)
	_, content := readEditedConfig(t, user.RunOK("add", "com.hosted/weather", "--set", "token="+token))
	testutil.AssertContains(t, content, `"Authorization":"Bearer${MCP_WEATHER_TOKEN}"`)
	testutil.AssertContains(t, user.RunOK("call", "weather.add", "a=2", "b=3"), "5")
}

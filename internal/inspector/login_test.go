package inspector_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/demo"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
)

// startOAuthDemo serves the demo behind an authorization server that grants every request, and returns its URL.
func startOAuthDemo(t *testing.T) string {
	server, err := demo.New(t.Context(), builtin.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mcpHandler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	documents := map[string]string{
		"/resource": `{"resource":"ORIGIN/mcp","authorization_servers":["ORIGIN"]}`,
		"/register": `{"client_id":"made-up-client"}`,
		"/token":    `{"access_token":"made-up-access","token_type":"Bearer"}`,
		"/.well-known/oauth-authorization-server": `{"issuer":"ORIGIN",
			"authorization_endpoint":"ORIGIN/authorize","token_endpoint":"ORIGIN/token",
			"registration_endpoint":"ORIGIN/register","response_types_supported":["code"],
			"code_challenge_methods_supported":["S256"]}`,
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := "http://" + r.Host; {
		case documents[r.URL.Path] != "":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(documents[r.URL.Path], "ORIGIN", origin))
		case r.URL.Path == "/authorize":
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")),
				http.StatusFound)
		case r.Header.Get("Authorization") == "Bearer made-up-access":
			mcpHandler.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(service.Close)
	return service.URL + "/mcp"
}

func TestLoginCompletesOAuthFlowAndRestartsServer(t *testing.T) {
	remote := startOAuthDemo(t)
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "remote="+remote)
	ui.WaitForUpdate(`"state":"failed"`)

	login := ui.OpenStream("/api/servers/login?server=remote", "{}")
	defer login.Body.Close()
	lines := bufio.NewReader(login.Body)
	_, _ = lines.ReadString('\n') // the "started" line
	first, _ := lines.ReadString('\n')
	openURL, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, gjson.Get(first, "value.params.url").Str, nil)
	page, err := http.DefaultClient.Do(openURL)
	if err != nil {
		t.Fatalf("%v, after %s", err, first)
	}
	defer page.Body.Close()
	rest, _ := io.ReadAll(lines)
	testutil.AssertContains(t, string(rest), `"type":"result"`)
	testutil.AssertContains(t, ui.SendOK("/api/servers/tools?server=remote", ""), "query_user")
}

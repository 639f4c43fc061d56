package app_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// Every request goes to a proxy on loopback, which records it and forwards nothing.
func TestCredentialReachesPublicHTTPHostOnlyAfterOptIn(t *testing.T) {
	const host, secret = "203.0.113.7", "made-up-credential"
	const address = "http://" + host
	const description = `{"openapi": "3.1.0", "servers": [{"url": "` + address + `"}],
		"paths": {"/a": {"get": {"operationId": "get_a"}}}}`
	runModel := func(model string) []string { return []string{"doctor", "--model", model, "--base-url", address} }
	for name, testCase := range map[string]struct{ env, args []string }{
		"deepseek":  {[]string{"DEEPSEEK_API_KEY=" + secret}, runModel("deepseek")},
		"anthropic": {[]string{"ANTHROPIC_API_KEY=" + secret}, runModel("anthropic")},
		"compat":    {[]string{"PATCHBAY_API_KEY=" + secret}, runModel("compat/m")},
		"github": {
			[]string{"GITHUB_API_URL=" + address, "GITHUB_TOKEN=" + secret},
			[]string{"call", "--with", "github", "list_issues", "owner=a", "repo=b"},
		},
		"slack": {
			[]string{"SLACK_API_URL=" + address, "SLACK_BOT_TOKEN=" + secret},
			[]string{"call", "--with", "slack", "slack_list_channels"},
		},
		"slack webhook": {
			[]string{"SLACK_WEBHOOK_URL=" + address + "/" + secret},
			[]string{"call", "--with", "slack", "slack_post_message", "text=a"},
		},
		"openapi": {[]string{"KEY=" + secret},
			[]string{"call", "--with", "openapi api.json --auth-env KEY", "get_a"}},
		"remote header": {[]string{"KEY=" + secret},
			[]string{"tools", "--with", address, "--header", "X-Team: ${KEY}"}},
		"remote query": {nil, []string{"tools", "--with", address + "?token=" + secret}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var received strings.Builder
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				dump, _ := httputil.DumpRequest(r, false)
				mu.Lock()
				defer mu.Unlock()
				received.Write(dump)
				w.WriteHeader(http.StatusForbidden)
			}))
			defer proxy.Close()
			getReceived := func() string {
				mu.Lock()
				defer mu.Unlock()
				return received.String()
			}
			user := testutil.NewUser(t)
			user.Env = append(append(user.Env, testCase.env...), "HTTP_PROXY="+proxy.URL)
			user.WriteFile("api.json", description)
			user.WriteFile(".env", "PATCHBAY_ALLOW_HTTP="+host) // untrusted, so it must have no effect

			assertFailure(t, user.Run(testCase.args...), "unencrypted", "PATCHBAY_ALLOW_HTTP="+host)
			testutil.AssertNotContains(t, getReceived(), secret)
			user.RunOK("trust", "--yes")
			user.Run(testCase.args...)
			testutil.AssertContains(t, getReceived(), secret)
		})
	}
}

package openapi

import (
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCredentialsAreSentAccordingToSecurityScheme(t *testing.T) {
	var lastRequest requestRecorder
	apiURL := startAPI(t, lastRequest.record)
	// callTool returns the request that the API received, followed by the tool result.
	callTool := func(tool, arguments string, flags ...string) string {
		session := startServer(t, append(flags, "shop.yaml", "--base-url", apiURL)...)
		result, _ := testutil.Call(t, session, tool, arguments)
		return lastRequest.take() + result
	}
	const userID = `{"id":1}`
	testutil.AssertContains(t, callTool("getUser", userID, "--auth-env", "KEY"), "X-Api-Key: "+apiKey)
	testutil.AssertContains(t, callTool("login", `{}`, "--auth-env", "KEY"), "Authorization: Basic bWFkZS11cC9rZXk=")
	testutil.AssertContains(t, callTool("login", `{}`, "--auth-env", "query=KEY"), "?api_key=made-up%2Fkey ")
	testutil.AssertNotContains(t, callTool("post_order_notes", `{"order":1}`, "--auth-env", "KEY"), "made-up")
	testutil.AssertContains(t, callTool("getUser", userID, "--header", "Authorization: Token ${KEY}"),
		"Authorization: Token "+apiKey)
	testutil.AssertContains(t, callTool("getUser", `{"id":1,"X-Trace":"a"}`, "--header", "x-trace=b"), "no argument")
	testutil.AssertContains(t, callTool("getUser", userID, "--auth-env", "UNSET"), "UNSET", "not set")
	testutil.CallOK(t, startServer(t, "swagger.json", "--base-url", apiURL, "--auth-env", "KEY"), "findPets", `{}`)
	testutil.AssertContains(t, lastRequest.take(), "Authorization: Bearer "+apiKey)
}

func TestCrossOriginRedirectOmitsCredentials(t *testing.T) {
	var lastRequest requestRecorder
	otherOrigin := startAPI(t, lastRequest.record)
	apiURL := startAPI(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/users/same-origin":
			http.Redirect(w, r, "/target", http.StatusFound)
		case "/target":
			lastRequest.record(w, r)
		case "/login":
			http.Redirect(w, r, otherOrigin+"/done?"+r.URL.RawQuery, http.StatusSeeOther)
		default:
			http.Redirect(w, r, otherOrigin, http.StatusTemporaryRedirect)
		}
	})
	session := startServer(t, "shop.yaml", "--base-url", apiURL,
		"--auth-env", "key=KEY", "--auth-env", "query=KEY", "--header", "X-Tenant: ${KEY}")
	testutil.CallOK(t, session, "getUser", `{"id":"same-origin"}`)
	testutil.AssertContains(t, lastRequest.take(), "X-Api-Key: "+apiKey)
	for tool, arguments := range map[string]string{"getUser": `{"id":"cross-origin"}`, "login": `{}`} {
		testutil.CallOK(t, session, tool, arguments)
		request := lastRequest.take()
		testutil.AssertContains(t, request, "GET /")
		testutil.AssertNotContains(t, request, "made-up")
	}
	testutil.CallFails(t, session, "users_replace", `{"id":1,"body":{}}`, "HTTP 307", otherOrigin)
}

// A requestRecorder stores the wire format of the last request.
type requestRecorder struct{ dump atomic.Value }

func (r *requestRecorder) record(_ http.ResponseWriter, request *http.Request) {
	dump, _ := httputil.DumpRequest(request, true)
	r.dump.Store(string(dump))
}

// take returns and clears the stored request.
func (r *requestRecorder) take() string {
	dump, _ := r.dump.Swap("").(string)
	return dump
}

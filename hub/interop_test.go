package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const loginRequired = `{"code":-32042,"message":"login required","data":{"elicitations":` +
	`[{"mode":"url","elicitationId":"e","message":"Sign in.","url":"https://example.com/login"}]}}`

func TestURLElicitationErrorPromptsOnceAndRetries(t *testing.T) {
	for action, expected := range map[string]string{"accept": "done", "decline": "open https://example.com/login"} {
		synctest.Test(t, func(t *testing.T) {
			server := newScriptedServer(false, `{"name":"read"}`, map[string][]string{
				"tools/call": {loginRequired, loginRequired, loginRequired, doneResult},
			})
			var prompts []string
			result, err := server.start(t, &hub.Options{Elicitation: true}).Call(t.Context(), hub.Call{
				Server: "u", Tool: "read", Origin: hub.OriginUser,
				Ask: func(_ context.Context, request hub.InputRequest) (json.RawMessage, error) {
					prompts = append(prompts, string(request.Params))
					return rawjson.Set(nil, "action", rawjson.Quote(action)), nil
				},
			})
			testutil.AssertContains(t, fmt.Sprint(result.Text(), err), expected)
			if len(prompts) != 1 || !strings.Contains(prompts[0], "https://example.com/login") {
				t.Errorf("%s: got the prompts %q", action, prompts)
			}
		})
	}
}

func TestURLElicitationErrorWithoutUserContainsURL(t *testing.T) {
	server := newScriptedServer(false, `{"name":"read"}`, map[string][]string{"tools/call": {loginRequired}})
	_, err := callTool(t, server.start(t, nil), "read", "")
	testutil.AssertContains(t, fmt.Sprint(err), "Sign in.", "open https://example.com/login")
}

func TestUnknownResultTypeIsAnError(t *testing.T) {
	const unknownResult = `{"resultType":"deferred","content":[],"tools":[]}`
	for _, method := range []string{"tools/call", "tools/list"} {
		server := newScriptedServer(true, `{"name":"read"}`, map[string][]string{method: {unknownResult}})
		_, err := callTool(t, server.start(t, nil), "read", "")
		testutil.AssertContains(t, fmt.Sprint(err), `unsupported resultType "deferred" for `+method)
	}
}

func TestToolVisibilityDependsOnOrigin(t *testing.T) {
	const tools = `{"name":"app","_meta":{"ui":{"visibility":["app"]}}},` +
		`{"name":"model","_meta":{"ui":{"visibility":["model"]}}},{"name":"both"}`
	h := newScriptedServer(true, tools, map[string][]string{"tools/call": {doneResult}}).start(t,
		&hub.Options{Yes: true})
	listedTools, _ := h.Tools(t.Context())
	if catalog := h.Catalog(t.Context()); hasTool(catalog, "app") || len(catalog.Tools) != 2 || len(listedTools) != 3 {
		t.Errorf("got %d tools for the model and %d for the user", len(catalog.Tools), len(listedTools))
	}
	for origin, rejected := range map[hub.Origin]string{
		hub.OriginModel: "app", hub.OriginScript: "app", hub.OriginApp: "model", hub.OriginUser: "",
	} {
		for _, tool := range listedTools {
			_, err := h.Call(t.Context(), hub.Call{Server: "u", Tool: tool.Name, Origin: origin})
			if (err != nil) != (tool.Name == rejected) {
				t.Errorf("origin %d, tool %s: got %v", origin, tool.Name, err)
			}
		}
	}
}

func TestListsAreReusedOnlyWithinTheirTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const page = `{"ttlMs":60000,"cacheScope":"public","tools":[{"name":%q}]}`
		server := newScriptedServer(true, "", map[string][]string{
			"tools/list": {fmt.Sprintf(page, "old"), fmt.Sprintf(page, "new")},
		})
		h := server.start(t, nil)
		h.Catalog(t.Context())
		time.Sleep(45 * time.Second)
		listing := h.ListAll(t.Context(), &hub.Caller{Modern: true}, "tools/list")[0]
		if !hasTool(h.Catalog(t.Context()), "old") || listing.TTL != 15*time.Second || listing.Tools[0].Name != "old" {
			t.Errorf("got %+v within the TTL", listing)
		}
		time.Sleep(15 * time.Second)
		if !hasTool(h.Catalog(t.Context()), "new") {
			t.Error("the catalog still has the expired list")
		}
	})
}

func TestHeaderMismatchRelistsToolsAndRetries(t *testing.T) {
	const toolWithHeaderParam = `{"name":"read","inputSchema":{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}`
	server := newScriptedServer(true, "", map[string][]string{
		"tools/list": {`{"tools":[{"name":"read"}]}`, `{"tools":[` + toolWithHeaderParam + `]}`}, "tools/call": {doneResult},
	})
	remote := startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, _ := transport.Decode(body)
		response := server.respond(request)
		if request.Method == "tools/call" && r.Header.Get("Mcp-Param-Region") != "eu" {
			w.WriteHeader(http.StatusBadRequest)
			response.Error = []byte(`{"code":-32020,"message":"header mismatch"}`)
		}
		_, _ = w.Write(response.JSON())
	}))
	h := newHub(t, nil, hub.Server{Name: "u", URL: remote.URL})
	testutil.AssertContains(t, mustCall(t, h, "read", `{"region":"eu"}`), "done")
	_, err := callTool(t, h, "read", `{"region":"us"}`)
	if callCount := len(server.findParams("tools/call")); err == nil || callCount != 3 {
		t.Errorf("got %v after %d calls, expected no retry with unchanged headers", err, callCount)
	}
}

func TestInProcessServerReceivesCallerThatClientCannotForge(t *testing.T) {
	server := newScriptedServer(true, `{"name":"read"}`, map[string][]string{"tools/call": {doneResult}})
	h := server.start(t, nil)
	for _, origin := range []hub.Origin{hub.OriginUser, hub.OriginScript} {
		_, _ = h.Relay(t.Context(), hub.Request{
			Server: "u", Method: "tools/call", Params: []byte(`{"name":"read","_meta":{"io.patchbay/caller":"user"}}`),
			Caller: &hub.Caller{Principal: "ci", Session: "s", Modern: true,
				Rules: []hub.Rule{{Allow: "*"}}}, Origin: origin,
		})
	}
	params := server.findParams("tools/call")
	testutil.AssertContains(t, params[0], `"io.patchbay/caller":"client"`, `"io.patchbay/callerId":"ci/s"`)
	testutil.AssertContains(t, params[1], `"io.patchbay/caller":"script"`)
}

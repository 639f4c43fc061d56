package hub_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

func TestServerTimeoutReplacesOptionsTimeout(t *testing.T) {
	for serverTimeout, expected := range map[time.Duration]time.Duration{
		0: time.Minute, time.Second: time.Second, time.Hour: time.Hour,
	} {
		synctest.Test(t, func(t *testing.T) {
			server := newFakeServer(handleBasicRequests)
			server.Timeout = serverTimeout
			startTime := time.Now()
			_, err := callTool(t, newHub(t, &hub.Options{Timeout: time.Minute}, server), "hang", "")
			if elapsed := time.Since(startTime); err == nil || elapsed != expected {
				t.Errorf("got %v after %v, expected a timeout after %v", err, elapsed, expected)
			}
		})
	}
}

func TestObserverSeesRejectedCallsAndLimiterOnlyAuthorizedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHub(t, &hub.Options{Rules: []hub.Rule{{Deny: "hang"}}}, newFakeServer(handleBasicRequests))
		var events []string
		h.Observe(func(ctx context.Context, info hub.CallInfo) (context.Context, func(json.RawMessage, error)) {
			if info.Origin != hub.OriginGateway || info.Principal != "ci" {
				t.Errorf("got %+v", info)
			}
			return ctx, func(result json.RawMessage, err error) {
				events = append(events, fmt.Sprintf("%s: %s %v", info.Name, string(result), err))
			}
		})
		quota := 1
		acquireQuota := func(context.Context, hub.CallInfo) (func(), error) {
			if quota == 0 {
				return nil, errors.New("over quota")
			}
			quota--
			return func() { events = append(events, "released") }, nil
		}
		for _, tool := range []string{"hang", "echo", "echo"} {
			_, _ = h.Relay(t.Context(), hub.Request{
				Server: "u", Method: "tools/call", Params: rawjson.Set(nil, "name", rawjson.Quote(tool)),
				Caller: &hub.Caller{Principal: "ci", Modern: true}, Limit: acquireQuota,
			})
		}
		expected := []string{"hang:  u.hang: denied by a rule", "released", `echo: {"content":[]} <nil>`,
			"echo:  over quota"}
		if !slices.Equal(events, expected) {
			t.Errorf("got %q, expected %q", events, expected)
		}
	})
}

func TestDeniedCallDoesNotStartServer(t *testing.T) {
	h := newHub(t, &hub.Options{Rules: []hub.Rule{{Deny: "u"}}}, newFakeServer(handleBasicRequests))
	if _, err := callTool(t, h, "echo", ""); !errors.Is(err, hub.ErrDenied) || h.Status()[0].State != hub.Stopped {
		t.Errorf("got %v and the status %+v", err, h.Status()[0])
	}
}

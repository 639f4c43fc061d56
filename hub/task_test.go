package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A scriptedServer replies to each method with the next of its responses, and then repeats the last one.
// A response that starts with {"code" is an error.
type scriptedServer struct {
	responses map[string][]string
	onRequest func(request transport.Frame, out *transport.LineWriter)

	mu       sync.Mutex
	requests []transport.Frame
}

func newScriptedServer(isModern bool, tools string, responses map[string][]string) *scriptedServer {
	if responses["tools/list"] == nil {
		responses["tools/list"] = []string{`{"tools":[` + tools + `]}`}
	}
	if isModern {
		responses["server/discover"] = []string{`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`}
	} else {
		responses["initialize"] = []string{
			`{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}}}`,
		}
	}
	return &scriptedServer{responses: responses}
}

func (s *scriptedServer) respond(request transport.Frame) transport.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	response := `{"code":-32601,"message":"method not found"}`
	if queue := s.responses[request.Method]; queue != nil {
		response, s.responses[request.Method] = queue[0], queue[min(1, len(queue)-1):]
	}
	if strings.HasPrefix(response, `{"code"`) {
		return transport.Frame{ID: request.ID, Error: []byte(response)}
	}
	return transport.Frame{ID: request.ID, Result: []byte(response)}
}

func (s *scriptedServer) start(t *testing.T, opts *hub.Options) *hub.Hub {
	return newHub(t, opts, newFakeServer(func(request transport.Frame, out *transport.LineWriter) string {
		if s.onRequest != nil {
			s.onRequest(request, out)
		}
		if response := s.respond(request); request.IsRequest() {
			_ = out.Write(context.Background(), &response)
		}
		return ""
	}))
}

// findParams returns the params of each request for method.
func (s *scriptedServer) findParams(method string) (params []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if request.Method == method {
			params = append(params, string(request.Params))
		}
	}
	return params
}

const (
	jobTool     = `{"name":"job","execution":{"taskSupport":"required"}}`
	doneResult  = `{"content":[{"type":"text","text":"done"}]}`
	workingTask = `{"taskId":"t","status":"working","pollIntervalMs":1000,"pollInterval":1000}`
	modernTask  = `{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1000}`
	legacyTask  = `{"task":` + workingTask + `}`
)

func TestCallAwaitsModernTaskWithProgressAndInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const needsInput = `{"taskId":"t","status":"input_required","pollIntervalMs":1000,` +
			`"inputRequests":{"name":{"method":"elicitation/create","params":{}}}}`
		server := newScriptedServer(true, jobTool, map[string][]string{
			"tools/call":   {modernTask},
			"tasks/update": {`{}`},
			"tasks/get": {
				`{"taskId":"t","status":"working","statusMessage":"step 1","pollIntervalMs":600000}`, needsInput, needsInput,
				`{"taskId":"t","status":"completed","result":` + doneResult + `}`,
			},
		})
		var messages []string
		startTime := time.Now()
		result, err := server.start(t, &hub.Options{Elicitation: true}).Call(t.Context(), hub.Call{
			Server: "u", Tool: "job", Origin: hub.OriginUser,
			Progress: func(progress hub.Progress) { messages = append(messages, progress.Message) },
			Ask: func(context.Context, hub.InputRequest) (json.RawMessage, error) {
				return []byte(`{"action":"accept"}`), nil
			},
		})
		elapsed, updates := time.Since(startTime), server.findParams("tasks/update")
		if err != nil || result.Text() != "done" || elapsed != 603*time.Second || len(updates) != 1 {
			t.Fatalf("got %s, %v after %v, with the updates %q", result, err, elapsed, updates)
		}
		testutil.AssertContains(t, updates[0], `"inputResponses":{"name":{"action":"accept"}}`, protocol.ExtensionTasks)
		testutil.AssertContains(t, fmt.Sprint(messages), "[step 1]")
	})
}

func TestCallStartsRequiredLegacyTaskAndRelaysItsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newScriptedServer(false, jobTool, map[string][]string{
			"tools/call": {legacyTask}, "tasks/get": {workingTask, `{"taskId":"t","status":"completed"}`},
			"tasks/result": {doneResult},
		})
		server.onRequest = func(request transport.Frame, out *transport.LineWriter) {
			if request.Method == "tasks/get" && server.findParams("tasks/get") == nil {
				token := rawjson.Get([]byte(server.findParams("tools/call")[0]), "_meta", "progressToken")
				params := rawjson.Set([]byte(`{"progress":7}`), "progressToken", token)
				_ = out.Write(t.Context(), &transport.Frame{Method: "notifications/progress", Params: params})
			}
		}
		var last hub.Progress
		result, err := server.start(t, nil).Call(t.Context(), hub.Call{
			Server: "u", Tool: "job", Origin: hub.OriginUser, Progress: func(progress hub.Progress) { last = progress },
		})
		if err != nil || result.Text() != "done" || last.Progress != 7 {
			t.Fatalf("got %s, %v and the progress %+v", result, err, last)
		}
		testutil.AssertContains(t, server.findParams("tools/call")[0], `"task":{}`)
		testutil.AssertNotContains(t, server.findParams("initialize")[0], protocol.ExtensionTasks)
	})
}

func TestUnfinishedTaskFailsCallOnceAndIsCancelledIfStillRunning(t *testing.T) {
	for name, test := range map[string]struct {
		state, expected       string
		timeout, cancelAfter  time.Duration
		expectedCancellations int
	}{
		"interrupt": {workingTask, "deadline exceeded", 0, time.Hour, 1},
		"timeout":   {workingTask, `task "t" did not change for 10s`, 10 * time.Second, time.Hour, 1},
		"TTL":       {`{"status":"working","ttl":5000,"ttlMs":5000}`, "within its TTL of 5s", 0, time.Hour, 1},
		"cancelled": {`{"status":"cancelled","statusMessage":"by an admin"}`, "by an admin", 0, time.Hour, 0},
		"failed":    {`{"status":"failed","error":{"code":1,"message":"disk full"}}`, "disk full", 0, time.Hour, 0},
	} {
		for isModern, created := range map[bool]string{true: modernTask, false: legacyTask} {
			synctest.Test(t, func(t *testing.T) {
				server := newScriptedServer(isModern, jobTool, map[string][]string{
					"tools/call": {created}, "tasks/get": {test.state}, "tasks/cancel": {`{}`},
					"tasks/result": {`{"code":1,"message":"disk full"}`},
				})
				ctx, cancel := context.WithTimeout(t.Context(), test.cancelAfter)
				defer cancel()
				h := server.start(t, &hub.Options{Timeout: test.timeout, Yes: true})
				_, err := h.Call(ctx, hub.Call{Server: "u", Tool: "job"})
				callCount, cancelCount := len(server.findParams("tools/call")), len(server.findParams("tasks/cancel"))
				if !strings.Contains(fmt.Sprint(err), test.expected) || callCount != 1 ||
					cancelCount != test.expectedCancellations {
					t.Errorf("%s, modern %t: got %v, %d calls and %d cancellations", name, isModern, err, callCount,
						cancelCount)
				}
			})
		}
	}
}

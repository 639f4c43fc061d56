package main

import (
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

type task struct {
	state           object // a DetailedTask
	outcome         object // the members that are added to state when the task finishes
	inputRequests   object
	subscriptionIDs [][]byte
}

func declaresTasks(params []byte) bool {
	return protocol.HasExtension(rawjson.Get(params, "_meta", protocol.MetaCapabilities), protocol.ExtensionTasks)
}

func newMissingTasksError() rpcError {
	required := protocol.WithExtension(nil, protocol.ExtensionTasks, []byte("{}"))
	data := rawjson.Set(nil, "requiredCapabilities", required)
	return protocol.ErrorObject(protocol.CodeMissingCapability, "missing required client capability", data)
}

// startTask returns the handle of a task that finishes after delay or, if it has inputRequests, after their responses.
// IDs are sequential, so those of two servers collide.
func (s *server) startTask(delay time.Duration, outcome, inputRequests object) object {
	id, now := fmt.Sprint("task-", len(s.tasks)+1), time.Now().UTC().Format(time.RFC3339)
	t := &task{outcome: outcome, inputRequests: inputRequests, state: object{
		"taskId": id, "status": "working", "statusMessage": "started", "createdAt": now, "lastUpdatedAt": now,
		"ttlMs": 3_600_000, "pollIntervalMs": 25,
	}}
	s.tasks[id] = t
	handle := maps.Clone(t.state)
	handle["resultType"] = "task"
	if inputRequests != nil {
		t.state["status"], t.state["inputRequests"] = "input_required", inputRequests
		return handle
	}
	time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.finishTask(t, t.outcome)
	})
	return handle
}

func (s *server) finishTask(t *task, outcome object) {
	if t.state["status"] != "working" && t.state["status"] != "input_required" {
		return
	}
	t.state["status"] = "completed"
	delete(t.state, "inputRequests")
	maps.Copy(t.state, outcome)
	for _, id := range t.subscriptionIDs {
		s.sendNotification("notifications/tasks", id, t.state)
	}
}

func (s *server) handleTaskRequest(method string, params []byte) (object, rpcError) {
	t := s.tasks[rawjson.String(rawjson.Get(params, "taskId"))]
	switch {
	case !declaresTasks(params):
		return nil, newMissingTasksError()
	case t == nil:
		return nil, newError(protocol.CodeInvalidParams, "unknown task")
	case method == "tasks/get":
		return t.state, nil
	case method == "tasks/cancel":
		fmt.Fprintln(os.Stderr, "cancelled", t.state["taskId"])
		s.finishTask(t, object{"status": "cancelled"})
	case t.inputRequests != nil:
		for _, response := range rawjson.Members(rawjson.Get(params, "inputResponses")) {
			delete(t.inputRequests, response.Key)
		}
		if len(t.inputRequests) == 0 {
			s.finishTask(t, t.outcome)
		}
	}
	return object{}, nil
}

func (s *server) subscribeTasks(request transport.Frame) {
	accepted := []string{}
	for _, id := range rawjson.Items(rawjson.Get(request.Params, "notifications", "taskIds")) {
		if t := s.tasks[rawjson.String(id)]; t != nil {
			t.subscriptionIDs = append(t.subscriptionIDs, request.ID)
			accepted = append(accepted, rawjson.String(id))
		}
	}
	acknowledgement := object{"notifications": object{"taskIds": accepted}}
	s.sendNotification("notifications/subscriptions/acknowledged", request.ID, acknowledgement)
}

func (s *server) sendNotification(method string, subscriptionID []byte, params object) {
	meta := rawjson.Set(nil, protocol.MetaSubscription, subscriptionID)
	s.sendFrame(transport.Frame{Method: method, Params: rawjson.Set(rawjson.Marshal(params), "_meta", meta)})
}

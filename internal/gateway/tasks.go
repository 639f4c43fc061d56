package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// registerTask records the caller as the owner of the task in result, if there is one.
// It returns result with the task ID that the caller must use. members is the parsed result.
func (g *Gateway) registerTask(r *request, server string, result []byte, members rawjson.Object) []byte {
	rawID := members.Get("taskId")
	if rawID == nil {
		rawID = rawjson.Get(members.Get("task"), "taskId")
	}
	if rawID == nil {
		return result
	}
	serverID := rawjson.String(rawID)
	record := taskRecord{
		id: g.chooseTaskID(r, server,
			serverID), server: server, principal: r.caller.Principal, session: r.caller.Session,
	}
	record.caller = g.shareTask(r, server, record.id)
	g.tasks.add(record)
	if record.id != serverID {
		return replaceTaskID(result, record.id)
	}
	return result
}

// validateTaskRequest applies the rules of the Tasks extension to a modern client's tasks/* request.
func (r *request) validateTaskRequest() error {
	switch {
	case !r.caller.Modern:
		return nil
	case r.Method != "tasks/get" && r.Method != "tasks/update" && r.Method != "tasks/cancel":
		return newMethodNotFoundError(r.Method)
	}
	return r.requireTasksExtension()
}

func (r *request) requireTasksExtension() error {
	if protocol.HasExtension(r.caller.Capabilities, protocol.ExtensionTasks) {
		return nil
	}
	required := protocol.WithExtension(nil, protocol.ExtensionTasks, []byte("{}"))
	return newMissingCapabilityError("the client did not declare the extension "+protocol.ExtensionTasks, required)
}

// handleTaskRequest routes a tasks/* request to the server that created the task, if the caller owns that task.
func (g *Gateway) handleTaskRequest(ctx context.Context, r *request) ([]byte, error) {
	if r.Method == "tasks/list" {
		return g.listTasks(ctx, r)
	}
	record, ok := g.findOwnTask(r)
	if servers := g.getServerNames(); !ok && len(servers) == 1 && !g.hasMultiplePrincipals() {
		record, ok = taskRecord{server: servers[0]}, true // there is only one principal and one server
	}
	if !ok {
		return nil, newInvalidParamsError("unknown task")
	}
	return g.relayTaskRequest(ctx, r, record.server)
}

// relayTaskRequest sends a tasks/* request to server, and translates an aliased task ID in both directions.
func (g *Gateway) relayTaskRequest(ctx context.Context, r *request, server string) ([]byte, error) {
	id := rawjson.String(r.params.Get("taskId"))
	serverID := g.getServerTaskID(id)
	if serverID == id {
		return g.relayRequest(ctx, r, &target{server: server, params: r.Params})
	}
	result, err := g.relayRequest(ctx, r, &target{server: server, params: replaceTaskID(r.Params, serverID)})
	return replaceTaskID(result, id), err
}

// subscribeTask sends the status notifications of the caller's task id to subscriber, and reports whether it could.
func (g *Gateway) subscribeTask(ctx context.Context, r *request, subscriber *session.Subscriber, id string) bool {
	key := "task " + id // no URI contains a space
	record, isOwn := g.tasks.find(id, func(record taskRecord) bool { return record.principal == r.caller.Principal })
	if _, count := subscriber.LookupSubscription(key); !isOwn || count >= maxSubscriptions {
		return false
	}
	unsubscribe, err := g.hub.SubscribeTask(ctx, new(r.caller), record.server, g.getServerTaskID(id),
		func(params json.RawMessage) {
			subscriber.Enqueue(transport.Frame{Method: "notifications/tasks", Params: replaceTaskID(params, id)})
		})
	if err == nil {
		subscriber.AddSubscription(key, unsubscribe)
	}
	return err == nil
}

// listTasks sends tasks/get for each task of the session, because tasks/list on a shared server would include the
// tasks of other clients.
func (g *Gateway) listTasks(ctx context.Context, r *request) ([]byte, error) {
	records := g.tasks.listBySession(r.caller.Session)
	slices.SortFunc(records, func(a, b taskRecord) int { return strings.Compare(a.id, b.id) })
	var tasks [][]byte
	for _, record := range records {
		params := rawjson.Set(nil, "taskId", rawjson.Quote(g.getServerTaskID(record.id)))
		task, err := g.hub.Relay(ctx,
			hub.Request{Server: record.server, Method: "tasks/get", Params: params, Caller: &r.caller})
		if err == nil { // an error means that the task has expired
			tasks = append(tasks, replaceTaskID(task, record.id))
		}
	}
	return rawjson.Set(nil, "tasks", rawjson.Array(tasks)), nil
}

// routeTaskNotification sends a legacy server's task notification to the session that created the task.
func (g *Gateway) routeTaskNotification(event hub.Event) {
	serverID := rawjson.String(rawjson.Get(event.Params, "taskId"))
	for _, id := range []string{formatAlias(event.Server, serverID), serverID} {
		record, ok := g.tasks.find(id, func(record taskRecord) bool {
			return record.server == event.Server && (event.Principal == "" || event.Principal == record.principal)
		})
		if !ok {
			continue
		}
		if s := g.sessions.Get(record.session); s != nil {
			params := g.opts.Redactor.JSON(replaceTaskID(event.Params, id))
			s.Subscriber.Enqueue(transport.Frame{Method: event.Method, Params: params})
		}
		return
	}
}

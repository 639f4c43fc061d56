package gateway

// A task lives in the upstream connection of the replica that created it, so its requests are forwarded there.

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// fieldTaskPrefix, followed by a task's ID, is a field of a session's record. Its value is the task's replica.
const fieldTaskPrefix = "task:"

func formatTaskKey(principal, id string) string {
	return "task:" + string(rawjson.Quote(principal)) + id
}

// shareTask makes the task id known to the other replicas, and returns the caller on whose behalf this replica
// serves their requests. If the store is unavailable, only this replica knows the task.
func (g *Gateway) shareTask(r *request, server, id string) *hub.Caller {
	if g.opts.Store == nil {
		return nil
	}
	ctx, fields := context.Background(), map[string]string{"replica": g.replicaID, "server": server}
	_ = g.opts.Store.SaveRecord(ctx, formatTaskKey(r.caller.Principal, id), fields, session.IdleTTL)
	if r.session != nil {
		_ = g.saveSession(ctx, r, map[string]string{fieldTaskPrefix + id: g.replicaID})
	}
	caller := r.caller
	// The copies let the request's body be freed.
	caller.Capabilities, caller.Info = bytes.Clone(caller.Capabilities), bytes.Clone(caller.Info)
	return &caller
}

func (g *Gateway) findOwnTask(r *request) (taskRecord, bool) {
	id := rawjson.String(r.params.Get("taskId"))
	return g.tasks.find(id, func(record taskRecord) bool { return record.principal == r.caller.Principal })
}

// routeTaskRequest serves a tasks/* request on the replica that created the task.
func (g *Gateway) routeTaskRequest(ctx context.Context, r *request) ([]byte, error) {
	switch {
	case g.opts.Store == nil:
		return g.handleTaskRequest(ctx, r)
	case r.Method == "tasks/list":
		return g.listSharedTasks(ctx, r)
	}
	id := rawjson.String(r.params.Get("taskId"))
	record, err := g.opts.Store.LoadRecord(ctx, formatTaskKey(r.caller.Principal, id), session.IdleTTL)
	if _, isLocal := g.findOwnTask(r); err != nil && !isLocal {
		return nil, err
	}
	if record["replica"] == "" || record["replica"] == g.replicaID {
		return g.handleTaskRequest(ctx, r)
	}
	result, err := g.forwardToReplica(ctx, r, record["replica"])
	// A remote server's task outlives the replica. The local connection may use the same ID for another task.
	_, isAmbiguous := g.tasks.find(id, func(local taskRecord) bool { return local.server == record["server"] })
	if errors.Is(err, errReplicaStopped) && !isAmbiguous {
		return g.relayTaskRequest(ctx, r, record["server"])
	}
	return result, err
}

func (g *Gateway) serveForwardedTaskRequest(ctx context.Context, r *request) ([]byte, error) {
	record, ok := g.findOwnTask(r)
	if !ok {
		return nil, newInvalidParamsError("unknown task")
	}
	isModern := r.caller.Modern
	r.caller = *record.caller
	r.caller.Modern = isModern
	r.session = g.sessions.Get(record.session)
	if r.session == nil && !isModern {
		r.caller.Capabilities = nil // without the session, no response to a request for input could arrive
	}
	return g.handleTaskRequest(ctx, r)
}

// listSharedTasks sends tasks/get for each task that the session of r has created on any replica.
func (g *Gateway) listSharedTasks(ctx context.Context, r *request) ([]byte, error) {
	record, err := g.opts.Store.LoadRecord(ctx, formatSessionKey(r.session.ID), session.IdleTTL)
	if err != nil {
		return nil, err
	}
	var tasks [][]byte
	for _, field := range slices.Sorted(maps.Keys(record)) {
		id, isTask := strings.CutPrefix(field, fieldTaskPrefix)
		if !isTask {
			continue
		}
		params := rawjson.Object{}.Set("taskId", rawjson.Quote(id))
		get := &request{
			Frame:  transport.Frame{ID: r.ID, Method: "tasks/get", Params: params.JSON()},
			params: params, caller: r.caller, session: r.session, out: r.out,
		}
		task, err := g.routeTaskRequest(ctx, get)
		get.slot.Release()
		if err == nil { // an error means that the task has expired
			tasks = append(tasks, task)
		}
	}
	return rawjson.Set(nil, "tasks", rawjson.Array(tasks)), nil
}

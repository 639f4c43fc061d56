package gateway

import (
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// translateTaskSupport adapts execution.taskSupport in a tool definition. The hub awaits a task for a client
// that does not request one, so no tool requires a task, and a client of the other era cannot request one.
func translateTaskSupport(definition []byte, isServerModern, isClientModern bool) []byte {
	execution := rawjson.Get(definition, "execution")
	switch {
	case execution == nil, isServerModern && isClientModern:
		return definition
	case isServerModern != isClientModern:
		return rawjson.Set(definition, "execution", nil)
	case rawjson.String(rawjson.Get(execution, "taskSupport")) == "required":
		return rawjson.Set(definition, "execution", rawjson.Set(execution, "taskSupport", []byte(`"optional"`)))
	}
	return definition
}

// chooseTaskID returns the ID under which the caller knows the task id of server.
// That is an alias if the caller already has a task with the same ID on another server.
func (g *Gateway) chooseTaskID(r *request, server, id string) string {
	_, isTaken := g.tasks.find(id, func(record taskRecord) bool {
		return record.principal == r.caller.Principal && record.server != server
	})
	if _, _, resemblesAlias := g.parseAlias(id); isTaken || resemblesAlias {
		return formatAlias(server, id)
	}
	return id
}

// getServerTaskID is the inverse of chooseTaskID.
func (g *Gateway) getServerTaskID(id string) string {
	if _, serverID, ok := g.parseAlias(id); ok {
		return serverID
	}
	return id
}

// replaceTaskID sets the task ID in a result or in the params of a request or a notification to id.
func replaceTaskID(object []byte, id string) []byte {
	members := rawjson.Members(object)
	if members == nil {
		return object
	}
	for i, member := range members {
		switch member.Key {
		case "taskId":
			members[i].Value = rawjson.Quote(id)
		case "task", "_meta", protocol.MetaRelatedTask:
			members[i].Value = replaceTaskID(member.Value, id)
		}
	}
	return members.JSON()
}

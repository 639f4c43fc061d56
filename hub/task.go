package hub

import (
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// prepareTaskParams adds the legacy "task" member if the tool requires it and the caller sent none,
// and removes it if the caller and the server are in different eras.
func (c *call) prepareTaskParams(conn *connection) {
	if !c.isToolCall() {
		return
	}
	hasTaskParam := c.params.Get("task") != nil
	switch {
	case hasTaskParam && c.returnsToClient() && conn.isModern == c.Caller.Modern && !c.awaitsTask:
	case !conn.isModern && c.tool.requiresTask && conn.hasCapability("tasks", "requests", "tools", "call"):
		c.setParam("task", []byte("{}"))
		c.awaitsTask = true
	case hasTaskParam && conn.isModern != c.Caller.Modern:
		c.setParam("task", nil)
	}
}

// findLegacyTask returns the task in result if the hub requested one, and otherwise nil.
func (c *call) findLegacyTask(result []byte) []byte {
	if !c.awaitsTask {
		return nil
	}
	return rawjson.Get(result, "task")
}

// canAwaitRequiredTask reports whether err demands the Tasks extension, and the hub may use it for the caller.
func (c *call) canAwaitRequiredTask(conn *connection, err *RPCError) bool {
	return c.isToolCall() && conn.isModern && !c.awaitsTask &&
		protocol.HasExtension(rawjson.Get(err.Data, "requiredCapabilities"), protocol.ExtensionTasks) &&
		(c.AwaitTasks || !c.callerHandlesResultTypes())
}

// declareTasks adds the Tasks extension to the capabilities in the call's later requests.
func (c *call) declareTasks() {
	caller := *c.Caller
	caller.Capabilities = protocol.WithExtension(caller.Capabilities, protocol.ExtensionTasks, []byte("{}"))
	c.Caller, c.awaitsTask = &caller, true
	// Without the version key, buildParams writes the client's description again.
	c.params, c.paramsModified = protocol.WithoutMeta(c.params, protocol.MetaVersion), true
}

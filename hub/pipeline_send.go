package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxRounds is the maximum number of requests that one call makes before it has a result.
const maxRounds = 32

// sendCall is the last stage of the pipeline. It sends the request and returns the result in the caller's revision.
func sendCall(ctx context.Context, c *call) (result []byte, err error) {
	err = c.withConnection(ctx, func(conn *connection) error {
		c.prepareTaskParams(conn)
		result, err = conn.addDenialNotes(c.runRounds(ctx, conn))
		if err == nil {
			result = c.translateResult(conn, result)
		}
		return err
	})
	return result, err
}

// runRounds sends the request, and repeats it while the server responds that it needs something else first.
func (c *call) runRounds(ctx context.Context, conn *connection) ([]byte, error) {
	for round := range maxRounds {
		result, err := c.roundTrip(ctx, conn)
		if err != nil {
			if err := c.prepareRetry(ctx, conn, err); err != nil {
				return nil, err
			}
			continue
		}
		if !conn.isModern {
			if task := c.findLegacyTask(result); task != nil {
				return c.awaitTask(ctx, conn, task)
			}
			return result, nil
		}
		if c.callerHandlesResultTypes() {
			return result, nil
		}
		resultType := rawjson.Get(result, "resultType")
		switch {
		case isCompleteResultType(resultType):
			return result, nil
		case rawjson.String(resultType) == "task" && c.isToolCall():
			return c.awaitTask(ctx, conn, result)
		case rawjson.String(resultType) != "input_required":
			return nil, conn.newResultTypeError(c.Method, resultType)
		}
		if err := c.addInputResponses(ctx, conn, result, round); err != nil {
			return nil, err
		}
	}
	return nil, conn.wrapError(fmt.Errorf("still requires input after %d rounds", maxRounds))
}

// callerHandlesResultTypes reports whether the caller itself answers "input_required" results and polls tasks.
// After a prompt the hub does that, since each retry by the client would prompt again.
func (c *call) callerHandlesResultTypes() bool {
	return c.returnsToClient() && c.Caller.Modern && !c.wasPrompted && !c.awaitsTask
}

// returnsToClient reports whether a gateway's client receives the result, as opposed to the host or a script.
func (c *call) returnsToClient() bool { return c.Origin == OriginGateway && !c.Caller.isLocal }

func isCompleteResultType(resultType []byte) bool {
	return resultType == nil || rawjson.String(resultType) == "complete"
}

func (c *connection) newResultTypeError(method string, resultType []byte) error {
	return c.wrapError(fmt.Errorf("returned the unsupported resultType %.100s for %s", resultType, method))
}

// addInputResponses prepares the retry that follows the "input_required" result of round.
func (c *call) addInputResponses(ctx context.Context, conn *connection, result []byte, round int) error {
	responses, err := c.resolveInputRequests(ctx, conn, rawjson.Members(rawjson.Get(result, "inputRequests")))
	if err != nil {
		return err
	}
	c.setParam("requestState", rawjson.Get(result, "requestState"))
	c.setParam("inputResponses", responses)
	// A result without input requests asks the client to poll.
	if responses == nil && !sleep(ctx, time.Duration(round)*100*time.Millisecond) {
		return context.Cause(ctx)
	}
	return nil
}

// prepareRetry returns nil if err says that the request did not run and its cause has now been resolved.
// Otherwise it returns the error for the caller.
func (c *call) prepareRetry(ctx context.Context, conn *connection, err error) error {
	rpcErr, ok := errors.AsType[*RPCError](err)
	switch {
	case !ok:
	case rpcErr.Code == protocol.CodeURLElicitationRequired:
		return c.resolveURLElicitations(ctx, conn, rpcErr)
	case rpcErr.Code == protocol.CodeHeaderMismatch && c.refreshMirrors(ctx, conn):
		return nil
	case rpcErr.Code == protocol.CodeMissingCapability && c.canAwaitRequiredTask(conn, rpcErr):
		c.declareTasks()
		return nil
	}
	return err
}

// refreshMirrors lists the tools again, and reports whether that changed the request's Mcp-Param headers.
func (c *call) refreshMirrors(ctx context.Context, conn *connection) bool {
	if c.tool == nil || !conn.isModernHTTP() {
		return false
	}
	l, err := conn.fetchList(ctx, c.Caller, "tools/list")
	if err != nil || l.toolsByName[c.toolName] == nil {
		return false
	}
	previous := protocol.ModernHeader(c.Method, c.params, c.tool.mirrors)
	c.tool = l.toolsByName[c.toolName]
	return !maps.EqualFunc(previous, protocol.ModernHeader(c.Method, c.params, c.tool.mirrors), slices.Equal)
}

// setParam sets a member of the outgoing params. A nil value removes it.
func (c *call) setParam(key string, value []byte) {
	c.params, c.paramsModified = c.params.Set(key, value), true
}

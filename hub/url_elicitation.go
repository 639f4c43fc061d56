package hub

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// urlElicitationRetries is the number of retries after the user has agreed to open a URL. The first is immediate,
// and the delay then doubles from one second, so the user has about two minutes.
const urlElicitationRetries = 8

// urlElicitationState tracks the URL elicitations that a legacy server required for one call.
type urlElicitationState struct {
	accepted   map[string]bool // by message and host, since a server may generate a new URL for each attempt
	keys       []listenerKey   // of their completion notifications
	retryCount int
}

// resolveURLElicitations handles error -32042, which lists URLs that the user must open before the request can run.
// It returns nil if the request should be retried.
func (c *call) resolveURLElicitations(ctx context.Context, conn *connection, rpcErr *RPCError) error {
	elicitations := rawjson.Items(rawjson.Get(rpcErr.Data, "elicitations"))
	if c.returnsToClient() && !c.Caller.Modern {
		return rpcErr // the error is defined in the client's own era
	}
	if c.Ask == nil || len(elicitations) == 0 || !protocol.SupportsElicitation(c.Caller.Capabilities, "url") {
		return &RPCError{
			Code:    protocol.CodeMissingCapability,
			Message: describeURLElicitations(rpcErr, elicitations),
			Data:    []byte(`{"requiredCapabilities":{"elicitation":{"url":{}}}}`),
		}
	}
	if c.urlElicitations == nil {
		c.urlElicitations = &urlElicitationState{accepted: map[string]bool{}}
	}
	state := c.urlElicitations
	incompleteErr := &RPCError{Code: protocol.CodeInternal, Message: describeURLElicitations(rpcErr, elicitations)}
	for _, params := range elicitations {
		key := rawjson.String(rawjson.Get(params, "message"))
		if parsed, err := url.Parse(rawjson.String(rawjson.Get(params, "url"))); err == nil {
			key += "\n" + parsed.Host
		}
		if state.accepted[key] {
			continue
		}
		params = rawjson.Set(params, "mode", []byte(`"url"`))
		response, err := c.resolveInputRequest(ctx, conn, "elicitation/create", params)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil || rawjson.String(rawjson.Get(response, "action")) != "accept" {
			return incompleteErr
		}
		state.accepted[key], state.retryCount = true, 0
		state.keys = append(state.keys, newListenerKey("elicitationId", rawjson.Get(params, "elicitationId")))
	}
	if state.retryCount == urlElicitationRetries {
		return incompleteErr
	}
	state.retryCount++
	return state.awaitCompletion(ctx, conn)
}

// awaitCompletion waits for the next retry. A completion notification, which is optional, ends the wait early.
func (s *urlElicitationState) awaitCompletion(ctx context.Context, conn *connection) error {
	if s.retryCount == 1 {
		return nil
	}
	completions, stop := conn.listeners.add(s.keys...)
	defer stop()
	select {
	case <-completions:
	case <-time.After(time.Second << (s.retryCount - 2)):
	case <-conn.transport.Context().Done():
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func describeURLElicitations(rpcErr *RPCError, elicitations [][]byte) string {
	var out strings.Builder
	out.WriteString(rpcErr.Message)
	for _, params := range elicitations {
		fmt.Fprintf(&out, "\n  %s\n  open %s and then repeat the call",
			rawjson.String(rawjson.Get(params, "message")), rawjson.String(rawjson.Get(params, "url")))
	}
	return out.String()
}

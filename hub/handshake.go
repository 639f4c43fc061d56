package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub/internal/metacache"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

var errNotModern = errors.New("does not speak protocol " + protocol.Modern)

// A handshakeResult is a server's response to server/discover or initialize.
type handshakeResult struct {
	version      string
	isModern     bool
	capabilities []byte
	serverInfo   []byte
	instructions string
}

func parseHandshakeResult(result []byte, revision string) handshakeResult {
	members := rawjson.Members(result)
	return handshakeResult{
		version:      revision,
		isModern:     revision == protocol.Modern,
		capabilities: members.Get("capabilities"),
		serverInfo:   members.Get("serverInfo"),
		instructions: rawjson.String(members.Get("instructions")),
	}
}

// discover performs the modern handshake.
func (c *connection) discover(ctx context.Context) (handshakeResult, error) {
	const method = "server/discover"
	u := c.upstream
	if c.attempt.isSecondary && !u.isKnownModern() {
		// The primary's startup time is known, so a much longer wait means that the server ignores the request.
		var cancel context.CancelFunc
		timeout := probeTimeout + 2*u.getStatus(c.attempt.principal).Startup
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errNotModern)
		defer cancel()
	}
	params := rawjson.Set(nil, "_meta", u.hub.localCaller.addModernMeta(nil).JSON())
	header := protocol.ModernHeader(method, nil, nil)
	response, err := c.sendControlRequest(ctx, method, params, header)
	rpcErr, ok := errors.AsType[*RPCError](err)
	if ok && rpcErr.Code == protocol.CodeUnsupportedVersion && containsModern(rawjson.Get(rpcErr.Data, "supported")) {
		response, err = c.sendControlRequest(ctx, method, params, header)
	}
	switch {
	case isEraRejection(err):
		return handshakeResult{}, fmt.Errorf("%w: %w", errNotModern, err)
	case err != nil:
		return handshakeResult{}, err
	case !containsModern(rawjson.Get(response, "supportedVersions")):
		return handshakeResult{}, errNotModern
	}
	u.setEra(metacache.EraModern)
	result := parseHandshakeResult(response, protocol.Modern)
	result.serverInfo = rawjson.Get(response, "_meta", protocol.MetaServer)
	return result, nil
}

// containsModern reports whether the JSON array revisions contains protocol.Modern.
func containsModern(revisions []byte) bool {
	return containsString(rawjson.Items(revisions), protocol.Modern)
}

// initialize performs the legacy handshake.
func (c *connection) initialize(ctx context.Context) (handshakeResult, error) {
	caller, pinned := &c.upstream.hub.localCaller, c.upstream.pinnedRevision()
	params := rawjson.Object{}.
		Set("protocolVersion", rawjson.Quote(cmp.Or(pinned, protocol.Legacy))).
		Set("capabilities", caller.buildLegacyCapabilities()).
		Set("clientInfo", caller.Info)
	response, err := c.sendControlRequest(ctx, "initialize", params.JSON(), nil)
	if err != nil {
		return handshakeResult{}, err
	}
	revision := rawjson.String(rawjson.Get(response, "protocolVersion"))
	if protocol.IsLegacy(c.upstream.Protocol) && revision != pinned {
		return handshakeResult{}, fmt.Errorf("negotiated protocol %q, but %s is pinned", revision, pinned)
	}
	if !protocol.IsLegacy(revision) && revision != "2024-10-07" { // the first SDKs' name for 2024-11-05
		return handshakeResult{}, fmt.Errorf("negotiated unsupported protocol %q; the supported revisions are %s",
			revision, strings.Join(protocol.Versions(), ", "))
	}
	return parseHandshakeResult(response, revision), nil
}

// completeHandshake moves the connection to stateReady, and opens the stream for the server's notifications.
func (c *connection) completeHandshake(ctx context.Context, result handshakeResult) error {
	c.handshakeResult = result
	c.state.transitionTo(stateReady)
	c.resetIdleTimer()
	if result.isModern {
		c.watchListChanges(ctx)
		return nil
	}
	c.transport.SetProtocolVersion(result.version)
	if err := c.transport.Send(ctx, transport.Frame{Method: "notifications/initialized"}); err != nil {
		return err
	}
	c.transport.Listen(c.drain)
	return nil
}

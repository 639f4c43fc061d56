package hub

import (
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// buildParams returns the request's params in the era of conn. requestID becomes the progress token.
// An in-process server also receives the caller's identity, which overwrites any that a client sent.
func (c *call) buildParams(conn *connection, requestID []byte) []byte {
	var metaBuffer, paramsBuffer [8]rawjson.Member // avoid allocations
	meta := rawjson.Object(metaBuffer[:0])
	if rawMeta := c.params.Get("_meta"); rawMeta != nil {
		meta, _ = rawjson.Parse(rawMeta, meta)
	}
	c.progressToken = meta.Get(protocol.MetaProgress)
	matchesEra := conn.isModern == c.Caller.Modern && conn.isModern == (meta.Get(protocol.MetaVersion) != nil)
	identifiesCaller := c.isToolCall() && conn.upstream.Open != nil
	c.requestID = requestID
	if c.progressToken == nil && !c.paramsModified && !c.Caller.isLocal && matchesEra && !identifiesCaller {
		return c.Params
	}
	if c.progressToken != nil || c.Caller.isLocal && protocol.AllowsInputRequests(c.Method) {
		meta = meta.Set(protocol.MetaProgress, requestID) // the tokens of different clients may collide
	}
	if conn.isModern {
		meta = c.Caller.addModernMeta(meta)
	} else {
		meta = meta.
			Set(protocol.MetaVersion, nil).
			Set(protocol.MetaClient, nil).
			Set(protocol.MetaCapabilities, nil).
			Set(protocol.MetaLogLevel, nil)
	}
	if identifiesCaller {
		meta = meta.
			Set("io.patchbay/caller", rawjson.Quote(c.Origin.getCallerKind())).
			Set("io.patchbay/callerId", rawjson.Quote(c.Caller.Principal+"/"+c.Caller.Session))
	}
	params := append(rawjson.Object(paramsBuffer[:0]), c.params...)
	if len(meta) == 0 {
		return params.Set("_meta", nil).JSON()
	}
	return params.Set("_meta", meta.JSON()).JSON()
}

func (c *call) needsTranslation(conn *connection) bool {
	return !c.Caller.isLocal && conn.isModern != c.Caller.Modern
}

// translateResult returns result in the revision of a gateway's client.
func (c *call) translateResult(conn *connection, result []byte) []byte {
	revision := c.Caller.revision()
	isSchemaWrapped := c.tool != nil && c.tool.hasNonObjectOutput
	needsDowngrade := !c.Caller.Modern && (conn.version > revision || isSchemaWrapped)
	if !c.returnsToClient() || !needsDowngrade && !c.needsTranslation(conn) {
		return result
	}
	members, err := rawjson.Parse(result, nil)
	if err != nil {
		return result
	}
	if c.Caller.Modern {
		return protocol.ModernResult(c.Method, members).JSON()
	}
	if conn.isModern {
		members = protocol.LegacyResult(c.Method, members)
	}
	switch c.Method {
	case "tools/call":
		members = protocol.DowngradeToolResult(members, revision, isSchemaWrapped)
	case "prompts/get":
		members = protocol.DowngradePromptResult(members, revision)
	}
	return members.JSON()
}

// translateError converts the code of a "resource not found" error to the caller's era.
func (c *call) translateError(conn *connection, err *RPCError) error {
	switch {
	case !c.needsTranslation(conn):
	case c.Caller.Modern && err.Code == protocol.CodeResourceNotFound:
		return err.withCode(protocol.CodeInvalidParams)
	case !c.Caller.Modern && err.Code == protocol.CodeInvalidParams && c.Method == "resources/read":
		return err.withCode(protocol.CodeResourceNotFound)
	}
	return err
}

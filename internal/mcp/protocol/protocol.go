// Package protocol defines the revisions, metadata keys, error codes and HTTP headers of MCP.
package protocol

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The newest revision of each era. Modern requests are stateless, and legacy requests belong to a session.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Versions returns the supported revisions, newest first.
func Versions() []string { return []string{Modern, Legacy, "2025-06-18", "2025-03-26", "2024-11-05"} }

// IsLegacy reports whether version is a known revision with sessions.
func IsLegacy(version string) bool { return slices.Contains(Versions()[1:], version) }

// The _meta keys that the protocol defines.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
	MetaProgress     = "progressToken"
)

// MetaNote is true in the _meta of a text block that describes a result and is not part of its data.
const MetaNote = "io.patchbay/note"

// The error codes of JSON-RPC and MCP.
const (
	CodeParse                  = -32700
	CodeInvalidRequest         = -32600
	CodeMethodNotFound         = -32601
	CodeInvalidParams          = -32602
	CodeInternal               = -32603
	CodeResourceNotFound       = -32002 // legacy only
	CodeURLElicitationRequired = -32042 // 2025-11-25 only
	CodeHeaderMismatch         = -32020
	CodeMissingCapability      = -32021
	CodeUnsupportedVersion     = -32022
)

// ErrorObject returns the "error" member of a response. data may be nil.
func ErrorObject(code int, message string, data []byte) []byte {
	return rawjson.Object{}.
		Set("code", rawjson.Marshal(code)).
		Set("message", rawjson.Quote(message)).
		Set("data", data).JSON()
}

// AllowsInputRequests reports whether a server may request input while it handles method.
func AllowsInputRequests(method string) bool {
	return method == "tools/call" || method == "prompts/get" || method == "resources/read"
}

// Capability returns the client capability that the server request method requires, or "".
func Capability(method string) string {
	switch method {
	case "elicitation/create":
		return "elicitation"
	case "sampling/createMessage":
		return "sampling"
	case "roots/list":
		return "roots"
	}
	return ""
}

// Severity returns the rank of a log level, starting at 0 for "debug", or -1 for an unknown level.
func Severity(level string) int {
	levels := []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
	return slices.Index(levels, level)
}

// WithoutMeta removes key from the _meta of object, and removes _meta if it becomes empty.
func WithoutMeta(object rawjson.Object, key string) rawjson.Object {
	meta := rawjson.Members(object.Get("_meta"))
	if meta.Get(key) == nil {
		return object
	}
	meta = meta.Set(key, nil)
	if len(meta) == 0 {
		return object.Set("_meta", nil)
	}
	return object.Set("_meta", meta.JSON())
}

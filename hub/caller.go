package hub

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/patchbay-mcp/patchbay/hub/internal/scheduler"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/version"
)

// A Caller is an MCP client on whose behalf a gateway makes requests. Its calls have OriginGateway.
type Caller struct {
	// Principal is the name of the client's credential.
	Principal string
	// Session identifies the client. It is empty for a stateless client.
	Session string
	// Modern is set if the client uses revision 2026-07-28.
	Modern bool
	// Revision is the revision that a legacy client negotiated. The default is 2025-11-25.
	Revision           string
	Capabilities, Info json.RawMessage
	// LogLevel is the minimum severity of the log messages that the client receives.
	LogLevel string
	// Rules apply in addition to the hub's rules.
	Rules []Rule
	// Confined limits the client to what the allow and ask rules in Rules name.
	Confined bool
	// Claims is the JSON object from which ${user:CLAIM} in Server.Headers is expanded.
	Claims json.RawMessage
	// Header contains the client's HTTP headers, from which Server.ForwardHeaders are taken.
	Header http.Header
	// IsSignedIn is set if the principal is a user of an identity provider, of which there can be any number.
	IsSignedIn bool
	// RateCounter, if set, replaces the hub's own counts for the rules that have a Limit.
	RateCounter RateCounter

	isLocal bool // the caller is the program that owns the hub
}

func newLocalCaller(opts *Options) Caller {
	capabilities := rawjson.Object{}
	if opts.Elicitation {
		capabilities = capabilities.Set("elicitation", []byte(`{"form":{},"url":{}}`))
	}
	if opts.Sampling {
		capabilities = capabilities.Set("sampling", []byte(`{}`))
	}
	if opts.Roots != nil {
		capabilities = capabilities.Set("roots", []byte(`{}`))
	}
	extensions := rawjson.Object{}.Set(protocol.ExtensionTasks, []byte(`{}`))
	if opts.Apps {
		extensions = extensions.Set(protocol.ExtensionApps, []byte(`{"mimeTypes":["text/html;profile=mcp-app"]}`))
	}
	capabilities = capabilities.Set("extensions", extensions.JSON())
	info := rawjson.Object{}.Set("name", []byte(`"patchbay"`)).Set("version", rawjson.Quote(version.String()))
	return Caller{
		Modern: true, Capabilities: capabilities.JSON(), Info: info.JSON(), LogLevel: opts.LogLevel, isLocal: true,
	}
}

// buildLegacyCapabilities returns c.Capabilities without the Tasks extension, which only the modern era defines.
func (c *Caller) buildLegacyCapabilities() []byte {
	extensions := rawjson.Members(rawjson.Get(c.Capabilities, "extensions")).Set(protocol.ExtensionTasks, nil)
	if len(extensions) == 0 {
		return rawjson.Set(c.Capabilities, "extensions", nil)
	}
	return rawjson.Set(c.Capabilities, "extensions", extensions.JSON())
}

func (c *Caller) revision() string {
	if c.Modern {
		return protocol.Modern
	}
	return cmp.Or(c.Revision, protocol.Legacy)
}

func (c *Caller) toSchedulerClient() scheduler.Client {
	return scheduler.Client{Principal: c.Principal, Session: c.Session, IsLocal: c.isLocal}
}

// addModernMeta adds the client's description, which every modern request carries, unless meta already has it.
func (c *Caller) addModernMeta(meta rawjson.Object) rawjson.Object {
	if meta.Get(protocol.MetaVersion) != nil && c.Modern {
		return meta
	}
	meta = meta.
		Set(protocol.MetaVersion, []byte(`"`+protocol.Modern+`"`)).
		Set(protocol.MetaClient, c.Info).
		Set(protocol.MetaCapabilities, orEmptyObject(c.Capabilities))
	if c.LogLevel != "" {
		meta = meta.Set(protocol.MetaLogLevel, rawjson.Quote(c.LogLevel))
	}
	return meta
}

func orEmptyObject(object []byte) []byte {
	if len(object) == 0 {
		return []byte("{}")
	}
	return object
}

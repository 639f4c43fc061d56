package hub

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An Approval describes a call that needs the user's approval. For a server's
// sampling request, Tool is "sampling/createMessage" and Arguments is the request's params.
type Approval struct {
	Server, Tool string
	Arguments    json.RawMessage
	// ReadOnly and Destructive are the tool's annotations, with the specification's defaults.
	ReadOnly, Destructive bool
	// ByRule is set if an ask rule requires the approval, in which case an allow rule has no effect.
	ByRule bool
	// Unreviewed is set if the tool is new, or its hints differ from the recorded ones.
	Unreviewed bool
	// PrivateSources is Labels.PrivateSources if that is the only reason that approval is required.
	PrivateSources []string
	// LocalPath is the absolute path that the argument "path" refers to on this machine, or "".
	// Unless IsPathResolved is set, the server may see another file system, as it does in a container.
	LocalPath      string
	IsPathResolved bool
}

// Labels describe the data that a conversation has read. Once it has read private data,
// an open-world call needs approval even if its annotations would let it run without.
type Labels struct {
	// PrivateSources names the servers from which the conversation has read private data.
	PrivateSources []string
	// ClearedServers names the servers that may receive that data without another approval.
	ClearedServers []string
}

// IsPrivateSource reports whether server has Server.Private set.
func (h *Hub) IsPrivateSource(server string) bool {
	u, err := h.findUpstream(server)
	return err == nil && u.Private
}

// FindApproval returns the approval that call would need now, without sending it or reporting it to observers.
// It returns nil if the call would run, or be rejected, without a prompt.
func (h *Hub) FindApproval(ctx context.Context, call Call) *Approval {
	var found *Approval
	call.Callbacks = Callbacks{Approve: func(_ context.Context, approval Approval) (bool, error) {
		found = &approval
		return false, nil
	}}
	if req, err := call.buildRequest(); err == nil {
		_, _ = h.runPipeline(ctx, req, chainInterceptors(discardCall, validateCall, redactCall, authorizeCall))
	}
	return found
}

func discardCall(context.Context, *call) ([]byte, error) { return nil, nil }

// newApproval describes the prompt that decision requires for request.
func (c *call) newApproval(request *policy.Request, decision policy.Decision) Approval {
	approval := Approval{
		Server: c.Server, Tool: request.Tool, Arguments: orEmptyObject(request.Arguments),
		ByRule: decision.ByRule, Unreviewed: decision.Unreviewed, PrivateSources: decision.PrivateSources,
	}
	if c.tool == nil || request.Tool != c.toolName { // a sampling request
		return approval
	}
	approval.ReadOnly, approval.Destructive = c.tool.ReadOnly, c.tool.Destructive
	path := rawjson.String(rawjson.Get(request.Arguments, "path"))
	var candidates []string
	if c.upstream.ResolvePath != nil {
		candidates, approval.IsPathResolved = c.upstream.ResolvePath(c.toolName, "path", path).Resolved, true
	} else if c.upstream.URL == "" {
		candidates = []string{appdir.ExpandHome(path)}
	}
	if index := slices.IndexFunc(candidates, filepath.IsAbs); index >= 0 {
		approval.LocalPath = filepath.Clean(candidates[index])
	}
	return approval
}

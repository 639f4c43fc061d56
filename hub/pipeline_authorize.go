package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// annotationTTL is the maximum age of a tool definition on which an authorization decision depends.
const annotationTTL = 10 * time.Second

// authorizeCall applies policy.Decide to a tool call, and prompts for approval if the decision requires it.
func authorizeCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	if !c.isToolCall() {
		if err := c.authorizeItemRequest(ctx); err != nil {
			return nil, fmt.Errorf("%s %s: %w", c.Server, c.Method, err)
		}
		return next(ctx, c)
	}
	request := c.newPolicyRequest(c.toolName, c.params.Get("arguments"))
	decision := policy.Decide(&request)
	if decision.Action == policy.ActionReject {
		return nil, c.wrapRejection(ErrDenied)
	}
	needsDefinition := decision.Action == policy.ActionFetchDefinition
	if err := c.loadDefinition(ctx, needsDefinition || c.upstream.Lock); err != nil {
		return nil, err
	}
	if err := c.validateVisibility(); err != nil {
		return nil, err
	}
	if err := c.validateHeaders(); err != nil {
		return nil, err
	}
	if needsDefinition || c.tool.recorded != nil {
		request.Definition, request.Recorded = new(c.tool.getPolicyDefinition()), c.tool.recorded
		if c.upstream.HandleCall != nil {
			request.Definition = &policy.Definition{ReadOnly: true}
		}
		decision = policy.Decide(&request)
	}
	c.wasPrompted = decision.Action == policy.ActionPrompt
	if err := c.enforceDecision(ctx, &request, decision); err != nil {
		return nil, c.wrapRejection(err)
	}
	return next(ctx, c)
}

// authorizeItemRequest applies the rules that name the whole server to a request other than a tool call.
func (c *call) authorizeItemRequest(ctx context.Context) error {
	if strings.HasPrefix(c.Method, "tasks/") {
		return nil // the call that created the task was authorized
	}
	switch effect := c.hub.newScopeRequest(c.Caller, c.Server).EvaluateServer(); {
	case effect == policy.Deny:
		return ErrDenied
	case effect != policy.Ask || c.Caller.isLocal: // only the user reads resources and prompts locally
		return nil
	case c.Method == "completion/complete":
		return ErrUnapproved // a prompt for every keystroke would be unusable
	}
	c.wasPrompted = true
	arguments := rawjson.Set(c.Params, "_meta", nil)
	return c.requestApproval(ctx, Approval{Server: c.Server, Tool: c.Method, Arguments: arguments, ByRule: true})
}

// authorizeSampling returns an error unless the server may use the model for the request with method and params.
func (c *call) authorizeSampling(ctx context.Context, method string, params []byte) error {
	request := c.newPolicyRequest(method, params)
	return c.enforceDecision(ctx, &request, policy.DecideSampling(&request))
}

func (c *call) newPolicyRequest(tool string, arguments []byte) policy.Request {
	return policy.Request{
		Origin: policy.Origin(c.Origin),
		Principal: policy.Principal{Name: c.Caller.Principal, Rules: toPolicyRules(c.Caller.Rules),
			Confined: c.Caller.Confined},
		ResolvePath: c.upstream.newPathResolver(tool),
		Server:      c.Server,
		Tool:        tool,
		Arguments:   arguments,
		Rules:       c.hub.config.Load().rules,
		Labels:      policy.Labels(c.Labels),
		Wrapped:     c.Wrapped,
		TrustHints:  c.upstream.TrustHints,
		OwnAccount:  c.upstream.OwnAccount,
		AssumeYes:   c.hub.opts.Yes,
		DryRun:      c.hub.opts.DryRun,
	}
}

// loadDefinition sets c.tool to the running server's definition.
// If mustBeFresh is set, the definition is at most annotationTTL old.
func (c *call) loadDefinition(ctx context.Context, mustBeFresh bool) error {
	return c.withConnection(ctx, func(conn *connection) error {
		c.upstream = conn.upstream // Hub.Update may have replaced it
		var maxAge time.Duration
		if mustBeFresh && conn.upstream.Open == nil {
			maxAge = annotationTTL
		}
		var err error
		c.tool, err = conn.findTool(ctx, c.Caller, c.toolName, maxAge)
		if err != nil && c.allowsUnlistedTool(err) {
			c.tool, err = &Tool{}, nil
		}
		return err
	})
}

// allowsUnlistedTool reports whether the call proceeds although the tool's lookup failed with err.
// For an unrestricted gateway client there is nothing to enforce, so the server decides whether the tool exists.
func (c *call) allowsUnlistedTool(err error) bool {
	return (isRPCError(err) || errors.Is(err, ErrUnknownTool)) &&
		!c.Caller.isLocal && !c.Wrapped && !c.upstream.hasRestrictions(c.Caller)
}

// enforceDecision returns nil if the request may run, after prompting for approval if decision requires it.
func (c *call) enforceDecision(ctx context.Context, request *policy.Request, decision policy.Decision) error {
	switch decision.Action {
	case policy.ActionRun:
		return nil
	case policy.ActionSkip:
		return ErrDryRun
	case policy.ActionPrompt:
		return c.requestApproval(ctx, c.newApproval(request, decision))
	default:
		return ErrDenied
	}
}

func (c *call) requestApproval(ctx context.Context, approval Approval) error {
	if c.Approve == nil {
		return ErrUnapproved
	}
	isApproved, err := c.Approve(ctx, approval)
	if err == nil && !isApproved {
		return ErrDeclined
	}
	return err
}

func (c *call) wrapRejection(reason error) error {
	return fmt.Errorf("%s: %w", toolname.JoinDotted(c.Server, c.toolName), reason)
}

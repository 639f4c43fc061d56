package policy

import "slices"

// An Origin identifies who initiated a call.
type Origin int

// The origins of a call. The values match those of hub.Origin.
const (
	OriginModel Origin = iota
	OriginUser
	OriginScript
	OriginGateway
	OriginApp
)

// A Principal is the credential under which a call is made.
type Principal struct {
	Name string
	// Rules apply in addition to Request.Rules.
	Rules []Rule
	// Confined limits the principal to what its own allow and ask rules name.
	Confined bool
}

// A Definition contains the annotations of a tool, as the running server reports them.
type Definition struct {
	ReadOnly    bool
	Destructive bool
	OpenWorld   bool
}

// A RecordedDefinition is the definition that the user last accepted for a tool.
type RecordedDefinition struct {
	Definition
	// IsAbsent is set if the record does not contain the tool.
	IsAbsent bool
}

// Labels describe the data that a conversation has read.
type Labels struct {
	// PrivateSources names the servers from which the conversation has read private data.
	PrivateSources []string
	// ClearedServers names the servers that may receive that data without another approval.
	ClearedServers []string
}

// A Request contains every input of an authorization decision.
type Request struct {
	Origin    Origin
	Principal Principal
	Server    string
	Tool      string
	Arguments []byte
	// ResolvePath, if set, lets conditions see the files that path arguments refer to.
	ResolvePath PathResolver
	// Definition is nil until the caller has fetched it from the server.
	Definition *Definition
	// Recorded is set, together with Definition, if the tool is new or has changed since it was recorded.
	Recorded *RecordedDefinition
	Rules    []Rule
	Labels   Labels

	// Wrapped is set if a gateway's client saw only a wrapper tool, so that it could not prompt for the real one.
	Wrapped bool
	// TrustHints treats a read-only tool as safe even if it is open-world.
	TrustHints bool
	// OwnAccount exempts the server from Labels, because it reaches only the user's own account.
	OwnAccount bool
	// AssumeYes approves every model or script call that no rule denies or asks about.
	AssumeYes bool
	// DryRun skips every call that is not read-only.
	DryRun bool
}

// An Action is what the caller of Decide must do next.
type Action int

// The actions. The zero value rejects the call.
const (
	ActionReject          Action = iota // a deny rule matches, or the principal is confined to other calls
	ActionSkip                          // the call is not read-only, and this is a dry run
	ActionFetchDefinition               // set Request.Definition, and call Decide again
	ActionPrompt                        // run the call only if the user approves it
	ActionRun
)

// A Decision is the result of Decide.
type Decision struct {
	Action Action
	// ByRule is set if an ask rule requires the prompt.
	ByRule bool
	// Unreviewed is set if the tool is new, or its hints differ from the recorded ones.
	Unreviewed bool
	// PrivateSources is set if Labels.PrivateSources is the only reason for the prompt.
	PrivateSources []string
}

// Decide authorizes a tool call. It is a pure function of request. It returns ActionFetchDefinition
// only if the result depends on the tool's definition, so a denied call never starts a server.
func Decide(request *Request) Decision {
	effect := request.evaluateRules()
	if effect == Deny || !request.isWithinScope() {
		return Decision{Action: ActionReject}
	}
	dependsOnHints := effect == NoMatch && request.requiresSafeTool()
	if request.Definition == nil && (dependsOnHints || request.DryRun) {
		return Decision{Action: ActionFetchDefinition}
	}
	switch {
	case request.DryRun && (!request.Definition.ReadOnly || request.Recorded != nil && !request.Recorded.ReadOnly):
		return Decision{Action: ActionSkip}
	case effect == Ask && request.Origin != OriginUser:
		return Decision{Action: ActionPrompt, ByRule: true}
	case effect == Allow && request.Origin != OriginUser && !request.AssumeYes && request.hasBecomeRiskier():
		return Decision{Action: ActionPrompt, Unreviewed: true}
	case !dependsOnHints:
		return Decision{Action: ActionRun}
	case !request.isSafeTool(*request.Definition):
		// An earlier consent for the tool or its server must not cover the changed tool.
		return Decision{Action: ActionPrompt, Unreviewed: request.hasChangedHints()}
	case request.Recorded != nil && !request.isSafeTool(request.Recorded.Definition):
		return Decision{Action: ActionPrompt, Unreviewed: true}
	case request.mayLeakPrivateData():
		return Decision{Action: ActionPrompt, PrivateSources: request.Labels.PrivateSources}
	}
	return Decision{Action: ActionRun}
}

// DecideSampling authorizes a server's request to use the model. request.Tool is the request's method,
// and request.Arguments its params. The server initiates the request, so request.Origin has no effect.
func DecideSampling(request *Request) Decision {
	effect := request.evaluateRules()
	switch {
	case effect == Deny:
		return Decision{Action: ActionReject}
	case effect == Ask, effect == NoMatch && !request.AssumeYes:
		return Decision{Action: ActionPrompt, ByRule: effect == Ask}
	}
	return Decision{Action: ActionRun}
}

// evaluateRules returns the effect with the highest precedence among all matching rules.
func (r *Request) evaluateRules() Effect {
	effect := NoMatch
	for _, rules := range [...][]Rule{r.Rules, r.Principal.Rules} {
		for _, rule := range rules {
			effect = max(effect, rule.Evaluate(r.Server, r.Tool, r.Arguments, r.ResolvePath))
		}
	}
	return effect
}

// requiresSafeTool reports whether a call that matches no rule needs approval unless its tool is safe.
func (r *Request) requiresSafeTool() bool {
	isAutomated := r.Origin != OriginUser && r.Origin != OriginGateway
	return r.Wrapped || isAutomated && !r.AssumeYes
}

func (r *Request) isSafeTool(definition Definition) bool {
	return definition.ReadOnly && (r.Wrapped || r.TrustHints || !definition.OpenWorld)
}

// hasBecomeRiskier reports whether the tool is now destructive, or no longer read-only, unlike in the record.
func (r *Request) hasBecomeRiskier() bool {
	return r.Recorded != nil &&
		(r.Definition.Destructive && !r.Recorded.Destructive || !r.Definition.ReadOnly && r.Recorded.ReadOnly)
}

func (r *Request) hasChangedHints() bool {
	return r.Recorded != nil && (r.Recorded.IsAbsent || r.Recorded.Definition != *r.Definition)
}

func (r *Request) mayLeakPrivateData() bool {
	isOpenWorld := r.Definition.OpenWorld || r.Recorded != nil && r.Recorded.OpenWorld
	return isOpenWorld && !r.OwnAccount && len(r.Labels.PrivateSources) > 0 &&
		!slices.Contains(r.Labels.ClearedServers, r.Server)
}

package hub

// An Origin identifies who initiated a call, which determines when the call needs approval.
// Deny rules and Options.DryRun apply to every origin.
type Origin int

const (
	// OriginModel is a model's tool call. It needs approval unless a rule allows it or the tool is safe.
	OriginModel Origin = iota
	// OriginUser is a call that the user entered. It needs no approval.
	OriginUser
	// OriginScript is a call from a script. It is authorized like a model's call.
	OriginScript
	// OriginGateway is a call from a gateway's client, which prompts its own user, so only explicit rules apply.
	// It is the origin of every Request that has a Caller, except for OriginScript.
	OriginGateway
	// OriginApp is a call from the view of an MCP App. It is authorized like a model's call.
	OriginApp
)

// getCallerKind returns the name by which an in-process server knows the origin.
func (o Origin) getCallerKind() string {
	switch o {
	case OriginUser:
		return "user"
	case OriginScript:
		return "script"
	case OriginGateway:
		return "client"
	default:
		return "model"
	}
}

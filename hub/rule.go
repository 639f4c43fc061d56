package hub

import (
	"encoding/json"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// A Rule allows, asks about, denies or limits calls. Exactly one of Allow, Ask, Deny and Limit is set, to a pattern
// such as "files.write_*". Deny takes precedence over Ask, and Ask over Allow.
type Rule struct {
	Allow string `json:"allow,omitempty"`
	Ask   string `json:"ask,omitempty"`
	Deny  string `json:"deny,omitempty"`
	// Limit admits PerMinute matching calls of each principal in any 60 seconds.
	Limit     string `json:"limit,omitempty"`
	PerMinute int    `json:"perMinute,omitempty"`
	// When maps an argument name, or a dotted path into an argument, to its required value
	// or to a list of accepted values. An ambiguous condition never allows a call.
	When map[string]json.RawMessage `json:"when,omitempty"`
}

// Validate returns an error unless the rule has exactly one pattern and only scalar conditions.
func (r Rule) Validate() error { return policy.Rule(r).Validate() }

// PathForms lists the ways to write one path (relative, absolute, and starting with ~/), with forward slashes.
type PathForms struct {
	// Resolved names the file that the server would access. Requested keeps the symlinks of the argument.
	Resolved, Requested []string
	// IsRecursive is set if the path is a directory, and the call reads or moves the files below it.
	IsRecursive bool
}

// newPathResolver returns the resolver for the arguments of tool, or nil.
func (s *Server) newPathResolver(tool string) policy.PathResolver {
	if s.ResolvePath == nil {
		return nil
	}
	return func(argument, value string) policy.PathForms {
		return policy.PathForms(s.ResolvePath(tool, argument, value))
	}
}

// Rules returns the active rules.
func (h *Hub) Rules() (rules []Rule) {
	for _, rule := range h.config.Load().rules {
		rules = append(rules, Rule(rule))
	}
	return rules
}

func toPolicyRules(rules []Rule) []policy.Rule {
	converted := make([]policy.Rule, len(rules))
	for i, rule := range rules {
		converted[i] = policy.Rule(rule)
	}
	return converted
}

// hasRule reports whether one of the hub's or caller's rules satisfies predicate.
func (h *Hub) hasRule(caller *Caller, predicate func(policy.Rule) bool) bool {
	return slices.ContainsFunc(h.config.Load().rules, predicate) ||
		slices.ContainsFunc(caller.Rules, func(rule Rule) bool { return predicate(policy.Rule(rule)) })
}

// newScopeRequest returns a request with the rules that apply to caller on server.
func (h *Hub) newScopeRequest(caller *Caller, server string) *policy.Request {
	return &policy.Request{
		Principal: policy.Principal{Name: caller.Principal, Rules: toPolicyRules(caller.Rules),
			Confined: caller.Confined},
		Server: server,
		Rules:  h.config.Load().rules,
	}
}

// hidesItems reports whether the rules deny caller the resources and prompts of server.
func (h *Hub) hidesItems(caller *Caller, server string) bool {
	return h.newScopeRequest(caller, server).EvaluateServer() == policy.Deny
}

// hidesTool reports whether caller's listings omit tool.
func (u *upstream) hidesTool(caller *Caller, tool string) bool {
	request := u.hub.newScopeRequest(caller, u.Name)
	request.Tool = tool
	return u.excludesTool(tool) || request.HidesTool()
}

// hasRestrictions reports whether a dry run, a lock, a tool filter, or an ask or deny rule may apply to caller.
func (u *upstream) hasRestrictions(caller *Caller) bool {
	return u.hub.opts.DryRun || u.Lock || caller.Confined || len(u.Include)+len(u.Exclude) > 0 ||
		u.hub.hasRule(caller, func(rule policy.Rule) bool { return rule.Allow == "" })
}

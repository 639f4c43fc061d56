package policy

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// namesWholeServer reports whether pattern matches every tool of server: SERVER, SERVER.* or *.
func namesWholeServer(pattern, server string) bool {
	isWildcard := func(s string) bool { return s != "" && strings.Trim(s, "*") == "" }
	if pattern == server || isWildcard(pattern) {
		return true
	}
	for serverPattern, toolPattern := range toolname.Splits(pattern) {
		if MatchGlob(serverPattern, server) && isWildcard(toolPattern) {
			return true
		}
	}
	return false
}

// mayNameServer reports whether pattern can match any tool of server.
func mayNameServer(pattern, server string) bool {
	for serverPattern := range toolname.Splits(pattern) {
		if MatchGlob(serverPattern, server) {
			return true
		}
	}
	return pattern == server || !toolname.IsQualified(pattern)
}

// getEffect returns the rule's effect and its pattern, regardless of its conditions.
func (r Rule) getEffect() (effect Effect, pattern string) {
	switch {
	case r.Deny != "":
		return Deny, r.Deny
	case r.Ask != "":
		return Ask, r.Ask
	case r.Allow != "":
		return Allow, r.Allow
	}
	return NoMatch, ""
}

// permits reports whether p is not confined, or has an allow or ask rule that satisfies predicate.
func (p Principal) permits(predicate func(rule Rule, pattern string) bool) bool {
	return !p.Confined || slices.ContainsFunc(p.Rules, func(rule Rule) bool {
		effect, pattern := rule.getEffect()
		return (effect == Allow || effect == Ask) && predicate(rule, pattern)
	})
}

// EvaluateServer returns the effect of the rules on the resources, prompts, completions and subscriptions of
// r.Server. Only a rule that names the whole server and has no conditions applies to those.
func (r *Request) EvaluateServer() Effect {
	coversServer := func(rule Rule, pattern string) bool {
		return len(rule.When) == 0 && namesWholeServer(pattern, r.Server)
	}
	if !r.Principal.permits(coversServer) {
		return Deny
	}
	result := NoMatch
	for _, rules := range [...][]Rule{r.Rules, r.Principal.Rules} {
		for _, rule := range rules {
			if effect, pattern := rule.getEffect(); coversServer(rule, pattern) {
				result = max(result, effect)
			}
		}
	}
	return result
}

// HidesTool reports whether r.Tool is rejected for all arguments, in which case listings omit it.
func (r *Request) HidesTool() bool {
	hides := func(rule Rule) bool { return rule.Hides(r.Server, r.Tool) }
	return slices.ContainsFunc(r.Rules, hides) || slices.ContainsFunc(r.Principal.Rules, hides) ||
		!r.Principal.permits(func(_ Rule, pattern string) bool { return MatchTool(pattern, r.Server, r.Tool) })
}

// HidesServer reports whether nothing on r.Server can be used, in which case its instructions are omitted too.
func (r *Request) HidesServer() bool {
	denies := func(rule Rule) bool { return len(rule.When) == 0 && namesWholeServer(rule.Deny, r.Server) }
	return slices.ContainsFunc(r.Rules, denies) || slices.ContainsFunc(r.Principal.Rules, denies) ||
		!r.Principal.permits(func(_ Rule, pattern string) bool { return mayNameServer(pattern, r.Server) })
}

// isWithinScope reports whether the principal's own rules permit the call that r describes.
func (r *Request) isWithinScope() bool {
	return r.Principal.permits(func(rule Rule, pattern string) bool {
		return MatchTool(pattern, r.Server, r.Tool) && rule.matchConditions(r.Arguments, r.ResolvePath) == matched
	})
}

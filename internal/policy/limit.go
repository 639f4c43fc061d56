package policy

import (
	"errors"
	"slices"
)

// IsLimit reports whether r is a rate limit, which neither allows nor denies a call by itself.
func (r Rule) IsLimit() bool { return r.Limit != "" }

func (r Rule) validateLimit() error {
	if r.IsLimit() != (r.PerMinute != 0) || r.PerMinute < 0 {
		return errors.New(`a "limit" rule, and no other, needs "perMinute", which is a positive integer`)
	}
	return nil
}

// MatchLimits returns the limit rules that apply to the call. If r.Tool is empty, the call is for a resource, a prompt
// or a completion, which only a rule on the whole server limits. An ambiguous condition matches.
func (r *Request) MatchLimits() []Rule {
	return slices.DeleteFunc(slices.Concat(r.Rules, r.Principal.Rules), func(rule Rule) bool {
		switch {
		case !rule.IsLimit():
			return true
		case r.Tool == "":
			return len(rule.When) > 0 || !namesWholeServer(rule.Limit, r.Server)
		}
		return !MatchTool(rule.Limit, r.Server, r.Tool) || rule.matchConditions(r.Arguments, r.ResolvePath) < ambiguous
	})
}

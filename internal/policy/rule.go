// Package policy decides whether a call may run, according to the user's rules. It performs no I/O.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Rule allows, asks about or denies the calls that match its pattern and all of its conditions.
type Rule struct {
	Allow string `json:"allow,omitempty"`
	Ask   string `json:"ask,omitempty"`
	Deny  string `json:"deny,omitempty"`
	// Limit admits PerMinute matching calls of each principal in any 60 seconds.
	Limit     string `json:"limit,omitempty"`
	PerMinute int    `json:"perMinute,omitempty"`
	// When maps an argument name, or a dotted path into an argument, to its required value.
	When map[string]json.RawMessage `json:"when,omitempty"`
}

// An Effect is the result of evaluating a rule for a call. If several rules match, the greatest applies.
type Effect int

// The effects, in ascending order of precedence.
const (
	NoMatch Effect = iota
	Allow
	Ask
	Deny
)

// Validate returns an error unless the rule has exactly one pattern and only scalar conditions.
func (r Rule) Validate() error {
	pattern := r.Allow + r.Ask + r.Deny + r.Limit
	if pattern == "" || !slices.Contains([]string{r.Allow, r.Ask, r.Deny, r.Limit}, pattern) {
		return errors.New(`a rule needs exactly one of "allow", "ask", "deny" and "limit", ` +
			`with a pattern such as "files.write_*"`)
	}
	if err := r.validateLimit(); err != nil {
		return err
	}
	for path, expected := range r.When {
		if !isValidCondition(expected) {
			return fmt.Errorf("the condition on %q must be a string, number, boolean or null, or a list of those", path)
		}
	}
	return nil
}

// Evaluate returns the rule's effect on a call. An ambiguous condition never allows a call:
// it matches in a deny or ask rule, and does not match in an allow rule. resolvePath may be nil.
func (r Rule) Evaluate(server, tool string, arguments []byte, resolvePath PathResolver) Effect {
	effect, pattern := r.getEffect()
	threshold := ambiguous
	if effect == Allow {
		threshold = matched
	}
	if MatchTool(pattern, server, tool) && r.matchConditions(arguments, resolvePath) >= threshold {
		return effect
	}
	return NoMatch
}

// Hides reports whether the rule denies tool for all arguments, in which case listings omit the tool.
func (r Rule) Hides(server, tool string) bool {
	return r.Deny != "" && len(r.When) == 0 && MatchTool(r.Deny, server, tool)
}

package hub

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A RateCounter counts calls for the rules that have a Limit.
type RateCounter interface {
	// Admit counts one call under every key of limits, which maps each key to its calls per minute. If a limit is
	// reached, it counts nothing, and returns that key and the time until a call is admitted.
	Admit(ctx context.Context, limits map[string]int) (exceeded string, wait time.Duration, err error)
}

// A RateLimitError reports that a call exceeded the limit of Rule. It wraps ErrDenied.
type RateLimitError struct {
	Rule       Rule
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("the rate limit of %d calls per minute for %s is reached; retry in %.0f seconds",
		e.Rule.PerMinute, e.Rule.Limit, math.Ceil(e.RetryAfter.Seconds()))
}

func (e *RateLimitError) Unwrap() error { return ErrDenied }

// enforceRateLimits counts the call against every limit rule that matches it. Each principal has its own counts.
func (c *call) enforceRateLimits(ctx context.Context) error {
	if strings.HasPrefix(c.Method, "tasks/") || !c.hub.hasRule(c.Caller, policy.Rule.IsLimit) {
		return nil // the call that created a task was counted
	}
	request := c.newPolicyRequest(c.toolName, c.params.Get("arguments"))
	limits, rules := map[string]int{}, map[string]policy.Rule{}
	for _, rule := range request.MatchLimits() {
		key := string(rawjson.Marshal([]any{c.Caller.Principal, rule}))
		limits[key], rules[key] = rule.PerMinute, rule
	}
	if len(limits) == 0 {
		return nil
	}
	counter := c.Caller.RateCounter
	if counter == nil {
		counter = &c.hub.rateCounter
	}
	switch exceeded, wait, err := counter.Admit(ctx, limits); {
	case err != nil:
		return fmt.Errorf("the call was not run, because its rate limit cannot be checked: %w", err)
	case exceeded != "":
		return &RateLimitError{Rule: Rule(rules[exceeded]), RetryAfter: wait}
	}
	return nil
}

package script

import (
	"context"
	"errors"

	"github.com/patchbay-mcp/patchbay/hub"
)

// An Answer is the user's decision on one call of a script.
type Answer int

// The answers.
const (
	Decline Answer = iota
	ApproveOnce
	ApproveForScript // every such call until the script ends
)

// ErrEnded is the error of a call that did not run, because its script ended while it awaited approval.
var ErrEnded = errors.New("not run, because the script had ended")

// An approvalScope is what ApproveForScript covers. An answer for ordinary calls does not cover an ask rule.
type approvalScope struct {
	server, tool string
	byRule       bool
}

// approvals serializes the prompts of one script, and pauses the script during each.
type approvals struct {
	scriptCtx  context.Context
	promptLock chan struct{} // guards the maps
	granted    map[approvalScope]bool
	// declinedThrough has the highest call number that had started when the user declined a scope.
	declinedThrough map[approvalScope]int
	getLastNumber   func() int
}

// Approve decides on approval, which the hub requires for c, and calls prompt unless an earlier answer applies.
// Declining a call also declines the concurrent calls of the same tool.
func (c *Call) Approve(
	ctx context.Context, approval hub.Approval, prompt func(context.Context) (Answer, error),
) (bool, error) {
	a := c.approvals
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.scriptCtx, cancel)()
	select {
	case a.promptLock <- struct{}{}:
		defer func() { <-a.promptLock }()
	case <-ctx.Done():
		return false, ErrEnded
	}
	scope := approvalScope{approval.Server, approval.Tool, approval.ByRule}
	switch {
	case a.scriptCtx.Err() != nil:
		return false, ErrEnded
	case a.granted[scope]:
		return true, nil
	case c.Number <= a.declinedThrough[scope]:
		return false, nil
	}
	answer, err := prompt(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return false, errors.Join(ErrEnded, err)
	case err != nil:
		return false, err
	case answer == Decline:
		a.declinedThrough[scope] = a.getLastNumber()
	}
	a.granted[scope] = answer == ApproveForScript
	return answer != Decline, nil
}

// waitWhilePrompting blocks while a prompt is open.
func (a *approvals) waitWhilePrompting(ctx context.Context) error {
	select {
	case a.promptLock <- struct{}{}:
		<-a.promptLock
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

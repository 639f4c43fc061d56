package patchbay

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A turn is the state of the calls in one reply of the model. The zero value has no calls.
type turn struct {
	calls          []turnCall
	privateSources []string // when the model wrote the calls

	// The prompt lock guards the fields below.
	wasListed   bool                  // listTurnApprovals has run
	answers     map[string]turnAnswer // by call ID
	alternative *Alternative
}

type turnCall struct {
	agent.Event
	writeDone     <-chan struct{} // closed when the call has ended, or is known to be read-only
	markWriteDone func()
}

// A turnAnswer is the answer to Callbacks.ApproveTurn for one call. It is valid while the prompt's reason is the same.
type turnAnswer struct {
	reason  Permission
	consent Consent
}

// BeginTurn implements agent.TurnHooks.
func (t *task) BeginTurn(calls []agent.Event) {
	next := turn{privateSources: t.PrivateSources(), answers: map[string]turnAnswer{}}
	for _, call := range calls {
		if call.Server != "" {
			done := make(chan struct{})
			next.calls = append(next.calls, turnCall{call, done, sync.OnceFunc(func() { close(done) })})
		}
	}
	t.promptLock <- struct{}{} // a server's sampling request can outlive its call
	defer t.releasePromptLock()
	t.turn = next
}

// EndTurn implements agent.TurnHooks.
func (t *task) EndTurn() []llm.Message {
	t.promptLock <- struct{}{}
	defer t.releasePromptLock()
	if t.turn.alternative == nil || strings.TrimSpace(string(*t.turn.alternative)) == "" {
		return nil
	}
	return []llm.Message{{Role: llm.RoleUser, Text: string(*t.turn.alternative)}}
}

func (t *turn) findCall(id string) (index int) {
	return slices.IndexFunc(t.calls, func(call turnCall) bool { return call.ID == id })
}

func (t *turn) markWriteDone(id string) {
	if index := t.findCall(id); index >= 0 {
		t.calls[index].markWriteDone()
	}
}

// awaitEarlierWrites waits until the writes that precede the call id have ended, on all servers, or ctx is done.
// Otherwise a commit through one server could overtake the edit that another server is to make.
func (t *turn) awaitEarlierWrites(ctx context.Context, id string) {
	for _, call := range t.calls[:max(t.findCall(id), 0)] {
		select {
		case <-call.writeDone:
		case <-ctx.Done():
		}
	}
}

// findAnswer returns the answer that the user has already given for approval in this turn.
func (t *turn) findAnswer(approval Approval) (consent Consent, ok bool) {
	if t.alternative != nil {
		return No, true
	}
	answer, ok := t.answers[approval.ID]
	return answer.consent, ok && answer.reason == approval.getToolPermission()
}

// listTurnApprovals returns the turn's calls that need a prompt, in order, if they are current and at least one more.
// It returns them once for each turn, and otherwise nil.
func (t *task) listTurnApprovals(ctx context.Context, current Approval) []Approval {
	calls := t.turn.calls
	if t.callbacks.ApproveTurn == nil || t.turn.wasListed || len(calls) < 2 || current.Sampling || current.InScript {
		return nil
	}
	t.turn.wasListed = true
	requests := make([]*hub.Approval, len(calls))
	var group sync.WaitGroup
	for i, call := range calls {
		group.Go(func() {
			requests[i] = t.host.hub.FindApproval(ctx, hub.Call{
				Server: call.Server, Tool: call.Tool, Arguments: call.Arguments, Labels: t.getLabels(false),
			})
		})
	}
	group.Wait()
	var approvals []Approval
	for i, request := range requests {
		if request == nil {
			continue
		}
		approval := newApproval(calls[i].Event, *request)
		if !t.isPermitted(approval) {
			approval.Change = t.host.previewChange(*request)
			approval.Change.noteEarlierCalls(calls[:i])
			approvals = append(approvals, approval)
		}
	}
	if len(approvals) < 2 || !slices.ContainsFunc(approvals, func(a Approval) bool { return a.ID == current.ID }) {
		return nil
	}
	return approvals
}

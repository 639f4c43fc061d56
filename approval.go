package patchbay

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// An Approval asks whether a call may run.
type Approval struct {
	ID           string // of the call's events
	Server, Tool string
	Arguments    json.RawMessage
	// Change previews a call that writes a file. It is nil for other calls.
	Change *FileChange
	// Destructive reports that the tool may delete or overwrite data, so an earlier ForServer does not cover it.
	Destructive bool
	// Sampling reports that the server requests the model during that call. Arguments is then its request.
	Sampling bool
	// ByRule reports that an ask rule requires the prompt, so an allow rule would not prevent it.
	ByRule bool
	// Unreviewed reports that the tool is new, or that its hints differ from the recorded ones.
	Unreviewed bool
	// PrivateSources names the servers whose private data the conversation has read, if the prompt is required
	// because the call could disclose that data. Every consent then lasts for the server and the conversation.
	PrivateSources []string
	// InScript reports that a script makes the call, so the answer may be ForScript.
	InScript bool
}

// Consent is the user's answer to an Approval.
type Consent int

// The answers.
const (
	No Consent = iota
	Once
	ForConversation // for every call of the tool, until the conversation is closed
	ForScript       // for every call of the tool, until the script that makes this call ends
	ForServer       // for this call, and for the server's non-destructive tools until the conversation is closed
	ForFileChanges  // for the server's write_file, edit_file and append_file, until the conversation is closed
	Individually    // an answer to Callbacks.ApproveTurn only: prompt for each call through Callbacks.Approve
)

func (c Consent) isApproval() bool { return c >= Once && c <= ForFileChanges }

// An Alternative is an error that an approval callback returns for "no, do this instead". It declines every call of
// the turn that still needs approval, and the model receives its text as the user's next message.
type Alternative string

func (a Alternative) Error() string { return "the user requested an alternative: " + string(a) }

// errApprovalUnanswered marks a call that was cancelled while it awaited approval, and therefore did not run.
var errApprovalUnanswered = errors.New("the request for approval was not answered")

// newApproval converts request, which the hub made for the call that has event's ID.
func newApproval(event agent.Event, request hub.Approval) Approval {
	return Approval{
		ID: event.ID, Server: request.Server, Tool: request.Tool, Arguments: request.Arguments,
		Destructive: request.Destructive, ByRule: request.ByRule, Unreviewed: request.Unreviewed,
		PrivateSources: request.PrivateSources, InScript: event.Parent != "",
		Sampling: request.Tool == samplingMethod && event.Tool != samplingMethod,
	}
}

// requestConsent returns the user's answer to request, and prompts unless an earlier answer covers it.
func (t *task) requestConsent(ctx context.Context, event agent.Event, request hub.Approval) (Consent, error) {
	approval, start := newApproval(event, request), time.Now()
	event.Type, event.Tool, event.Outcome = agent.EventApproval, request.Tool, agent.OutcomeUnapproved
	if t.callbacks.Approve == nil {
		t.emit(event)
		if reason := approval.formatReason(); reason != "" {
			t.emit(agent.Event{Type: agent.EventWarning, Text: reason})
		}
		return No, hub.ErrUnapproved
	}
	if !request.ReadOnly && !approval.Sampling {
		t.turn.awaitEarlierWrites(ctx, approval.ID)
	}
	if err := t.acquirePromptLock(ctx); err != nil {
		return No, approval.wrapUnanswered(err)
	}
	defer t.releasePromptLock()
	consent, isAnswered := t.turn.findAnswer(approval)
	if !isAnswered {
		if t.isPermitted(approval) {
			return ForConversation, nil
		}
		var err error
		consent, err = t.promptForConsent(ctx, approval, request)
		if err != nil {
			return No, approval.wrapUnanswered(err)
		}
	}
	event.Outcome, event.DurationMS = agent.OutcomeOK, timing.MillisecondsSince(start)
	if !consent.isApproval() {
		event.Outcome, consent = agent.OutcomeDeclined, No
	}
	t.emit(event)
	return consent, nil
}

// promptForConsent prompts for the turn's calls together if it can, and otherwise for approval alone.
// The caller holds the prompt lock.
func (t *task) promptForConsent(ctx context.Context, approval Approval, request hub.Approval) (Consent, error) {
	var consent Consent
	var err error
	approvals := t.listTurnApprovals(ctx, approval)
	if approvals != nil {
		consent, err = t.callbacks.ApproveTurn(ctx, approvals)
	}
	if approvals == nil || err == nil && consent == Individually {
		approval.Change = t.host.previewChange(request)
		approvals = []Approval{approval}
		consent, err = t.callbacks.Approve(ctx, approval)
	}
	if alternative, ok := errors.AsType[Alternative](err); ok {
		t.turn.alternative = &alternative
		return No, nil
	}
	if err != nil {
		return No, err
	}
	for _, answeredApproval := range approvals {
		t.grantPermission(answeredApproval, consent)
		if len(approvals) > 1 {
			t.turn.answers[answeredApproval.ID] = turnAnswer{answeredApproval.getToolPermission(), consent}
		}
	}
	return consent, nil
}

// formatReason explains a requirement for approval that the tool's hints and the rules do not, or returns "".
func (a Approval) formatReason() string {
	name := toolname.JoinDotted(a.Server, a.Tool)
	switch {
	case len(a.PrivateSources) > 0:
		return name + " needs approval, because the conversation has read private data from " +
			strings.Join(a.PrivateSources, ", ")
	case a.Unreviewed:
		return name + " is new or its hints have changed; `patchbay review " + a.Server + "` shows the difference"
	}
	return ""
}

// wrapUnanswered marks err as having prevented the call from running.
func (a Approval) wrapUnanswered(err error) error {
	if a.Sampling {
		return err // its call is already running
	}
	return errors.Join(errApprovalUnanswered, err)
}

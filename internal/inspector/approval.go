package inspector

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/inspector/timeline"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A choice is an answer to an approval, as the page and the timeline name it.
type choice struct {
	name    string
	consent patchbay.Consent
}

// An approvalCall is one of the calls that an approval request displays.
type approvalCall struct {
	Server         string               `json:"server"`
	Tool           string               `json:"tool"`
	Arguments      json.RawMessage      `json:"arguments,omitempty"`
	Change         *patchbay.FileChange `json:"change,omitempty"`
	Sampling       bool                 `json:"sampling,omitempty"`
	Unreviewed     bool                 `json:"unreviewed,omitempty"`
	PrivateSources []string             `json:"privateSources,omitempty"`
}

// An approver asks the user to approve the calls of one conversation or one MCP App.
type approver struct {
	op       *operation
	recorder *timeline.Recorder
	isApp    bool
}

func (a approver) approve(ctx context.Context, approval patchbay.Approval) (patchbay.Consent, error) {
	return a.approveAll(ctx, []patchbay.Approval{approval})
}

// approveAll sends one request for approvals, and returns the answer that applies to all of them.
func (a approver) approveAll(ctx context.Context, approvals []patchbay.Approval) (patchbay.Consent, error) {
	choices := a.listChoices(approvals)
	request := inputRequest{Kind: "approval", Server: approvals[0].Server}
	for _, offered := range choices {
		request.Choices = append(request.Choices, offered.name)
	}
	outcome := timeline.OutcomeCancelled
	for _, approval := range approvals {
		request.Calls = append(request.Calls, approvalCall{
			Server: approval.Server, Tool: approval.Tool, Arguments: approval.Arguments, Change: approval.Change,
			Sampling: approval.Sampling, Unreviewed: approval.Unreviewed, PrivateSources: approval.PrivateSources,
		})
		recordAnswer := a.recorder.BeginApproval(approval.ID, approval.Server, approval.Tool, approval.Arguments)
		defer func() { recordAnswer(outcome) }()
	}
	answer, err := a.op.requestInput(ctx, request)
	if err != nil {
		return patchbay.No, err
	}

	index := slices.Index(request.Choices, rawjson.String(rawjson.Get(answer, "consent")))
	if index < 0 || choices[index].consent == patchbay.No {
		outcome = string(agent.OutcomeDeclined)
		if text := strings.TrimSpace(rawjson.String(rawjson.Get(answer, "alternative"))); text != "" && !a.isApp {
			return patchbay.No, patchbay.Alternative(text)
		}
		return patchbay.No, nil
	}
	outcome = choices[index].name
	if outcome == "always" {
		a.saveRule(approvals[0])
	}
	return choices[index].consent, nil
}

// listChoices returns the answers that have an effect for approvals.
func (a approver) listChoices(approvals []patchbay.Approval) []choice {
	first, isSingle := approvals[0], len(approvals) == 1
	// Any consent to disclose private data lasts for the server and the conversation.
	isPrivate := isSingle && len(first.PrivateSources) > 0
	// An answer runs every displayed call, so one that excludes destructive tools must not be offered for them.
	canAllowServer := !slices.ContainsFunc(approvals, func(other patchbay.Approval) bool {
		return other.Server != first.Server || !other.AcceptsForServer() || other.Destructive
	})
	canSaveRule := isSingle && !first.ByRule && !first.Sampling && !first.Unreviewed
	var choices []choice
	for _, candidate := range []struct {
		choice
		isOffered bool
	}{
		{choice{"once", patchbay.Once}, !isPrivate},
		{choice{"script", patchbay.ForScript}, first.InScript && !isPrivate},
		{choice{"app", patchbay.ForConversation}, a.isApp},
		{choice{"conversation", patchbay.ForConversation}, !a.isApp},
		{choice{"files", patchbay.ForFileChanges}, !a.isApp && isSingle && first.AcceptsForFileChanges()},
		{choice{"server", patchbay.ForServer}, !a.isApp && canAllowServer},
		{choice{"always", patchbay.ForConversation}, canSaveRule},
		{choice{"individually", patchbay.Individually}, !isSingle},
		{choice{"no", patchbay.No}, true},
		{choice{"alternative", patchbay.No}, !a.isApp && !first.Sampling},
	} {
		if candidate.isOffered {
			choices = append(choices, candidate.choice)
		}
	}
	return choices
}

func (a approver) saveRule(approval patchbay.Approval) {
	if err := a.op.in.opts.Setup.Allow(approval.Server, approval.Tool); err != nil {
		warning := agent.Event{Type: agent.EventWarning, Text: "the rule was not saved: " + err.Error()}
		a.op.emit(line{Type: "event", Value: warning})
		a.op.in.serverStates.appendLog(approval.Server, "patchbay: "+warning.Text)
	}
}

// An appPermission is consent that lasts while the view appID is displayed.
type appPermission struct {
	appID, server, tool string
	byRule, unreviewed  bool
}

// approveAppCall decides on request, which the hub made for the call that the view appID started with event.
func (a approver) approveAppCall(
	ctx context.Context, appID string, event agent.Event, request hub.Approval,
) (bool, error) {
	permission := appPermission{appID, request.Server, request.Tool, request.ByRule, request.Unreviewed}
	if _, isPermitted := a.op.in.appPermissions.Load(permission); isPermitted {
		return true, nil
	}
	consent, err := a.approve(ctx, patchbay.Approval{
		ID: event.ID, Server: request.Server, Tool: request.Tool, Arguments: request.Arguments,
		ByRule: request.ByRule, Unreviewed: request.Unreviewed, Sampling: request.Tool != event.Tool,
	})
	if consent == patchbay.ForConversation {
		a.op.in.appPermissions.Store(permission, true)
	}
	return consent != patchbay.No, err
}

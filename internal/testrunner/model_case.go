package testrunner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// A taskRecord collects the events of one task that expectations apply to.
type taskRecord struct {
	Run
	isStarted       bool
	calls           []agent.Event // the result event of each call of a server's tool
	unapprovedTools []string
}

func (t *taskRecord) recordEvent(event agent.Event) {
	name := toolname.JoinDotted(event.Server, event.Tool)
	switch {
	case event.Type == agent.EventRequest:
		t.isStarted = true
	case event.Type == agent.EventReply && event.Error == "":
		t.Steps = max(t.Steps, event.Step)
	case event.Type == agent.EventApproval && event.Outcome != agent.OutcomeOK:
		t.unapprovedTools = append(t.unapprovedTools, name)
	case event.Type == agent.EventResult && event.Server != "":
		t.calls = append(t.calls, event)
		if event.Outcome != agent.OutcomeOK {
			name += " (" + string(event.Outcome) + ")"
		}
		t.Calls = append(t.Calls, name)
	}
	if event.Usage != nil && event.Type != agent.EventDone {
		t.Tokens += event.Usage.Input + event.Usage.Output
	}
}

// hasCall reports whether the model attempted a call that matches pattern. With mustBeValid, a call that was rejected
// for its arguments does not count.
func (t *taskRecord) hasCall(pattern string, mustBeValid bool) bool {
	return slices.ContainsFunc(t.calls, func(call agent.Event) bool {
		return policy.MatchTool(pattern, call.Server, call.Tool) &&
			(!mustBeValid || call.Outcome != agent.OutcomeInvalid)
	})
}

func (r *Runner) runModelCase(ctx context.Context, c Case, result *Result) (Run, error) {
	var task taskRecord
	answer, err := r.RunPrompt(ctx, string(c.Prompt), task.recordEvent)
	if err != nil && !task.isStarted || ctx.Err() != nil {
		return Run{}, errors.Join(err, ctx.Err())
	}
	r.warnOfUnmatchedPatterns(ctx, c.Expect.NotCalled, result)
	run, actualCalls := task.Run, cmp.Or(strings.Join(task.Calls, ", "), "no calls")
	run.Answer = answer
	for _, pattern := range c.Expect.NotCalled {
		if task.hasCall(pattern, false) {
			run.Failures = append(run.Failures,
				Failure{Message: "notCalled: the model called the tool", Expected: "no " + pattern,
					Actual: actualCalls})
		}
	}
	// The other failures may be the consequence of a rejected call.
	if run.Failures == nil && task.unapprovedTools != nil {
		result.UnapprovedTools = append(result.UnapprovedTools, task.unapprovedTools...)
		run.Verdict, run.Failures = Unapproved, []Failure{{Message: "a call was not approved", Actual: actualCalls}}
		return run, nil
	}
	for _, pattern := range c.Expect.Called {
		if !task.hasCall(pattern, true) {
			run.Failures = append(run.Failures,
				Failure{Message: "called: the model did not call the tool", Expected: pattern, Actual: actualCalls})
		}
	}
	if c.Expect.MaxSteps != nil && run.Steps > *c.Expect.MaxSteps {
		run.Failures = append(run.Failures, newLimitFailure("maxSteps", *c.Expect.MaxSteps, run.Steps))
	}
	if err != nil {
		run.Failures = append(run.Failures, Failure{Message: err.Error()})
	} else {
		run.Failures = append(run.Failures, c.Expect.checkOutput(output{text: answer})...)
	}
	run.Verdict = Passed
	if run.Failures != nil {
		run.Verdict = Failed
	}
	return run, nil
}

// warnOfUnmatchedPatterns adds a warning for each of patterns that matches no tool, and therefore asserts nothing.
func (r *Runner) warnOfUnmatchedPatterns(ctx context.Context, patterns []string, result *Result) {
	if r.tools == nil && patterns != nil {
		r.tools, _ = r.Hub.Tools(ctx) // the task has reported any server that failed
	}
	for _, pattern := range patterns {
		matchesPattern := func(tool hub.Tool) bool { return policy.MatchTool(pattern, tool.Server, tool.Name) }
		if !slices.ContainsFunc(r.tools, matchesPattern) {
			result.addWarning("notCalled: %q matches no tool", pattern)
		}
	}
}

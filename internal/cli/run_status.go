package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

// A callSummary collects the outcomes of a task's calls that determine the exit status.
type callSummary struct {
	unapprovedTools []string
	succeeded       []hub.Tool
	failedWrites    map[string]error // by server, if its last write did not succeed
}

func (s *callSummary) recordEvent(event agent.Event) {
	name := toolname.JoinDotted(event.Server, event.Tool)
	if event.Type == agent.EventApproval && event.Outcome != agent.OutcomeOK {
		s.unapprovedTools = append(s.unapprovedTools, name)
	}
	// A dry run and a deny rule prevent a call on the user's behalf, so neither is a failure.
	isPrevented := event.Outcome == agent.OutcomeSkipped || event.Outcome == agent.OutcomeDenied
	if event.Type != agent.EventResult || event.Server == "" || isPrevented {
		return
	}
	if event.Outcome == agent.OutcomeOK {
		s.succeeded = append(s.succeeded, hub.Tool{Server: event.Server, Name: event.Tool})
	}
	if hub.ParseTool(event.Server, event.Definition).ReadOnly {
		return
	}
	if s.failedWrites == nil {
		s.failedWrites = map[string]error{}
	}
	s.failedWrites[event.Server] = nil
	if event.Outcome != agent.OutcomeOK {
		s.failedWrites[event.Server] = fmt.Errorf("the last write on %s did not succeed: %s (outcome: %s)",
			event.Server, name, event.Outcome)
	}
}

// checkCompletion returns an exitError if a call lacked approval, a server's last write failed, or one of
// requiredPatterns matched no successful call.
func (s *callSummary) checkCompletion(requiredPatterns []string) error {
	if s.unapprovedTools != nil {
		return newUnapprovedError(s.unapprovedTools...)
	}
	var failures []error
	for _, server := range slices.Sorted(maps.Keys(s.failedWrites)) {
		failures = append(failures, s.failedWrites[server])
	}
	for _, pattern := range requiredPatterns {
		matches := func(tool hub.Tool) bool { return policy.MatchTool(pattern, tool.Server, tool.Name) }
		if !slices.ContainsFunc(s.succeeded, matches) {
			failures = append(failures, fmt.Errorf("--require %s matched no successful call", config.JoinCommandLine(pattern)))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return &exitError{statusIncomplete, err}
	}
	return nil
}

// newUnapprovedError names the flags that would allow tools.
func newUnapprovedError(tools ...string) error {
	var flags []string
	for _, tool := range sortUnique(tools) {
		flags = append(flags, "--allow", tool)
	}
	return &exitError{statusUnapproved, fmt.Errorf(
		"a call was rejected because it was not approved; unless an ask rule covers it or its hints have changed, "+
			"approve it in advance with %s, or --yes",
		config.JoinCommandLine(flags...))}
}

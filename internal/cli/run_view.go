package cli

import (
	"context"
	"encoding/json"
	"io"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

// A runView displays the events of one task, and prompts the user.
type runView struct {
	cli         *CLI
	printer     *console.Printer
	terminal    *console.Terminal // nil without a controlling terminal
	isStreaming bool              // the answer is printed as it arrives
	calls       callSummary
	writeErr    error
}

func (c *CLI) newRunView(h *hub.Hub) *runView {
	v := &runView{cli: c, terminal: console.Open(), isStreaming: !c.jsonOutput && console.IsTerminal(c.Out)}
	var answerWriter io.Writer
	if v.isStreaming {
		answerWriter = c.Out
	}
	// Traces and JSON events would corrupt an animated status line.
	v.printer = console.NewPrinter(c.Err, answerWriter, !c.trace && !c.jsonOutput)
	c.Err = v.printer // other messages then wait for a prompt, and do not corrupt the status line
	c.logServerWarnings(h)
	return v
}

func (v *runView) newCallbacks() patchbay.Callbacks {
	if v.terminal == nil {
		return patchbay.Callbacks{Event: v.handleEvent}
	}
	return patchbay.Callbacks{
		Event: v.handleEvent, Approve: v.requestApproval, ApproveTurn: v.requestApprovals, Ask: v.requestInput,
	}
}

func (v *runView) handleEvent(event agent.Event) {
	v.calls.recordEvent(event)
	if v.cli.jsonOutput && v.writeErr == nil {
		v.writeErr = v.cli.printText(string(rawjson.Marshal(event)))
	}
	if event.Type == agent.EventWarning && event.Server != "" {
		event.Text += v.cli.formatDoctorHint(event.Server)
	}
	v.printer.Event(event)
}

func (v *runView) requestInput(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
	resume := v.printer.Pause()
	defer resume()
	return v.terminal.Elicit(ctx, request.Server, request.Params)
}

func (v *runView) requestApproval(ctx context.Context, approval patchbay.Approval) (patchbay.Consent, error) {
	return v.requestApprovals(ctx, []patchbay.Approval{approval})
}

func (v *runView) requestApprovals(ctx context.Context, approvals []patchbay.Approval) (patchbay.Consent, error) {
	resume := v.printer.Pause()
	defer resume()
	for i := range approvals {
		approvals[i].Arguments = v.cli.redactor.JSON(approvals[i].Arguments)
	}
	return v.terminal.RequestConsent(ctx, approvals...)
}

func (v *runView) close() {
	v.printer.Close()
	v.terminal.Close()
}

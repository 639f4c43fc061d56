package chat

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A transcript renders agent events as lines on the screen. It is safe for concurrent use.
type transcript struct {
	screen *screen.Screen
	redact func(string) string

	mu        sync.Mutex
	reply     *markdown.Stream
	streamed  bool   // the current reply has arrived as text events
	reasoning string // the tail of the current reply's reasoning
	waiting   screen.Task
	calls     []runningCall
}

type runningCall struct {
	screen.Task
	id         string
	approvalMS float64 // time spent waiting for approval, which is excluded from the call's duration
}

func newTranscript(s *screen.Screen, redact func(string) string) *transcript {
	options := markdown.Options{Width: s.Width(), Color: bool(s.Palette)}
	return &transcript{screen: s, redact: redact, reply: markdown.NewStream(options)}
}

// printNote prints note, redacted and wrapped.
func (t *transcript) printNote(style screen.Style, note string) {
	t.screen.Print(t.wrapText(style, "", t.redact(note))...)
}

// printUserMessage prints the user's message.
func (t *transcript) printUserMessage(inputText string) {
	t.screen.Print(slices.Concat([]string{""}, t.wrapText(screen.Bold, "> ", inputText), []string{""})...)
}

// wrapText escapes control characters in plain and wraps it, with mark before the first line and a hanging indent.
func (t *transcript) wrapText(style screen.Style, mark, plainText string) []string {
	indent := markdown.Width(mark)
	lines := markdown.Wrap(text.EscapeControlChars(plainText), t.screen.Width()-indent)
	for i, line := range lines {
		lines[i] = mark + t.screen.ApplyStyle(style, line)
		mark = strings.Repeat(" ", indent)
	}
	return lines
}

// showSpinner shows a spinner until the next event, or the end of the turn.
func (t *transcript) showSpinner(label string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = screen.Task{Label: text.FormatLine(label, 200), Since: time.Now()}
	t.screen.SetLiveRegion(t.buildLiveRegion())
}

func (t *transcript) handleEvent(event agent.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply.SetWidth(t.screen.Width())
	lines := t.applyEvent(event)
	t.screen.SetLiveRegion(t.buildLiveRegion())
	t.screen.Print(lines...)
}

// applyEvent updates the state for event, and returns the lines to add to the scrollback.
func (t *transcript) applyEvent(event agent.Event) []string {
	if isHidden, note := console.HideScriptCall(event); isHidden && note != "" {
		return t.wrapText(screen.Faint, "", note)
	} else if isHidden {
		return nil
	}
	call := slices.IndexFunc(t.calls, func(c runningCall) bool { return c.id == event.ID })
	switch event.Type {
	case agent.EventRequest:
		t.waiting = screen.Task{Label: "thinking", Since: event.Time}
	case agent.EventReasoning:
		t.reasoning += event.Text
		t.reasoning = strings.ToValidUTF8(t.reasoning[max(len(t.reasoning)-2000, 0):], "")
	case agent.EventText:
		t.streamed, t.reasoning, t.waiting.Label = true, "", "writing"
		return t.reply.Write(event.Text)
	case agent.EventRetry:
		t.reply.Flush()
		t.streamed, t.reasoning = false, ""
		return t.wrapText(screen.Yellow, "", "Retrying from the start of this reply: "+event.Text)
	case agent.EventReply:
		return t.endReply(event.Message)
	case agent.EventCall:
		label := console.FormatCall(event.Server, event.Tool, event.Arguments)
		t.calls = append(t.calls, runningCall{id: event.ID, Label: label, Since: event.Time})
	case agent.EventProgress:
		if call >= 0 {
			t.calls[call].Progress = console.FormatProgress(event)
		}
	case agent.EventApproval:
		if call >= 0 {
			t.calls[call].Since = t.calls[call].Since.Add(event.Duration())
			t.calls[call].approvalMS += event.DurationMS
		}
	case agent.EventResult:
		if call >= 0 {
			event.DurationMS -= t.calls[call].approvalMS
			t.calls = slices.Delete(t.calls, call, call+1)
		}
		return t.formatResult(event)
	case agent.EventSampling:
		return t.wrapText(screen.Faint, "", strings.TrimSuffix(event.Server+" used the model: "+event.Error, ": "))
	case agent.EventSummary, agent.EventWarning:
		return t.wrapText(screen.Yellow, "! ", event.Text)
	case agent.EventDone:
		t.calls = nil
		return t.endReply(nil)
	}
	return nil
}

func (t *transcript) endReply(message *llm.Message) []string {
	var lines []string
	if message != nil && !t.streamed {
		lines = t.reply.Write(message.Text)
	}
	t.streamed, t.reasoning, t.waiting = false, "", screen.Task{}
	return append(lines, t.reply.Flush()...)
}

func (t *transcript) formatResult(event agent.Event) []string {
	style := screen.Yellow
	switch event.Outcome {
	case agent.OutcomeOK:
		style = screen.Green
	case agent.OutcomeError, agent.OutcomeInvalid:
		style = screen.Red
	}
	mark := t.screen.ApplyStyle(style, console.GetOutcomeSymbol(event.Outcome)) + " "
	lines := t.wrapText(screen.Plain, mark, console.FormatCall(event.Server, event.Tool, event.Arguments))
	outcome := "(" + console.FormatResult(event) + ")"
	if last := len(lines) - 1; markdown.Width(lines[last]+" "+outcome) <= t.screen.Width() {
		lines[last] += " " + t.screen.ApplyStyle(screen.Faint, outcome)
		return lines
	}
	return append(lines, t.wrapText(screen.Faint, "  ", outcome)...)
}

func (t *transcript) buildLiveRegion() screen.LiveRegion {
	liveRegion := screen.LiveRegion{Lines: slices.Clone(t.reply.Pending())}
	if reasoning := strings.TrimSpace(t.reasoning); reasoning != "" {
		lines := t.wrapText(screen.Faint, "", reasoning)
		liveRegion.Lines = append(liveRegion.Lines, lines[max(len(lines)-3, 0):]...)
	}
	for _, call := range t.calls {
		liveRegion.Tasks = append(liveRegion.Tasks, call.Task)
	}
	if t.waiting.Label != "" {
		liveRegion.Tasks = append(liveRegion.Tasks, t.waiting)
	}
	return liveRegion
}

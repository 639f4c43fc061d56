package console

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// progressInterval is the minimum interval between two progress lines for one call, when the output is not a terminal.
const progressInterval = time.Second

// A Printer displays a task's progress. On a terminal it prints a line for each finished call above an animated
// status line; otherwise it prints plain lines.
type Printer struct {
	mu           sync.Mutex
	out          io.Writer
	reply        *replyWriter
	status       *statusLine // nil unless out is a terminal
	runningCalls []*runningCall
	requestStart time.Time // the start of the model request in flight, or zero
	pauseCount   int
	deferred     []func()
}

type runningCall struct {
	id, tool, line, progress string
	started, reported        time.Time
}

// NewPrinter returns a printer that writes progress to out, with a status line if live is set and out is a terminal.
// The model's text is streamed to reply, unless reply is nil.
func NewPrinter(out, reply io.Writer, isLive bool) *Printer {
	p := &Printer{out: out, reply: newReplyWriter(reply, isLive)}
	p.mu.Lock() // the first tick must not see a partly initialized Printer
	defer p.mu.Unlock()
	if isLive {
		p.status = newStatusLine(out, p.redrawStatus)
	}
	return p
}

// Event displays event.
func (p *Printer) Event(event agent.Event) { p.runOrDefer(func() { p.printEvent(event) }) }

// Write prints complete, already escaped lines, in order with the events.
func (p *Printer) Write(lines []byte) (int, error) {
	line := strings.TrimSuffix(string(lines), "\n")
	p.runOrDefer(func() { p.printLine("", line) })
	return len(lines), nil
}

func (p *Printer) runOrDefer(output func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pauseCount > 0 {
		p.deferred = append(p.deferred, output)
	} else {
		output()
	}
}

// Pause defers all output until resume is called, so that a prompt can use the terminal.
func (p *Printer) Pause() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauseCount++
	p.status.clear()
	p.reply.flush()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.pauseCount--
		if p.pauseCount == 0 {
			for _, output := range p.deferred {
				output()
			}
			p.deferred = nil
		}
	}
}

// Close removes the status line.
func (p *Printer) Close() {
	resume := p.Pause()
	defer resume()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.stop()
	p.status, p.runningCalls, p.requestStart = nil, nil, time.Time{}
}

func (p *Printer) printEvent(event agent.Event) {
	if isHidden, note := HideScriptCall(event); isHidden {
		if note != "" {
			p.printLine(dim, note)
		}
		return
	}
	index := slices.IndexFunc(p.runningCalls, func(call *runningCall) bool { return call.id == event.ID })
	switch event.Type {
	case agent.EventRequest:
		p.requestStart = event.Time
	case agent.EventText:
		p.streamText(event.Text)
	case agent.EventReply:
		p.requestStart = time.Time{}
		p.reply.flush()
	case agent.EventRetry:
		p.printLine(yellow, "trying again: "+text.FormatLine(event.Text, 2*maxLineLength))
	case agent.EventCall:
		line := FormatCall(event.Server, event.Tool, event.Arguments)
		call := &runningCall{id: event.ID, tool: event.Tool, line: line, started: event.Time}
		p.runningCalls = append(p.runningCalls, call)
		if p.status == nil {
			p.printLine(dim, "→ "+call.line)
		}
	case agent.EventProgress:
		if index >= 0 {
			p.printProgress(p.runningCalls[index], event)
		}
	case agent.EventResult:
		if index >= 0 {
			p.runningCalls = slices.Delete(p.runningCalls, index, index+1)
		}
		p.printResult(event)
	case agent.EventSampling:
		suffix := strings.TrimSuffix(": "+text.FormatLine(event.Error, maxLineLength), ": ")
		p.printLine(dim, FormatToolName("", event.Server)+" used the model"+suffix)
	case agent.EventApproval:
		if event.Outcome == agent.OutcomeUnapproved && index >= 0 && event.Tool != p.runningCalls[index].tool {
			p.printLine(yellow, "– "+FormatToolName("", event.Server)+
				" asked to use the model (refused: there is no terminal to ask on)")
		}
	case agent.EventDone:
		if event.Usage != nil && event.Usage.Input > 0 {
			p.printLine(dim, FormatDuration(event.Duration())+", "+FormatUsage(*event.Usage))
		}
	case agent.EventSummary:
		p.printLine(yellow, "note: "+text.EscapeControlChars(event.Text))
	case agent.EventWarning:
		p.printLine(yellow, "warning: "+text.EscapeControlChars(event.Text))
	}
}

func (p *Printer) printProgress(call *runningCall, event agent.Event) {
	call.progress = FormatProgress(event)
	if p.status == nil && event.Time.Sub(call.reported) >= progressInterval {
		call.reported = event.Time
		p.printLine(dim, "… "+FormatToolName(event.Server, event.Tool)+" "+call.progress)
	}
}

func (p *Printer) printResult(event agent.Event) {
	call, style := FormatToolName(event.Server, event.Tool), dim
	if p.status != nil {
		call = FormatCall(event.Server, event.Tool, event.Arguments)
	}
	if event.Outcome != agent.OutcomeOK {
		style = yellow
	}
	p.printLine(style, fmt.Sprintf("%s %s (%s)", GetOutcomeSymbol(event.Outcome), call, FormatResult(event)))
	// Print all arguments of a call that did not run, so that the user can decide whether to allow it next time.
	arguments := FormatArguments(event.Arguments)
	if arguments != "" && (event.Outcome == agent.OutcomeUnapproved || event.Outcome == agent.OutcomeSkipped) {
		p.printLine(dim, Indent(arguments, "  "))
	}
}

func (p *Printer) streamText(chunk string) {
	if p.reply != nil {
		p.status.clear()
		p.reply.write(chunk)
		p.requestStart = time.Time{}
	}
}

func (p *Printer) printLine(style, line string) {
	p.status.clear()
	p.reply.flush()
	fmt.Fprintln(p.out, p.status.applyStyle(style, line))
}

// redrawStatus redraws the status line with the oldest running call, or the model request in flight.
func (p *Printer) redrawStatus() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.pauseCount > 0 || p.reply.isMidLine() || p.status == nil:
	case len(p.runningCalls) > 0:
		call, otherCallsSuffix := p.runningCalls[0], ""
		if len(p.runningCalls) > 1 {
			otherCallsSuffix = fmt.Sprintf("(+%d) ", len(p.runningCalls)-1)
		}
		p.status.draw(call.started, strings.TrimSpace(otherCallsSuffix+call.progress+" "+call.line))
	case !p.requestStart.IsZero():
		p.status.draw(p.requestStart, "thinking")
	default:
		p.status.clear()
	}
}

// Package console implements line-mode terminal output and input: call formatting, task progress and prompts.
// The formatting functions perform no I/O, and escape control characters in the text that they return.
package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	maxNameLength  = 200
	maxValueLength = 60
	maxLineLength  = 160
)

// FormatToolName returns SERVER.TOOL, or only tool if server is empty.
func FormatToolName(server, tool string) string {
	return text.FormatLine(strings.TrimPrefix(server+"."+tool, "."), maxNameLength)
}

// FormatCall formats a call as one truncated line, such as `demo.add a=2 b=3`.
func FormatCall(server, tool string, arguments json.RawMessage) string {
	var line strings.Builder
	for _, member := range rawjson.Members(arguments) {
		if line.Len() > maxLineLength {
			break
		}
		value := string(member.Value)
		if rawjson.IsString(member.Value) { // \u4e16 is shown as 世
			value = string(rawjson.Quote(text.Truncate(rawjson.String(member.Value), maxValueLength)))
		} else {
			value = text.Truncate(value, maxValueLength)
		}
		fmt.Fprintf(&line, " %s=%s", member.Key, value)
	}
	return strings.TrimSpace(FormatToolName(server, tool) + " " + text.FormatLine(line.String(), maxLineLength))
}

// GetOutcomeSymbol returns the symbol for outcome.
func GetOutcomeSymbol(outcome agent.Outcome) string {
	switch outcome {
	case agent.OutcomeOK:
		return "✓"
	case agent.OutcomeError, agent.OutcomeInvalid:
		return "✗"
	case agent.OutcomeUnknown:
		return "?"
	}
	return "–"
}

// FormatResult summarizes a result event, such as `12 ms, 1.4 KB`.
func FormatResult(result agent.Event) string {
	switch result.Outcome {
	case agent.OutcomeOK:
		return FormatDuration(result.Duration()) + ", " + FormatSize(result.Bytes)
	case agent.OutcomeDenied:
		return "denied by a rule"
	case agent.OutcomeDeclined:
		return "declined"
	case agent.OutcomeUnapproved:
		return "refused: it needs approval, and there is no terminal to ask on"
	case agent.OutcomeSkipped:
		if result.Message != nil && !strings.HasPrefix(result.Message.Text, agent.NotRun) {
			return "skipped: dry run"
		}
		return "skipped"
	case agent.OutcomeUnknown:
		return "outcome unknown: it was stopped, and may have taken effect"
	}
	if result.Message == nil {
		return "failed"
	}
	return text.FormatLine(text.Truncate(result.Message.Text, 4*maxLineLength), 2*maxLineLength)
}

// FormatProgress returns a progress event as text, such as `40% copying`.
func FormatProgress(progress agent.Event) string {
	amount := fmt.Sprintf("%g", progress.Progress)
	if progress.Total > 0 {
		amount = fmt.Sprintf("%.0f%%", 100*progress.Progress/progress.Total)
	}
	return text.FormatLine(amount+" "+progress.Text, maxLineLength)
}

// FormatArguments formats all arguments for an approval prompt, one per line. The lines of a multi-line string are
// prefixed with a bar, so that they cannot be mistaken for other arguments.
func FormatArguments(arguments json.RawMessage) string {
	var out strings.Builder
	for _, member := range rawjson.Members(arguments) {
		key := member.Key
		if strings.ContainsFunc(key, unicode.IsSpace) {
			key = string(rawjson.Quote(key))
		}
		var indented bytes.Buffer
		switch value := rawjson.String(member.Value); {
		case strings.Contains(value, "\n"):
			fmt.Fprintf(&out, "  %s:\n%s\n", key, Indent(value, "    │ "))
		case rawjson.IsString(member.Value):
			fmt.Fprintf(&out, "  %s: %s\n", key, rawjson.Quote(value))
		case json.Indent(&indented, rawjson.MapStrings(member.Value, nil), "  ", "  ") == nil:
			fmt.Fprintf(&out, "  %s: %s\n", key, &indented)
		}
	}
	return text.EscapeControlChars(out.String())
}

// Indent escapes the control characters in s, and inserts prefix before each line.
func Indent(s, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text.EscapeControlChars(s), "\n"), "\n", "\n"+prefix)
}

// FormatUsage returns a count such as `1200 tokens in (1000 cached), 45 out`.
func FormatUsage(usage llm.Usage) string {
	cached := ""
	if usage.Cached > 0 {
		cached = fmt.Sprintf(" (%d cached)", usage.Cached)
	}
	return fmt.Sprintf("%d tokens in%s, %d out", usage.Input, cached, usage.Output)
}

// FormatDuration formats d with a precision that suits its magnitude.
func FormatDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// FormatSize returns a number of bytes in B, KB or MB.
func FormatSize(bytes int) string {
	switch {
	case bytes < 1e3:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1e6:
		return fmt.Sprintf("%.1f KB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

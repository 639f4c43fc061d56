package screen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxVisibleSuggestions = 6

func (m *model) View() tea.View {
	if m.closed {
		return tea.NewView("")
	}
	var editor []string
	for line := range strings.SplitSeq(m.editor.area.View(), "\n") {
		// Trailing padding would wrap into extra rows when the window is narrowed.
		editor = append(editor, strings.TrimRight(line, " "))
	}
	liveLines, footerLines := m.renderLiveRegion(), m.renderFooter()
	// The top of a frame that is taller than the window would remain in the scrollback.
	liveLines = liveLines[max(len(liveLines)-max(m.height-1-len(editor)-len(footerLines), 1), 0):]
	view := tea.NewView(strings.Join(slices.Concat(liveLines, editor, footerLines), "\n"))
	view.Cursor = m.editor.area.Cursor()
	view.Cursor.Y += len(liveLines)
	return view
}

func (m *model) renderLiveRegion() []string {
	var lines []string
	for _, line := range m.liveRegion.Lines[max(len(m.liveRegion.Lines)-m.height, 0):] {
		lines = append(lines, m.truncateLine(line))
	}
	if m.question != nil {
		for _, line := range markdown.Wrap(m.question.prompt, m.width-1) {
			lines = append(lines, m.screen.ApplyStyle(Yellow, line))
		}
		return lines
	}
	for _, task := range m.liveRegion.Tasks {
		lines = append(lines, m.renderTask(task))
	}
	for _, queuedMessage := range m.queue {
		if queuedMessage.err == nil {
			lines = append(lines,
				m.screen.ApplyStyle(Faint, m.truncateLine("next: "+text.FormatLine(queuedMessage.input.Typed,
					4*m.width))))
		}
	}
	return append(lines, "")
}

func (m *model) renderTask(task Task) string {
	frames, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), max(time.Since(task.Since), 0)
	spinner := m.screen.ApplyStyle(Cyan, string(frames[int(elapsed/frameInterval)%len(frames)]))
	detail := ansi.Truncate(task.Progress, m.width/2, "…") + " " + elapsed.Truncate(time.Second).String()
	detail = " " + strings.TrimSpace(detail)
	label := ansi.Truncate(task.Label, m.width-3-markdown.Width(detail), "…")
	return spinner + " " + label + m.screen.ApplyStyle(Faint, detail)
}

func (m *model) renderFooter() []string {
	if len(m.suggestions) > 0 {
		return m.renderSuggestions()
	}
	hint := m.name
	switch {
	case m.exitArmed:
		return []string{m.screen.ApplyStyle(Faint, m.truncateLine("Ctrl-C again to exit"))}
	case m.cancelOperation != nil:
		hint = "Esc stops"
	}
	if m.detail == "" || markdown.Width(hint+" · "+m.detail) < m.width {
		return []string{m.screen.ApplyStyle(Faint, m.truncateLine(strings.TrimSuffix(hint+" · "+m.detail, " · ")))}
	}
	return []string{m.screen.ApplyStyle(Faint, m.truncateLine(hint)),
		m.screen.ApplyStyle(Faint, m.truncateLine(m.detail))}
}

func (m *model) renderSuggestions() []string {
	maxVisible := min(maxVisibleSuggestions, max(m.height/3, 1))
	start := max(m.selected-maxVisible+1, 0)
	visible := m.suggestions[start:min(start+maxVisible, len(m.suggestions))]
	column := 0
	for _, s := range visible {
		column = max(column, markdown.Width(text.FormatLine(s.Text, m.width)))
	}
	var lines []string
	for i, s := range visible {
		mark, style, name := "  ", Plain, text.FormatLine(s.Text, 4*m.width)
		if start+i == m.selected {
			mark, style = "› ", Cyan
		}
		padding := strings.Repeat(" ", max(column-markdown.Width(name), 0)+2)
		note := m.screen.ApplyStyle(Faint, text.FormatLine(s.Note, 4*m.width))
		line := m.screen.ApplyStyle(style, mark+name) + padding + note
		lines = append(lines, m.truncateLine(strings.TrimRight(line, " ")))
	}
	if hiddenCount := len(m.suggestions) - start - len(visible); hiddenCount > 0 {
		lines = append(lines, m.screen.ApplyStyle(Faint, fmt.Sprintf("  %d more", hiddenCount)))
	}
	return lines
}

func (m *model) truncateLine(line string) string { return ansi.Truncate(line, m.width-1, "…") }

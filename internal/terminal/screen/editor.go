package screen

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
)

// An editor is a text area with an input history. A paste that is long, or that the text area would alter, is
// displayed as a placeholder and submitted unchanged.
type editor struct {
	area          textarea.Model
	history       []string
	historyOffset int      // the number of entries from the end of history; 0 selects the draft
	draft         string   // the text before history navigation began
	pastes        []string // alternating placeholders and pasted texts
}

func newEditor(history []string) *editor {
	area := textarea.New()
	area.SetStyles(textarea.Styles{
		Focused: textarea.StyleState{Selection: lipgloss.NewStyle().Reverse(true)},
		Cursor:  textarea.CursorStyle{Blink: true},
	})
	area.SetVirtualCursor(false) // an input method shows its candidates at the terminal's cursor
	area.ShowLineNumbers, area.DynamicHeight = false, true
	area.MaxContentHeight, area.MaxWidth = math.MaxInt32, 0
	area.SetPromptFunc(2, func(line textarea.PromptInfo) string {
		if line.LineNumber == 0 {
			return "> "
		}
		return "  "
	})
	area.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("alt+enter", "shift+enter", "ctrl+j"))
	area.Focus()
	e := &editor{area: area}
	for _, input := range history {
		e.addToHistory(e.collapsePaste(input))
	}
	return e
}

func (e *editor) resize(width, height int) {
	e.area.MaxHeight = height
	e.area.SetWidth(width)
}

func (e *editor) isEmpty() bool { return e.area.Value() == "" }

func (e *editor) update(msg tea.Msg) { e.area, _ = e.area.Update(msg) }

func (e *editor) setText(text string) {
	e.area.SetValue(text)
	e.update(nil) // scrolls to the cursor
}

func (e *editor) prepend(text string) { e.setText(strings.Trim(text+"\n"+e.area.Value(), "\n")) }

func (e *editor) paste(text string) {
	e.update(tea.PasteMsg{Content: e.collapsePaste(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))})
}

func (e *editor) collapsePaste(text string) string {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	hasControlChars := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) })
	if lines <= 10 && len(text) <= 2000 && !hasControlChars {
		return text
	}
	placeholder := fmt.Sprintf("[paste %d: %d lines]", len(e.pastes)/2+1, lines)
	if lines == 1 {
		placeholder = fmt.Sprintf("[paste %d: %d bytes]", len(e.pastes)/2+1, len(text))
	}
	e.pastes = append(e.pastes, placeholder, text)
	return placeholder
}

// popInput returns the editor's content and clears it.
func (e *editor) popInput(addToHistory bool) Input {
	inputText := e.area.Value()
	if addToHistory {
		e.addToHistory(inputText)
	}
	e.historyOffset = 0
	e.setText("")
	return Input{inputText, strings.NewReplacer(e.pastes...).Replace(inputText)}
}

func (e *editor) addToHistory(inputText string) {
	if n := len(e.history); strings.TrimSpace(inputText) != "" && (n == 0 || e.history[n-1] != inputText) {
		e.history = append(e.history, inputText)
	}
}

// navigateHistory selects another history entry and returns true if key would move the cursor out of the text.
func (e *editor) navigateHistory(key string) bool {
	row := e.area.LineInfo()
	onFirstRow := e.area.Line() == 0 && row.RowOffset == 0
	onLastRow := e.area.Line() == e.area.LineCount()-1 && row.RowOffset == row.Height-1
	switch {
	case (key == "up" || key == "ctrl+p") && onFirstRow && e.historyOffset < len(e.history):
		if e.historyOffset == 0 {
			e.draft = e.area.Value()
		}
		e.historyOffset++
	case (key == "down" || key == "ctrl+n") && onLastRow && e.historyOffset > 0:
		e.historyOffset--
	default:
		return false
	}
	if e.historyOffset == 0 {
		e.setText(e.draft)
	} else {
		e.setText(e.history[len(e.history)-e.historyOffset])
	}
	return true
}

func (e *editor) getTextBeforeCursor() string {
	lines := strings.Split(e.area.Value(), "\n")[:e.area.Line()+1]
	last := []rune(lines[len(lines)-1])
	lines[len(lines)-1] = string(last[:min(e.area.Column(), len(last))])
	return strings.Join(lines, "\n")
}

// continueLine replaces a backslash before the cursor with a newline, unless it ends a path such as C:\logs\.
func (e *editor) continueLine() bool {
	before, ok := strings.CutSuffix(e.getTextBeforeCursor(), `\`)
	if !ok || strings.Contains(before[strings.LastIndexAny(before, " \n")+1:], `:`) {
		return false
	}
	e.applySuggestion(Suggestion{Word: `\`, Text: "\n"})
	return true
}

func (e *editor) applySuggestion(s Suggestion) {
	for range []rune(s.Word) {
		e.update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
	e.update(tea.PasteMsg{Content: s.Text})
}

package screen

import (
	"io"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

const frameInterval = 100 * time.Millisecond

type tick struct{}

type model struct {
	screen        *Screen
	width, height int
	editor        *editor
	liveRegion    LiveRegion
	name, detail  string
	ticking       bool
	closed        bool

	cancelOperation func()       // cancels the current operation
	reader          chan<- reply // set while the conversation waits for an input
	queue           []reply
	question        *question
	exitArmed       bool // Ctrl-C has just been pressed on an empty editor

	getSuggestions func(string) []Suggestion
	suggestions    []Suggestion
	selected       int
}

type question struct {
	prompt  string
	replies chan<- reply
	draft   string
}

func newModel(s *Screen, opts Options, width, height int) *model {
	m := &model{screen: s, editor: newEditor(opts.History), getSuggestions: opts.Suggest}
	m.resize(width, height)
	return m
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case modelUpdate:
		msg(m)
	case tick:
		m.ticking = false
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.PasteMsg:
		m.editor.paste(msg.Content)
		m.updateSuggestions()
	case tea.KeyPressMsg:
		cmd = m.handleKey(msg)
	}
	if m.reader != nil && len(m.queue) > 0 {
		m.reader <- m.queue[0]
		m.reader, m.queue = nil, m.queue[1:]
	}
	if len(m.liveRegion.Tasks) > 0 && !m.ticking {
		m.ticking = true
		cmd = tea.Batch(cmd, tea.Tick(frameInterval, func(time.Time) tea.Msg { return tick{} }))
	}
	return m, cmd
}

func (m *model) resize(width, height int) {
	if width > 0 && height > 0 {
		m.width, m.height = max(width, 10), height
		m.screen.width.Store(int32(m.width))
		m.editor.resize(m.width-1, max(height/3, 1))
	}
}

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	wasArmed := m.exitArmed
	m.exitArmed = false
	hasSuggestions := len(m.suggestions) > 0
	switch name := key.String(); {
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l":
		return tea.ClearScreen
	case (name == "esc" || name == "alt+esc" || name == "ctrl+c") && m.cancelOperation != nil:
		m.interrupt()
	case name == "esc":
		m.suggestions = nil
	case name == "ctrl+c":
		m.clearOrExit(wasArmed)
	case name == "ctrl+d" && m.editor.isEmpty():
		m.deliverReply(reply{err: io.EOF})
	case name == "enter" && hasSuggestions && m.selected > 0, name == "tab" && hasSuggestions:
		m.editor.applySuggestion(m.suggestions[m.selected])
		m.updateSuggestions()
	case name == "down" && hasSuggestions:
		m.selected = (m.selected + 1) % len(m.suggestions)
	case name == "up" && hasSuggestions:
		m.selected = (m.selected + len(m.suggestions) - 1) % len(m.suggestions)
	case name == "enter":
		m.submit()
	case m.question == nil && m.editor.navigateHistory(name):
		m.suggestions = nil
	default:
		m.editor.update(key)
		m.updateSuggestions()
	}
	return nil
}

// interrupt cancels the current operation, and moves queued inputs back to the editor.
func (m *model) interrupt() {
	m.cancelOperation()
	m.closeQuestion()
	for i := len(m.queue) - 1; i >= 0; i-- {
		m.editor.prepend(m.queue[i].input.Typed)
	}
	m.queue = nil
}

func (m *model) clearOrExit(wasArmed bool) {
	switch {
	case !m.editor.isEmpty():
		m.editor.popInput(true)
		m.suggestions = nil
	case wasArmed:
		m.deliverReply(reply{err: ErrInterrupted})
	default:
		m.exitArmed = true
	}
}

func (m *model) submit() {
	if m.question == nil && m.editor.continueLine() {
		return
	}
	m.suggestions = nil
	input := m.editor.popInput(m.question == nil)
	if m.question != nil || strings.TrimSpace(input.Text) != "" {
		m.deliverReply(reply{input: input})
	}
}

func (m *model) deliverReply(r reply) {
	if m.question == nil {
		m.queue = append(m.queue, r)
		return
	}
	m.question.replies <- r
	m.closeQuestion()
}

func (m *model) openQuestion(prompt string, replies chan<- reply) {
	m.question, m.suggestions = &question{prompt, replies, m.editor.popInput(false).Typed}, nil
}

func (m *model) closeQuestion() {
	if m.question != nil {
		m.editor.setText(m.question.draft)
		m.question = nil
	}
}

func (m *model) updateSuggestions() {
	if m.question == nil && m.getSuggestions != nil {
		m.suggestions, m.selected = m.getSuggestions(m.editor.getTextBeforeCursor()), 0
	}
}

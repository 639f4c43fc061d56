// Package screen implements the chat's terminal interface: finished lines go to the normal scrollback, above a live
// region, an editor and a status line.
package screen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// ErrInterrupted is returned by ReadInput when the user exits with Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Options configure a Screen.
type Options struct {
	In      io.Reader
	Out     io.Writer
	Color   bool
	History []string // earlier inputs, oldest first
	// Suggest returns completions for the text before the cursor. It must not block.
	Suggest func(before string) []Suggestion
}

// A Suggestion replaces Word, which ends at the cursor, with Text.
type Suggestion struct{ Word, Text, Note string }

// An Input is a message that the user submitted.
type Input struct {
	Typed string // with a placeholder for each long paste
	Text  string // with the pastes expanded
}

// LiveRegion is the content of the live region. Like all text passed to a Screen, it must already be escaped.
type LiveRegion struct {
	Lines []string
	Tasks []Task
}

// A Task is a line with a spinner and the elapsed time.
type Task struct {
	Label, Progress string
	Since           time.Time
}

// A Screen is the interface of the function passed to Run. It is safe for concurrent use.
type Screen struct {
	Palette
	program    *tea.Program
	width      atomic.Int32
	printMu    sync.Mutex
	promptLock chan struct{} // a cancellable mutex, held while a prompt is open
}

// A modelUpdate is a message that modifies the model on the UI goroutine.
type modelUpdate func(*model)

// Run controls the terminal until session returns.
func Run(ctx context.Context, opts Options, session func(context.Context, *Screen) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &Screen{Palette: Palette(opts.Color), promptLock: make(chan struct{}, 1)}
	width, height := 80, 24
	if file, ok := opts.Out.(*os.File); ok {
		if w, h, err := term.GetSize(int(file.Fd())); err == nil && w > 0 {
			width, height = w, h
		}
	}
	s.program = tea.NewProgram(newModel(s, opts, width, height),
		tea.WithInput(opts.In), tea.WithOutput(opts.Out), tea.WithWindowSize(width, height), tea.WithoutSignalHandler())
	sessionErr := make(chan error, 1)
	go func() {
		sessionErr <- session(ctx, s)
		s.send(func(m *model) { m.closed = true })
		s.program.Quit()
	}()
	_, err := s.program.Run()
	cancel()
	return errors.Join(err, <-sessionErr)
}

func (s *Screen) send(c modelUpdate) { s.program.Send(c) }

// Width returns the maximum width of a line, in columns.
func (s *Screen) Width() int { return int(s.width.Load()) - 1 }

// Print adds lines to the scrollback.
func (s *Screen) Print(lines ...string) {
	s.printMu.Lock()
	defer s.printMu.Unlock()
	for batch := range slices.Chunk(lines, 500) {
		var out strings.Builder
		for _, line := range batch {
			// If the terminal wrapped a wide character at the edge, the renderer's row count would be wrong.
			line = strings.ReplaceAll(line, "\t", "    ")
			if strings.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
				line = ansi.Hardwrap(line, s.Width(), true)
			}
			out.WriteString(line + "\n")
		}
		s.program.Println(cmp.Or(strings.TrimSuffix(out.String(), "\n"), " ")) // the renderer skips an empty text
	}
}

// SetLiveRegion replaces the live region.
func (s *Screen) SetLiveRegion(live LiveRegion) { s.send(func(m *model) { m.liveRegion = live }) }

// SetStatus replaces the status line.
func (s *Screen) SetStatus(name, detail string) {
	s.send(func(m *model) { m.name, m.detail = name, detail })
}

// RefreshSuggestions calls Options.Suggest again, after its data has changed.
func (s *Screen) RefreshSuggestions() { s.send((*model).updateSuggestions) }

// RestoreInput puts an unsent input back into the editor.
func (s *Screen) RestoreInput(input Input) { s.send(func(m *model) { m.editor.prepend(input.Typed) }) }

// BeginOperation returns a context that Esc cancels. Inputs that are submitted before done is called are queued.
func (s *Screen) BeginOperation(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	s.send(func(m *model) { m.cancelOperation = cancel })
	return ctx, func() {
		cancel()
		s.send(func(m *model) { m.cancelOperation, m.liveRegion = nil, LiveRegion{} })
	}
}

type reply struct {
	input Input
	err   error
}

// ReadInput waits for an input. It returns io.EOF or ErrInterrupted when the user exits.
func (s *Screen) ReadInput(ctx context.Context) (Input, error) {
	replies := make(chan reply, 1)
	s.send(func(m *model) { m.reader = replies })
	return awaitReply(ctx, replies)
}

// Prompt shows a prompt above an empty editor, and returns the answer, or io.EOF for Ctrl-D.
// Text that was typed before the prompt appeared is not part of the answer.
func (s *Screen) Prompt(ctx context.Context, prompt string) (string, error) {
	select {
	case s.promptLock <- struct{}{}:
		defer func() { <-s.promptLock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	replies := make(chan reply, 1)
	s.send(func(m *model) { m.openQuestion(prompt, replies) })
	defer s.send((*model).closeQuestion)
	answer, err := awaitReply(ctx, replies)
	return answer.Text, err
}

func awaitReply(ctx context.Context, replies <-chan reply) (Input, error) {
	select {
	case r := <-replies:
		return r.input, r.err
	case <-ctx.Done():
		return Input{}, ctx.Err()
	}
}

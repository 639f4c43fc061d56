package console

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// An replyWriter writes a model's streamed text. A nil pointer writes nothing.
type replyWriter struct {
	out      io.Writer
	markdown *markdown.Stream // nil for plain text
	// unfinished is the output after the last final line. With Markdown, it may be redrawn.
	unfinished string
	pendingCR  string // a trailing CR, withheld because the next chunk may start with LF
}

// newReplyWriter returns a writer to out. It renders Markdown if live is set and out is a color terminal.
func newReplyWriter(out io.Writer, isLive bool) *replyWriter {
	if out == nil {
		return nil
	}
	w := &replyWriter{out: out}
	if columns, _ := getTerminalSize(out); isLive && columns > 1 && isColorEnabled() {
		w.markdown = markdown.NewStream(markdown.Options{Width: columns - 1, Color: true})
	}
	return w
}

// getTerminalSize returns the size of the terminal out, or zeros if it is unknown.
func getTerminalSize(out io.Writer) (columns, rows int) {
	if file, ok := out.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil {
			return columns, rows
		}
	}
	return 0, 0
}

func (w *replyWriter) write(chunk string) {
	if w.markdown != nil {
		columns, rows := getTerminalSize(w.out)
		w.markdown.SetWidth(max(columns-1, 1))
		finalLines, pending := w.markdown.Write(chunk), w.markdown.Pending()
		// Lines that have scrolled off the screen cannot be redrawn.
		w.draw(finalLines, pending[:min(len(pending), max(rows-1, 1))])
		return
	}
	chunk, w.pendingCR = w.pendingCR+chunk, ""
	if rest, ok := strings.CutSuffix(chunk, "\r"); ok {
		chunk, w.pendingCR = rest, "\r"
	}
	if chunk != "" {
		fmt.Fprint(w.out, text.EscapeControlChars(chunk))
		w.unfinished = chunk[strings.LastIndexByte(chunk, '\n')+1:]
	}
}

// draw replaces the unfinished lines with settled and pending. It erases nothing if the new text extends the old.
func (w *replyWriter) draw(finalLines, pending []string) {
	unfinished := strings.Join(pending, "\n")
	pendingText := unfinished
	if len(finalLines) > 0 {
		pendingText = strings.Join(finalLines, "\n") + "\n" + unfinished
	}
	rest, extends := strings.CutPrefix(pendingText, w.unfinished)
	if !extends {
		rest = "\r" + ansi.EraseScreenBelow + pendingText
		if strings.Contains(w.unfinished, "\n") {
			rest = ansi.CursorUp(strings.Count(w.unfinished, "\n")) + rest
		}
	}
	fmt.Fprint(w.out, rest)
	w.unfinished = unfinished
}

func (w *replyWriter) isMidLine() bool { return w != nil && w.unfinished != "" }

// flush flushes the reply, and moves the cursor to the start of an empty line.
func (w *replyWriter) flush() {
	switch {
	case w == nil:
	case w.markdown != nil:
		w.draw(w.markdown.Flush(), nil)
	default:
		if w.isMidLine() {
			fmt.Fprintln(w.out)
		}
		w.unfinished, w.pendingCR = "", ""
	}
}

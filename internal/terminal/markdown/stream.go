// Package markdown renders streamed Markdown for a terminal. Each line is emitted once, when further input cannot
// change it, so it can be written directly to the scrollback. Control characters in the input are escaped.
package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/v2/parser"
)

// Options describe the terminal.
type Options struct {
	Width int  // columns
	Color bool // if false, the output has no escape sequences, and keeps delimiters such as **
}

// A Stream renders a sequence of texts incrementally. Flush ends each text.
type Stream struct {
	opts, next        Options
	parser            parser.Parser
	source            []byte // from the start of the first block that is still open
	parsedLength      int    // the length of source at the last rendering
	emittedLineCount  int    // the number of lines of source that have been emitted
	hasPrecedingBlock bool   // other blocks precede source
	pending           []string
}

// NewStream returns an empty Stream.
func NewStream(opts Options) *Stream {
	return &Stream{opts: opts, next: opts, parser: newParser()}
}

// Render renders a complete text.
func Render(source string, opts Options) []string {
	s := NewStream(opts)
	s.source = []byte(source)
	return s.Flush()
}

// SetWidth changes the width from the next block on.
func (s *Stream) SetWidth(width int) { s.next.Width = width }

// Write appends piece, and returns the lines that have become final.
func (s *Stream) Write(chunk string) []string {
	s.source = append(s.source, chunk...)
	// An open block is rendered again from its start, so a long block is rendered less often.
	if len(s.source) > 1000 && len(s.source)-s.parsedLength < len(s.source)/32 {
		return nil
	}
	s.parsedLength = len(s.source)
	rendered := s.render(s.source[:measureStablePrefix(s.source)])
	finalCount := max(rendered.finalLineCount, s.emittedLineCount)
	lines := rendered.lines[min(s.emittedLineCount, len(rendered.lines)):min(finalCount, len(rendered.lines))]
	s.emittedLineCount, s.pending = finalCount, rendered.lines[min(finalCount, len(rendered.lines)):]
	if rendered.lastBlockOffset > 0 && rendered.lastBlockLine <= finalCount {
		s.source = s.source[rendered.lastBlockOffset:]
		s.parsedLength, s.emittedLineCount = len(s.source), finalCount-rendered.lastBlockLine
		s.hasPrecedingBlock = s.hasPrecedingBlock || rendered.lastBlockLine > 0
	}
	return lines
}

// Pending returns the current rendering of the lines that are not final, for a display that can redraw them.
func (s *Stream) Pending() []string {
	if measureStablePrefix(s.source) == len(s.source) || s.parsedLength < len(s.source) {
		return s.pending
	}
	lines := s.render(s.source).lines
	return lines[min(s.emittedLineCount, len(lines)):]
}

// Flush ends the text and returns its remaining lines.
func (s *Stream) Flush() []string {
	lines := s.render(s.source).lines
	lines = lines[min(s.emittedLineCount, len(lines)):]
	*s = Stream{opts: s.next, next: s.next, parser: s.parser}
	return lines
}

// measureStablePrefix returns the length of source, excluding an incomplete last line whose block type is still
// ambiguous.
func measureStablePrefix(source []byte) int {
	start := bytes.LastIndexByte(source, '\n') + 1
	line := string(source[start:])
	if strings.Contains(line, "```") || len(strings.TrimLeft(line, " \t\r>#*-+_~`|:.)0123456789")) < 4 {
		return start
	}
	return len(source)
}

func (s *Stream) render(source []byte) *renderer {
	if s.emittedLineCount == 0 {
		s.opts = s.next
	}
	r := &renderer{Options: s.opts, source: source}
	r.renderDocument(s.parser.Parse(source), s.hasPrecedingBlock)
	return r
}

// Package stacktrace extracts the frames that identify a bug from the stack traces of common runtimes.
package stacktrace

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// maxFrames is the number of innermost frames of one exception that identify it.
const maxFrames = 3

type frame struct{ file, function []byte }

// A frameList contains the innermost frames of one exception, innermost first.
type frameList struct {
	frames [maxFrames]frame
	count  int
}

// add records f, which is further in than the earlier frames if isInner is set. It skips direct recursion.
func (l *frameList) add(f frame, isInner bool) {
	neighbour := max(l.count-1, 0)
	if isInner {
		neighbour = 0
	}
	switch {
	case bytes.Equal(l.frames[neighbour].function, f.function) && bytes.Equal(l.frames[neighbour].file, f.file):
	case isInner:
		copy(l.frames[1:], l.frames[:])
		l.frames[0], l.count = f, min(l.count+1, maxFrames)
	case l.count < maxFrames:
		l.frames[l.count] = f
		l.count++
	}
}

// A frameChain contains the frames of the first and the last exception of a chain of causes.
type frameChain struct{ first, last, current frameList }

func (c *frameChain) endException() {
	switch {
	case c.current.count == 0:
	case c.first.count == 0:
		c.first = c.current
	default:
		c.last = c.current
	}
	c.current = frameList{}
}

// A Parser collects the frames of one stack trace. It refers to the lines that it is given.
type Parser struct {
	application, library frameChain
	hasFrames            bool
	isSkipping           bool // inside a suppressed exception or another goroutine
	isGo                 bool
	isGoPanic            bool
	previousLine         []byte
	phpFile              []byte // the file that defines the function of the next PHP frame, or nil
}

// Reset prepares p for another trace.
func (p *Parser) Reset() { *p = Parser{} }

// HasFrames reports whether any line so far was a frame.
func (p *Parser) HasFrames() bool { return p.hasFrames }

// IsGo reports whether the trace is Go's, which has no exception line.
func (p *Parser) IsGo() bool { return p.isGo }

// AddFirstLine records the location in the first line of an entry, if that is a Rust panic or a PHP exception.
func (p *Parser) AddFirstLine(line []byte) {
	p.phpFile = FindPHPFile(line)
	_, location, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" panicked at "))
	if ascii.HasPrefix(line, "thread '") && ascii.HasSuffix(location, ":") {
		p.application.current.add(frame{file: trimPosition(location)}, false)
	}
}

// AddLine parses the next line of the trace, and reports whether it is a frame.
func (p *Parser) AddLine(line []byte) bool {
	line = bytes.TrimRight(line, " \t")
	previous := p.previousLine
	p.previousLine = line
	text := bytes.TrimLeft(line, " \t|+") // Python's exception groups have a margin
	switch {
	case ascii.HasPrefix(text, "Suppressed:"):
		p.isSkipping = true
	case ascii.HasPrefix(line, "Caused by"), ascii.SkipAny(text, 0, "traceback (", "[cause]", "--- end of inner") > 0:
		p.endException()
		p.isSkipping = false
	case ascii.HasPrefix(line, "goroutine "):
		p.isSkipping, p.isGoPanic = p.isGo, true
	case ascii.At(line, 0) == '\t' && bytes.Contains(line, []byte(".go:")):
		p.addGoFrame(previous, text)
		return true
	}
	f, isInner, ok := parseFrame(text)
	isPHPFrame := p.phpFile != nil && ascii.MatchesLayout(text, "#0")
	switch {
	case isPHPFrame && ascii.HasSuffix(text, " {main}"):
		p.addPHPFrame(frame{})
		return true
	case isPHPFrame && ok:
		p.addPHPFrame(f)
	case ok:
		p.addFrame(f, classifyOrigin(f), isInner)
	case !p.hasFrames && p.phpFile == nil:
		p.phpFile = FindPHPFile(text)
	}
	return ok
}

func (p *Parser) addGoFrame(function, location []byte) {
	p.isGo = true
	if arguments := bytes.LastIndexByte(function, '('); ascii.HasSuffix(function, ")") && arguments > 0 {
		function = function[:arguments]
	}
	// the frames so far are the recovery handler
	if !p.isSkipping && ascii.IsAny(function, "panic", "runtime.gopanic") {
		p.application, p.library, p.isGoPanic = frameChain{}, frameChain{}, true
	}
	f := frame{location[:bytes.Index(location, []byte(".go:"))+len(".go")], function}
	p.addFrame(f, classifyGoOrigin(f), false)
}

func (p *Parser) addFrame(f frame, o origin, isInner bool) {
	p.hasFrames = true
	switch {
	case p.isSkipping:
	case o == applicationCode:
		p.application.current.add(f, isInner)
	case o == libraryCode:
		p.library.current.add(f, isInner)
	}
}

func (p *Parser) endException() {
	p.application.endException()
	p.library.endException()
}

// AppendFrames appends the innermost application frames of the first and the last exception to out, one to a line.
// Library frames count only in a trace without application frames, and the runtime's never do. A Go trace without a
// panic is only the location of a logging call, and yields nothing.
func (p *Parser) AppendFrames(out []byte) []byte {
	if p.isGo && !p.isGoPanic {
		return out
	}
	p.endException()
	chain := &p.application
	if chain.first.count == 0 {
		chain = &p.library
	}
	for _, f := range slices.Concat(chain.last.frames[:chain.last.count], chain.first.frames[:chain.first.count]) {
		out = append(appendFrame(out, f), '\n')
	}
	return out
}

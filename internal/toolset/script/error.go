package script

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxMessageBytes    = 2000
	maxSourceLineBytes = 200
)

// An Error is an uncaught exception, a syntax error or an exceeded limit.
type Error struct {
	Message    string
	Line       int // 0 if unknown
	SourceLine string
	IsSyntax   bool // the script did not start
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s\n  %d | %s", e.Line, e.Message, e.Line, e.SourceLine)
}

// newError converts the engine's message and stack trace for an exception in source.
func newError(source, message, stack string, limits Limits) *Error {
	e := &Error{Message: text.Truncate(message, maxMessageBytes)}
	missingAPIPattern := regexp.MustCompile(`^ReferenceError: '?(require|fetch|process|fs|Buffer|Deno)\b|load module`)
	switch {
	// The engine throws null if it cannot allocate the exception.
	case message == "null", strings.HasPrefix(message, "InternalError: out of memory"):
		e.Message = fmt.Sprintf("the script exceeded its memory limit of %d MB", limits.MemoryBytes>>20)
	case strings.HasSuffix(message, "Error: stack overflow"):
		e.Message = "stack overflow: the recursion or nesting is too deep"
	case missingAPIPattern.MatchString(message):
		e.Message += "; a script has no modules, files, network or environment, only tools.SERVER.TOOL(arguments)"
	}
	if lines := strings.Split(source, "\n"); findStackLine(stack) > 0 {
		e.Line = min(findStackLine(stack), len(lines))
		e.SourceLine = text.Truncate(strings.TrimSpace(lines[e.Line-1]), maxSourceLineBytes)
	}
	return e
}

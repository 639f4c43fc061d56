package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// A lineKind classifies a line without regard to its neighbours.
type lineKind int8

const (
	plainLine lineKind = iota
	blank              // continues the preceding entry
	frame              // a stack frame, or the separator between two traces
	indented           // indented, but not recognised as a frame
	exception          // ValueError: no such user
	qualified          // java.io.IOException: no such user
	traceback          // the first line of a Python traceback
	crash              // a runtime's crash report, which always starts an entry
)

func (k lineKind) startsTrace() bool { return k >= exception }

func classifyLine(line []byte) lineKind {
	indent := ascii.Span(line, 0, ascii.IsBlank)
	text := line[indent:max(indent, ascii.SpanBack(line, len(line), ascii.IsBlank))]
	switch {
	case len(text) == 0:
		return blank
	case isFrame(text, indent > 0):
		return frame
	case indent > 0:
		return indented
	case !ascii.IsLetter(text[0]):
		return plainLine
	case ascii.HasPrefix(text, "Traceback (most recent"):
		return traceback
	case ascii.HasPrefix(text, "panic: "), ascii.HasPrefix(text, "fatal error: "),
		ascii.HasPrefix(text, "Exception in thread "), isRustPanic(text):
		return crash
	}
	return classifyException(text)
}

func isFrame(text []byte, indented bool) bool {
	starts := func(prefix string) bool { return ascii.HasPrefix(text, prefix) }
	switch last := text[len(text)-1]; text[0] {
	case 'a':
		return starts("at ") && (indented || last == ')')
	case 'C', 'S', '.': // Java
		return starts("Caused by:") || starts("Suppressed:") || starts("... ") || starts("Stack trace:")
	case 'F', 'D', 'T': // Python
		return starts(`File "`) || starts("During handling of the above") || starts("The above exception was")
	case 'g', 'c', 'e': // Go
		return starts("goroutine ") && last == ':' || starts("exit status ") ||
			starts("created by ") && !bytes.Contains(text, []byte(": "))
	case '[':
		return starts("[signal SIG") || starts("[cause]:") || starts("[stacktrace]")
	case 'N', '-', '#':
		return starts("Node.js v") || starts("--- End of ") || isPHPFrame(text)
	case 'n', 's': // Rust
		return starts("note: run with `RUST_BACKTRACE") || starts("note: Some details are omitted") ||
			starts("stack backtrace:")
	case '}', ']', ')':
		return len(text) <= 2
	}
	return false
}

func classifyException(line []byte) lineKind {
	name := line[:ascii.Span(line, 0, isIdentifierByte)]
	rest := line[len(name):]
	if len(rest) > 0 && rest[0] != ':' && !ascii.HasPrefix(rest, " [ERR_") && !ascii.HasPrefix(rest, " (0x") ||
		!ascii.HasSuffix(name, "Error") && !ascii.HasSuffix(name, "Exception") && !ascii.HasSuffix(name, "Throwable") {
		return plainLine
	}
	switch dot := bytes.LastIndexByte(name, '.'); {
	case !ascii.IsUpper(name[dot+1]): // a function, such as main.onError
		return plainLine
	case dot > 0:
		return qualified
	}
	return exception
}

func isIdentifierByte(c byte) bool { return ascii.IsAlnum(c) || c == '.' || c == '$' || c == '_' }

func isRustPanic(line []byte) bool {
	return ascii.HasPrefix(line, "thread '") && bytes.Contains(line, []byte(" panicked at "))
}

func isPHPFrame(text []byte) bool {
	end := ascii.Span(text, 1, ascii.IsDigit)
	return ascii.At(text, 0) == '#' && end > 1 &&
		(ascii.SkipAny(text, end, " /", " {main}", " [internal") > end || ascii.At(text, end+3) == '\\')
}

package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// cutRubyHeader splits an error or fatal line of Ruby's Logger, "F, [TIME #PID] FATAL -- : [TAG] message". writer is
// the text from the process ID to the message. For any other line, writer is nil and message is line.
func cutRubyHeader(line []byte) (writer, message []byte) {
	if !ascii.HasPrefix(line, "F, [") && !ascii.HasPrefix(line, "E, [") {
		return nil, line
	}
	header, tagged, ok := bytes.Cut(line, []byte(": "))
	start := bytes.IndexByte(header, '#')
	if !ok || start < 0 {
		return nil, line
	}
	message = TrimRequestTags(tagged)
	return bytes.TrimSpace(line[start : len(line)-len(message)]), message
}

// isRubyTraceLine reports whether message is a frame or an excerpt of a template's source.
func isRubyTraceLine(message []byte) bool {
	location, function, ok := bytes.Cut(message, []byte(":in "))
	isFrame := ok && ascii.IsDigit(ascii.At(location, len(location)-1)) && ascii.HasSuffix(function, "'") &&
		!bytes.Contains(function, []byte("': "))
	return isFrame || classifyLine(message) == indented
}

// repeatsRubyHeader reports whether line continues an exception that Rails logs in several calls: a blank message,
// the exception, another blank message, and the frames. following starts with the next line.
func (s *entryState) repeatsRubyHeader(line, nextLine []byte) bool {
	writer, message := cutRubyHeader(line)
	firstWriter, firstMessage := cutRubyHeader(FirstLine(s.first))
	switch {
	case writer == nil || !bytes.Equal(writer, firstWriter):
		return false
	case classifyLine(message) != blank:
		return isRubyTraceLine(message) || s.lineIndex == 1 && classifyLine(firstMessage) == blank
	}
	// A blank message that precedes an exception starts the next entry.
	nextWriter, next := cutRubyHeader(FirstLine(nextLine))
	hasOtherHeader := nextWriter == nil && ascii.MatchesLayout(next[min(1, len(next)):], ", [0000")
	return hasOtherHeader || classifyLine(next) == blank || isRubyTraceLine(next)
}

// mayRepeatRubyHeader reports whether repeatsRubyHeader can be true for line, whose previous line is above.
func mayRepeatRubyHeader(previousLine, line []byte) bool {
	writer, message := cutRubyHeader(line)
	_, previous := cutRubyHeader(previousLine)
	return writer != nil &&
		(classifyLine(message) == blank || isRubyTraceLine(message) || classifyLine(previous) == blank)
}

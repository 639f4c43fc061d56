package stacktrace

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// FindPHPFile returns the file that threw an exception, from "… in /a.php:12" or Monolog's "… at /a.php:12)", or nil.
func FindPHPFile(line []byte) []byte {
	const extension = ".php"
	line = bytes.TrimRight(line, " )")
	location := trimPosition(line)
	if len(location) == len(line) || !ascii.HasSuffix(location, extension) {
		return nil
	}
	start := max(bytes.LastIndex(location, []byte(" in ")), bytes.LastIndex(location, []byte(" at ")))
	if start < 0 {
		return nil
	}
	return location[start+len(" in "):]
}

// addPHPFrame records a numbered frame. PHP prints a function with the file of its caller, so the function's own
// file is that of the previous frame, or the file that threw the exception.
func (p *Parser) addPHPFrame(f frame) {
	f.file, p.phpFile = p.phpFile, f.file
	p.addFrame(f, classifyOrigin(f), false)
}

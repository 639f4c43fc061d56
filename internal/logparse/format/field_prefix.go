package format

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// maxPrefixFields is the number of space-separated fields that an unknown collector may write before each line.
const maxPrefixFields = 5

// detectFieldPrefix infers the envelope of an unknown collector, such as stern or `aws logs tail`, from the text
// that precedes a stack frame in sample. It returns nil if there is none.
func detectFieldPrefix(sample []byte) *envelope {
	for _, frameStart := range []string{" \tat ", "     at ", "    at ", `   File "`, " \t/"} {
		at := substring.NewLiteral(frameStart).NewSearcher(sample)(0)
		if at < 0 {
			continue
		}
		prefix := sample[bytes.LastIndexByte(sample[:at], '\n')+1 : at]
		fieldCount := len(bytes.Fields(prefix))
		if fieldCount == 0 || fieldCount > maxPrefixFields || ascii.OneOf(prefix[0], " \t{\"") ||
			severity.Classify(prefix).Level != severity.Info || severity.FindExplicit(prefix).Level != severity.None {
			continue
		}
		hasTime := timestamp.IsInHeader(prefix)
		e := &envelope{unwrap: newFieldUnwrapper(fieldCount, hasTime), hasTime: hasTime, keepsHeader: true}
		if isCommonPrefix(sample, e) {
			return e
		}
	}
	return nil
}

// newFieldUnwrapper returns the unwrapFunc for a prefix of fieldCount fields. The fields after any timestamp name
// the stream.
func newFieldUnwrapper(fieldCount int, hasTime bool) unwrapFunc {
	return func(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
		end := 0
		for range fieldCount {
			start := ascii.Span(line, end, ascii.IsBlank)
			if start == len(line) || end == 0 && start > 0 {
				return nil, nil, false
			}
			end = skipField(line, start)
		}
		timeEnd := timestamp.FindInHeader(line[:end]).End
		return skipSpace(line, end), line[timeEnd:end], hasTime == (timeEnd > 0)
	}
}

// isCommonPrefix reports whether nearly all lines of sample have the envelope e, and name only a few streams.
func isCommonPrefix(sample []byte, e *envelope) bool {
	lineCount, matchCount, streams := 0, 0, map[string]bool{}
	for line := range bytes.Lines(sample) {
		lineCount++
		if _, stream, ok := e.unwrap(nil, line); ok {
			matchCount, streams[string(stream)] = matchCount+1, true
		}
	}
	return matchCount*10 >= lineCount*9 && len(streams)*2 <= matchCount
}

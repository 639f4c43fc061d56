package entry

import (
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// getFirstText returns the first non-empty string among the fields keys of object.
func getFirstText(object jsonfield.Value, keys ...string) []byte {
	for _, key := range keys {
		if text := object.Get(key).Text(); len(text) > 0 {
			return text
		}
	}
	return nil
}

// formatStructuredTrace converts an exception whose frames are JSON values to the text that its runtime would print.
// It supports Log4j 2, Monolog and structlog, and returns nil for anything else.
func formatStructuredTrace(exception jsonfield.Value) []byte {
	var frames []byte
	for frame := range exception.Get("extendedStackTrace").Elements() {
		frames = fmt.Appendf(frames, "\tat %s.%s(%s)\n",
			frame.Get("class").Text(), frame.Get("method").Text(), frame.Get("file").Text())
	}
	for frame := range exception.Get("frames").Elements() {
		frames = fmt.Appendf(frames, "  File \"%s\", line 0, in %s\n", frame.Get("filename").Text(),
			frame.Get("name").Text())
	}
	if location := exception.Get("file").Text(); len(location) > 0 {
		frames = fmt.Appendf(frames, "\tat %s\n", location)
	}
	for location := range exception.Get("trace").Elements() {
		frames = fmt.Appendf(frames, "\tat %s\n", location.Text())
	}
	typeName := getFirstText(exception, "name", "class", "exc_type", "type")
	if frames == nil || typeName == nil {
		return nil
	}
	return fmt.Appendf(nil, "%s: %s\n%s", typeName, FirstLine(exception.Get("exc_value").Text()), frames)
}

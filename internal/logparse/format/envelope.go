package format

import (
	"bytes"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// An unwrapFunc returns the program's output in line and the name of its writer. It may append to buffer.
// A nil payload with ok set means that the line has no content.
type unwrapFunc func(buffer *[]byte, line []byte) (payload, stream []byte, ok bool)

// An envelope is the wrapping that a collector adds to each line of a program's output.
type envelope struct {
	unwrap unwrapFunc
	// minPercent is the share of sampled lines that must match. With 0, one line is enough.
	minPercent int
	// confirm, if set, is a further condition on the sampled records.
	confirm         func(records []Record) bool
	hasTime         bool
	keepsHeader     bool   // the envelope has a level or a program name, which Record.Outer preserves
	lineSeparator   string // the collector's escape for a line break in the payload
	detectFragments func(sample []byte) *fragmentSyntax
}

// getEnvelopes returns the known envelopes in the order in which they are tried.
var getEnvelopes = sync.OnceValue(func() []*envelope {
	return []*envelope{
		// CRI: containerd and CRI-O.
		{unwrap: unwrapCRI, hasTime: true, detectFragments: detectCRIFragments},
		// Docker's json-file driver, Fluentd and Fluent Bit.
		{unwrap: newJSONUnwrapper("log", "", "stream", "container_id"), hasTime: true,
			detectFragments: detectDockerFragments},
		// journalctl -o json.
		{unwrap: newJSONUnwrapper("MESSAGE", "__REALTIME_TIMESTAMP", "_PID", "SYSLOG_IDENTIFIER", "CONTAINER_ID"),
			hasTime: true, keepsHeader: true},
		// Google Cloud Logging.
		{unwrap: newJSONUnwrapper("textPayload", "", "logName", "resource"), hasTime: true, keepsHeader: true},
		// CloudWatch Logs.
		{unwrap: newJSONUnwrapper("message", "ingestionTime", "logStreamName"), hasTime: true, keepsHeader: true},
		// Vector and Filebeat on container logs.
		{unwrap: newJSONUnwrapper("message", "stream", "stream", "file", "container_id", "kubernetes"),
			minPercent: 50, hasTime: true, keepsHeader: true},
		// kubectl logs --prefix.
		{unwrap: unwrapKubectlPrefix},
		// docker compose logs, docker service logs and pm2 logs.
		{unwrap: unwrapComposePrefix, confirm: confirmComposePrefix},
		// syslog (RFC 3164 and RFC 5424), journalctl's text output and Heroku.
		{unwrap: unwrapSyslog, minPercent: 50, hasTime: true, keepsHeader: true, lineSeparator: "#012"},
		// docker logs --timestamps, kubectl logs --timestamps and CI job logs.
		{unwrap: unwrapTimePrefix, minPercent: 90, confirm: confirmTimePrefix, hasTime: true},
	}
})

// detectEnvelope returns the outermost envelope of records, or nil.
func detectEnvelope(records []Record) *envelope {
	const maxSampledRecords = 24
	var sampled []Record
	for i := 0; i < len(records); i += 1 + len(records)/maxSampledRecords {
		sampled = append(sampled, records[i])
	}
	var buffer []byte
	for _, e := range getEnvelopes() {
		matchCount := 0
		for _, record := range sampled {
			if _, _, ok := e.unwrap(&buffer, record.Text); ok {
				matchCount++
			}
		}
		if matchCount > 0 && matchCount*100 >= e.minPercent*len(sampled) &&
			(e.confirm == nil || e.confirm(records)) {
			return e
		}
	}
	return nil
}

func skipField(line []byte, start int) int {
	return ascii.Span(line, start, func(c byte) bool { return c > ' ' })
}

// skipSpace returns line after the single space at line[at].
func skipSpace(line []byte, at int) []byte { return line[min(at+1, len(line)):] }

func startsWithRFC3339(line []byte) bool { return ascii.MatchesLayout(line, "0000-00-00T00:00:00") }

// findCRITag returns the offset of the F or P in "TIME stdout F payload", or -1.
func findCRITag(line []byte) int {
	if !startsWithRFC3339(line) {
		return -1
	}
	at := skipField(line, 19)
	tag := ascii.SkipAny(line, at, " stdout ", " stderr ")
	if tag == at || !ascii.OneOf(ascii.At(line, tag), "FP") || ascii.At(line, tag+1) > ' ' {
		return -1
	}
	return tag
}

func unwrapCRI(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
	tag := findCRITag(line)
	if tag < 0 {
		return nil, nil, false
	}
	payload = skipSpace(line, tag+1)
	if line[tag] == 'P' && len(payload) == 0 {
		return nil, nil, true
	}
	return payload, line[tag-len("stdout ") : tag], true
}

// newJSONUnwrapper returns the unwrapFunc for JSON records that have the payload in the field payloadKey and,
// unless it is empty, a field requiredKey. The fields streamKeys identify the writer.
func newJSONUnwrapper(payloadKey, requiredKey string, streamKeys ...string) unwrapFunc {
	quotedKey := []byte(`"` + payloadKey + `"`)
	return func(buffer *[]byte, line []byte) (payload, stream []byte, ok bool) {
		if !jsonfield.IsObject(line) || !bytes.Contains(line, quotedKey) {
			return nil, nil, false
		}
		return unwrapJSON(buffer, line, payloadKey, requiredKey, streamKeys)
	}
}

func unwrapJSON(
	buffer *[]byte, line []byte, payloadKey, requiredKey string, streamKeys []string,
) (payload, stream []byte, ok bool) {
	var message jsonfield.Value
	hasRequiredKey, streamStart := requiredKey == "", len(*buffer)
	for key, value := range jsonfield.Fields(line) {
		hasRequiredKey = hasRequiredKey || string(key) == requiredKey
		switch {
		case string(key) == payloadKey:
			message = value
		case slices.Contains(streamKeys, string(key)):
			*buffer = append(*buffer, value.Raw...)
		case payloadKey != "textPayload" && severity.IsLevelKey(key): // an application's own record
			return nil, nil, false
		}
	}
	stream = (*buffer)[streamStart:]
	payload = decodePayload(buffer, message)
	switch {
	case !hasRequiredKey || payload == nil:
		return nil, nil, false
	case len(payload) == 0:
		return nil, nil, true
	}
	return StripColours(bytes.TrimRight(payload, "\r\n")), stream, true
}

// decodePayload decodes a string, or the array of bytes in which journald stores text with control characters.
func decodePayload(buffer *[]byte, message jsonfield.Value) []byte {
	if !message.IsArray() {
		return message.TextIn(buffer)
	}
	var payload []byte
	for element := range message.Elements() {
		code, _ := element.Int()
		payload = append(payload, byte(code)) //nolint:gosec // journald writes 0 to 255
	}
	return payload
}

func unwrapKubectlPrefix(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
	end := skipField(line, 0)
	if !ascii.HasPrefix(line, "[pod/") || line[end-1] != ']' {
		return nil, nil, false
	}
	return skipSpace(line, end), line[:end], true
}

func unwrapComposePrefix(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
	start := ascii.Span(line, 0, ascii.IsDigit)
	if ascii.At(line, start) == '|' { // PM2's process number
		start++
	} else {
		start = 0
	}
	end := ascii.Span(line, start, func(c byte) bool { return ascii.IsAlnum(c) || ascii.OneOf(c, "-_.@") })
	bar := ascii.Span(line, end, ascii.IsBlank)
	if !ascii.IsLetter(ascii.At(line, start)) || bar == end || ascii.At(line, bar) != '|' ||
		ascii.At(line, bar+1) > ' ' ||
		severity.Parse(line[:end]) != severity.None {
		return nil, nil, false
	}
	return skipSpace(line, bar+1), line[:end], true
}

// confirmComposePrefix accepts one name with a replica number, or any names on most lines.
func confirmComposePrefix(records []Record) bool {
	matchCount := 0
	for _, record := range records {
		_, name, ok := unwrapComposePrefix(nil, record.Text)
		if !ok {
			continue
		}
		matchCount++
		number := ascii.SpanBack(name, len(name), ascii.IsDigit)
		if number < len(name) && ascii.OneOf(name[number-1], "-_") {
			return true
		}
	}
	return matchCount*2 > len(records)
}

func unwrapTimePrefix(_ *[]byte, line []byte) (payload, stream []byte, ok bool) {
	if !startsWithRFC3339(line) {
		return nil, nil, false
	}
	return skipSpace(line, skipField(line, 19)), nil, true
}

// confirmTimePrefix distinguishes a collector's timestamp from the program's own.
func confirmTimePrefix(records []Record) bool {
	nestedCount := 0
	for _, record := range records {
		payload, _, ok := unwrapTimePrefix(nil, record.Text)
		if !ok {
			continue
		}
		if ascii.SkipAny(payload, 0, "\tat ", "    at ", "   at ", `  file "`, "goroutine ") > 0 {
			return true
		}
		if ascii.MatchesLayout(record.Text[19:], ".0000000") || jsonfield.IsObject(payload) ||
			timestamp.IsInHeader(payload[:min(len(payload), 32)]) {
			nestedCount++
		}
	}
	return nestedCount*2 > len(records)
}

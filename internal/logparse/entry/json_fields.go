package entry

import (
	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
)

// maxJSONDepth limits the search through nested objects and JSON that is encoded in a string.
const maxJSONDepth = 3

// A fieldRole is the meaning of a field in a structured entry.
type fieldRole int8

const (
	otherField fieldRole = iota
	messageField
	reasonField
	requestField
	stackField
	secondaryMessageField // the message if the record has no messageField
	fieldRoleCount
)

func getFieldRole(key []byte) fieldRole {
	switch string(key) {
	case "msg", "message", "Message", "MESSAGE", "event", "@m", "@mt", "@message", "short_message", "MessageTemplate",
		"M", "body", "text":
		return messageField
	case "err", "error", "Error", "exception", "Exception", "exc_info", "error.message", "error_message",
		"errorMessage", "cause", "reason", "@x", "stack_trace":
		return reasonField
	case "method", "request_method", "request", "path", "uri", "request_uri", "url", "RequestMethod", "RequestPath",
		"requestMethod", "requestUrl", "ClientRequestMethod", "ClientRequestURI", "httpRequest":
		return requestField
	case "stack", "stacktrace", "stackTrace", "StackTrace", "traceback", "backtrace", "error.stack", "error.stack_trace",
		"exception.stacktrace", "full_message", "exc_text", "throwable", "thrown":
		return stackField
	case "stringValue", "textPayload", "eventMessage", "RenderedMessage", "Body", "Msg", "log", "logMessage",
		"log_message", "description", "content":
		return secondaryMessageField
	}
	return otherField
}

// IsReasonKey reports whether the field named key describes the failure, so that its value is not a parameter.
func IsReasonKey(key []byte) bool {
	role := getFieldRole(key)
	return role == reasonField || role == messageField
}

// jsonFields contains the first and the last value of each role in one object, and the objects nested in it.
type jsonFields struct {
	texts    [fieldRoleCount][2][]byte
	objects  [fieldRoleCount]jsonfield.Value
	wrappers []jsonfield.Value
}

func (f *jsonFields) has(role fieldRole) bool { return len(f.texts[role][0])+len(f.texts[role][1]) > 0 }

func (f *jsonFields) add(key []byte, value jsonfield.Value, buffer *[]byte) {
	role := getFieldRole(key)
	texts := &f.texts[role]
	switch {
	case jsonfield.IsWrapperKey(key) && (value.IsObject() || value.IsArray()):
		f.wrappers = append(f.wrappers, value)
	case role == otherField:
	case value.IsObject():
		f.objects[role] = value
		if role == messageField || role == reasonField { // such as pino's err
			*texts = [2][]byte{value.Get("type").TextIn(buffer), value.Get("message").TextIn(buffer)}
		}
	case value.IsArray() && role == reasonField: // structlog lists the exceptions of a chain
		for element := range value.Elements() {
			f.objects[role] = element
			break
		}
	case value.IsArray() && role == stackField: // one frame to an element
		for element := range value.Elements() {
			texts[0] = append(append(texts[0], element.Text()...), '\n')
		}
	case len(texts[0]) == 0:
		texts[0] = value.TextIn(buffer)
	default:
		texts[1] = value.TextIn(buffer)
	}
}

// collectFields reads an object, or OpenTelemetry's array of {"key": …, "value": {"stringValue": …}}.
func (m *Message) collectFields(container jsonfield.Value) (fields jsonFields) {
	for key, value := range jsonfield.Fields(container.Raw) {
		fields.add(key, value, &m.buffer)
	}
	for attribute := range container.Elements() {
		key := attribute.Get("key").Text()
		if ascii.IsAny(key, "exception.type", "exception.message") {
			key = []byte("exception")
		}
		fields.add(key, attribute.Get("value").Get("stringValue"), &m.buffer)
	}
	return fields
}

package entry

import (
	"bytes"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// parseJSON adds the message, the errors and the stack trace of a record that is nested depth levels deep.
func (m *Message) parseJSON(object []byte, depth int) {
	start := len(m.Parts)
	fields := m.collectFields(jsonfield.Value{Raw: object})
	switch {
	case isGenericAccessMessage(fields.texts[messageField][0]) && fields.objects[requestField].IsObject():
		m.Status = jsonfield.Value{Raw: object}.Get("status").Raw
		m.addRequest(&fields)
	case fields.has(messageField):
		m.Status = nil
		m.addMessages(fields.texts[messageField], depth)
	case !m.addNestedMessage(&fields, depth):
		m.addRequest(&fields)
	}
	m.addReasons(&fields, depth)
	if len(m.Parts) == start {
		m.addStringValues(object, fields.texts[secondaryMessageField][0], depth)
	}
}

// isGenericAccessMessage recognises Caddy's message, which is the same for every request.
func isGenericAccessMessage(message []byte) bool { return string(message) == "handled request" }

func (m *Message) addRequest(fields *jsonFields) {
	texts := fields.texts[requestField]
	if !fields.has(requestField) {
		texts = m.collectFields(fields.objects[requestField]).texts[requestField]
		if _, url, ok := bytes.Cut(texts[1], []byte("://")); ok {
			texts[1] = url[max(bytes.IndexByte(url, '/'), 0):]
		}
	}
	m.addFirstLines(texts)
}

// addMessages adds texts, decoding any that is another logger's JSON record.
func (m *Message) addMessages(texts [2][]byte, depth int) {
	if depth < maxJSONDepth && jsonfield.IsObject(texts[0]) {
		if inner := m.collectFields(jsonfield.Value{Raw: texts[0]}); inner.has(messageField) || inner.has(reasonField) {
			m.parseJSON(texts[0], depth+1)
			return
		}
	}
	m.addFirstLines(texts)
	for _, text := range texts {
		m.parseEmbeddedTrace(text)
	}
	if _, rest, ok := bytes.Cut(bytes.TrimSpace(texts[0]), []byte("\n")); ok && m.NextLine == nil {
		m.NextLine = FirstLine(bytes.TrimSpace(rest))
	}
}

// addNestedMessage adds the message in an object-valued message field or a wrapper, and reports whether there is one.
func (m *Message) addNestedMessage(fields *jsonFields, depth int) bool {
	if depth == maxJSONDepth {
		return false
	}
	candidates := append([]jsonfield.Value{fields.objects[messageField], fields.objects[secondaryMessageField]},
		fields.wrappers...)
	for _, candidate := range candidates {
		if values := candidate.Get("kvlistValue").Get("values"); values.IsArray() { // OpenTelemetry's map
			candidate = values
		}
		nestedFields := m.collectFields(candidate)
		texts := nestedFields.texts[messageField]
		if !nestedFields.has(messageField) {
			texts = nestedFields.texts[secondaryMessageField]
		}
		start := len(m.Parts)
		m.addMessages(texts, depth+1)
		if len(m.Parts) > start || m.addNestedMessage(&nestedFields, depth+1) {
			m.Status = nil
			return true
		}
	}
	return false
}

// addReasons adds the errors and stack traces of an object, and of the error objects and wrappers in it.
func (m *Message) addReasons(fields *jsonFields, depth int) {
	m.addFirstLines(fields.texts[reasonField])
	for _, text := range slices.Concat(fields.texts[reasonField][:], fields.texts[stackField][:]) {
		m.parseEmbeddedTrace(text)
	}
	if depth == maxJSONDepth {
		return
	}
	for _, errorObject := range []jsonfield.Value{fields.objects[reasonField], fields.objects[stackField]} {
		if !errorObject.IsObject() {
			continue
		}
		nestedFields := m.collectFields(errorObject)
		if !fields.has(reasonField) {
			m.addFirstLines(nestedFields.texts[messageField])
			m.addFirstLines([2][]byte{errorObject.Get("value").Text()}) // Loguru
		}
		m.parseEmbeddedTrace(nestedFields.texts[stackField][0])
		m.parseEmbeddedTrace(formatStructuredTrace(errorObject))
		m.parseEmbeddedTrace(errorObject.Get("stack_trace").TextIn(&m.buffer))
	}
	for _, wrapper := range fields.wrappers {
		nestedFields := m.collectFields(wrapper)
		m.addReasons(&nestedFields, depth+1)
	}
}

// addStringValues describes a record without a known message field by its first strings. If those do not include
// secondary, or a message in any nested object, it uses that instead.
func (m *Message) addStringValues(object, secondary []byte, depth int) {
	const maxValues = 4
	start := len(m.Parts)
	var unknownFields jsonFields
	for _, value := range jsonfield.Fields(object) {
		text := value.TextIn(&m.buffer)
		if value.IsObject() || jsonfield.IsObject(text) {
			unknownFields.wrappers = append(unknownFields.wrappers,
				jsonfield.Value{Raw: selectNonEmpty(text, value.Raw)})
		}
		if len(m.Parts) < start+maxValues && severity.Parse(text) == severity.None && !timestamp.IsInHeader(text) {
			m.addFirstLines([2][]byte{text})
		}
	}
	values := slices.Clone(m.Parts[start:])
	m.Parts = m.Parts[:start]
	switch {
	case m.addNestedMessage(&unknownFields, depth):
	case len(secondary) == 0 || slices.ContainsFunc(values, func(v []byte) bool { return bytes.Equal(v, secondary) }):
		m.Parts = append(m.Parts, values...)
	default:
		m.addMessages([2][]byte{secondary}, depth)
	}
}

func selectNonEmpty(preferred, fallback []byte) []byte {
	if len(preferred) > 0 {
		return preferred
	}
	return fallback
}

// addFirstLines adds the first line of each non-empty text, or the last line of a Python traceback.
func (m *Message) addFirstLines(texts [2][]byte) {
	for _, text := range texts {
		if len(text) == 0 {
			continue
		}
		if classifyLine(text) == traceback {
			text = bytes.TrimRight(text, "\r\n")
			text = text[bytes.LastIndexByte(text, '\n')+1:]
		}
		m.Parts = append(m.Parts, FirstLine(text))
	}
}

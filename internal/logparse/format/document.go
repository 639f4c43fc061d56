package format

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// maxDocumentDepth is the number of containers that may enclose a record.
const maxDocumentDepth = 10

// A document is JSON whose records are not one to a line: indented objects, an array, or batches such as OTLP's.
type document struct {
	recordIndent int // the indentation of the line on which the first record starts
}

func detectDocument(sample []byte) *document {
	if !startsDocument(sample) {
		return nil
	}
	d := new(document)
	start := bytes.IndexByte(sample, '{')
	if start < 0 {
		return d
	}
	end, _ := jsonfield.SkipValue(sample, start)
	isFirst := true
	findRecords(sample[start:end], start, 0, func(_ []byte, offset int) {
		if isFirst {
			line := sample[bytes.LastIndexByte(sample[:offset], '\n')+1:]
			d.recordIndent, isFirst = ascii.Span(line, 0, ascii.IsBlank), false
		}
	})
	return d
}

// startsDocument reports whether a JSON document starts on one of the first lines of sample.
func startsDocument(sample []byte) bool {
	for line := range bytes.Lines(getFirstLines(bytes.TrimSpace(sample), 4)) {
		line = bytes.TrimSpace(line)
		if string(line) == "{" || string(line) == "[" || ascii.SkipAny(line, 0, "[{", "[ {") > 0 {
			return true
		}
		for key, value := range jsonfield.Fields(line) {
			return value.IsArray() &&
				ascii.IsAny(key, "resourcelogs", "resource_logs", "records", "events", "logevents", "entries", "logs")
		}
		if timestamp.IsInHeader(line) || severity.FindExplicit(line).Level != severity.None {
			break
		}
	}
	return false
}

// startsObject reports whether line opens a record or an object that contains records.
func (d *document) startsObject(line []byte) bool {
	indent := ascii.Span(line, 0, ascii.IsBlank)
	return indent <= d.recordIndent && ascii.SkipAny(line, indent, "{", "}, {", "},{") > indent
}

func isRecord(object []byte) bool {
	for key := range jsonfield.Fields(object) {
		if timestamp.IsTimeKey(key) || severity.IsLevelKey(key) || ascii.IsAny(key, "message", "msg", "body") {
			return true
		}
	}
	return false
}

// findRecords calls visit with each record in value and its offset, and returns their number. offset is that of value.
func findRecords(value []byte, offset, depth int, visit func(record []byte, offset int)) (count int) {
	if isRecord(value) {
		visit(value, offset)
		return 1
	}
	if depth == maxDocumentDepth {
		return 0
	}
	for _, field := range jsonfield.Fields(value) {
		count += findRecords(field.Raw, offset+field.Offset, depth+1, visit)
	}
	for element := range (jsonfield.Value{Raw: value}).Elements() {
		count += findRecords(element.Raw, offset+element.Offset, depth+1, visit)
	}
	return count
}

// decode splits text at each line that starts an object, so that a truncated record cannot absorb the next ones.
func (d *document) decode(decoder *Decoder, text []byte) {
	segmentStart, segmentLine := 0, 0
	for start, index := 0, 0; start < len(text); index++ {
		line, next := LineAt(text, start)
		if d.startsObject(line) {
			decodeSegment(decoder, text[segmentStart:start], segmentLine)
			segmentStart, segmentLine = start, index
		}
		start = next
	}
	decodeSegment(decoder, text[segmentStart:], segmentLine)
}

// decodeSegment adds the records of text, which starts on the given line, and the lines of text between them.
func decodeSegment(decoder *Decoder, text []byte, line int) {
	countedOffset := 0
	add := func(record []byte, offset int) {
		line += bytes.Count(text[countedOffset:offset], []byte("\n"))
		countedOffset = offset
		record = bytes.TrimRight(record, " \t\r\n")
		decoder.addRecord(decoder.joinLines(record), line, 1+bytes.Count(record, []byte("\n")))
	}
	for at := 0; at < len(text); {
		start := ascii.Span(text, at, func(c byte) bool { return c <= ' ' || ascii.OneOf(c, ",[]}") })
		switch {
		case start == len(text):
			return
		case text[start] == '{':
			end, isComplete := jsonfield.SkipValue(text, start)
			if findRecords(text[start:end], start, 0, add) == 0 && isComplete {
				add(text[start:end], start)
			}
			at = end
		case text[start] == '"': // a field of an enclosing object
			_, at = LineAt(text, start)
		default:
			start = at + bytes.LastIndexByte(text[at:start], '\n') + 1
			var plainLine []byte
			plainLine, at = LineAt(text, start)
			add(plainLine, start)
		}
	}
}

// joinLines returns object without its line breaks and indentation.
func (d *Decoder) joinLines(object []byte) []byte {
	if bytes.IndexByte(object, '\n') < 0 {
		return object
	}
	start := len(d.buffer)
	for line := range bytes.Lines(object) {
		d.buffer = append(d.buffer, bytes.TrimSpace(line)...)
	}
	return d.buffer[start:]
}

// Package format detects the layers of a log file and decodes them: the records (lines, CSV or W3C rows, or the
// objects of a JSON document), then the envelopes that collectors add to each record.
package format

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// SampleSize is the number of bytes at the start of a file from which its format is detected.
const SampleSize = 64 << 10

// A Format describes the layers of one file. The zero value is plain text or JSON lines.
type Format struct {
	table     *table
	document  *document
	envelopes []*envelope // outermost first
	fragments *fragmentSyntax

	// Access is the layout of the file's access log lines if they are not in Common Log Format, or nil.
	Access *AccessLayout
}

// A Record is one line of a program's output. A table row or a JSON object is converted to one line of JSON.
type Record struct {
	Text []byte
	// Outer is the line including its envelope, if that has a level or a program name; otherwise nil.
	Outer []byte
	// TimeText is the line that contains the outermost timestamp.
	TimeText []byte
	// Stream identifies the writer in a file that interleaves several.
	Stream uint64
	// Line is the zero-based index of the first of LineCount lines in the decoded text.
	Line, LineCount int
	// IsContinuation is set for the second and later lines of a multi-line message in one envelope.
	IsContinuation bool
}

// Detect returns the format of a file that starts with sample.
func Detect(sample []byte) *Format {
	f := &Format{table: detectTable(sample)}
	if f.table == nil {
		f.document = detectDocument(sample)
	}
	const maxEnvelopes, maxSampledLines = 3, 200
	var decoder Decoder
	head := getFirstLines(sample, maxSampledLines)
	decoder.records = make([]Record, 0, bytes.Count(head, []byte("\n"))+1)
	records := decoder.Decode(head, f)
	for f.table == nil && len(f.envelopes) < maxEnvelopes {
		e := detectEnvelope(records)
		if e == nil {
			break
		}
		if len(f.envelopes) == 0 && e.detectFragments != nil {
			f.fragments = e.detectFragments(sample)
		}
		f.envelopes = append(f.envelopes, e)
		records = decoder.Decode(head, f)
	}
	if f.IsPlain() {
		if e := detectFieldPrefix(sample); e != nil {
			f.envelopes = []*envelope{e}
		}
	}
	f.Access = detectAccessLayout(records)
	return f
}

func getFirstLines(text []byte, count int) []byte {
	end := 0
	for ; count > 0 && end < len(text); count-- {
		_, end = LineAt(text, end)
	}
	return text[:end]
}

// IsPlain reports whether each line of the file is a record, so that it needs no Decoder.
func (f *Format) IsPlain() bool { return f.table == nil && f.document == nil && f.envelopes == nil }

// HasMultiLineRecords reports whether the file can be split only where StartsRecord is true.
func (f *Format) HasMultiLineRecords() bool { return f.table != nil || f.document != nil }

// StartsRecord reports whether line is the first line of a table row or a JSON object.
func (f *Format) StartsRecord(line []byte) bool {
	if f.table != nil {
		return f.table.startsRow(line)
	}
	return f.document.startsObject(line)
}

// LineAt returns the line at text[start] without its line break, and the offset of the next line.
func LineAt(text []byte, start int) (line []byte, next int) {
	line, next = text[start:], len(text)
	if n := bytes.IndexByte(line, '\n'); n >= 0 {
		line, next = line[:n], start+n+1
	}
	if n := len(line) - 1; n >= 0 && line[n] == '\r' {
		line = line[:n]
	}
	return line, next
}

// A Decoder converts text to records. The zero value is ready to use. It is not safe for concurrent use.
type Decoder struct {
	format  *Format
	records []Record
	buffer  []byte // the backing store of the text that is not a substring of the input
}

// Decode returns the records of text, which is in format f. They are valid until the next call.
func (d *Decoder) Decode(text []byte, f *Format) []Record {
	d.format, d.records, d.buffer = f, d.records[:0], d.buffer[:0]
	switch {
	case f.table != nil:
		f.table.decode(d, text)
	case f.document != nil:
		f.document.decode(d, text)
	default:
		for start, index := 0, 0; start < len(text); index++ {
			var line []byte
			line, start = LineAt(text, start)
			d.addRecord(line, index, 1)
		}
	}
	return d.records
}

// addRecord removes the envelopes from text, and appends one record for each line of the payload.
func (d *Decoder) addRecord(text []byte, line, lineCount int) {
	record := Record{Text: text, Line: line, LineCount: lineCount}
	separator := "\n"
	for _, e := range d.format.envelopes {
		payload, stream, ok := e.unwrap(&d.buffer, record.Text)
		if !ok {
			if e.keepsHeader && len(d.records) > 0 { // a logger wrote several lines under one header
				record.Stream = d.records[len(d.records)-1].Stream
			}
			continue
		}
		if payload == nil { // a fragment that JoinFragments moved to an earlier line
			return
		}
		if e.hasTime && record.TimeText == nil {
			record.TimeText = record.Text
		}
		record.Outer = nil
		if e.keepsHeader {
			record.Outer = record.Text
		}
		if e.lineSeparator != "" {
			separator = e.lineSeparator
			record.Outer, _, _ = bytes.Cut(record.Outer, []byte(separator))
		}
		record.Text, record.Stream = payload, record.Stream*31+xxhash.Sum64(stream)
	}
	if record.TimeText == nil {
		record.TimeText = record.Text
	}
	for rest, hasMore := record.Text, true; hasMore; record.IsContinuation = true {
		record.Text, rest, hasMore = bytes.Cut(rest, []byte(separator))
		if separator != "\n" && ascii.HasPrefix(record.Text, "#011") { // rsyslog's escape for a tab
			record.Text = append([]byte("\t"), record.Text[len("#011"):]...)
		}
		d.records = append(d.records, record)
	}
}

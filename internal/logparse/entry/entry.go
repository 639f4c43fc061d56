// Package entry splits log text into entries, and parses their level, message and stack trace.
package entry

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// An Entry is a log line and its continuation lines, such as a stack trace. It is valid during one call of visit.
type Entry struct {
	Text []byte // without envelopes, and not redacted
	Line int    // the zero-based index of the first line
	severity.Classification

	firstLineLength int // without the line break
	start           int // the offset in the chunk or, if the format is not plain, the index of the first record
}

// Counts contains the number of entries in a text, and how many of them have no explicit level.
type Counts struct{ Entries, WithoutLevel int }

// A Reader splits text into entries. The zero value is ready to use. It is not safe for concurrent use.
type Reader struct {
	text     []byte
	format   *format.Format
	cache    severity.Cache
	redacted []byte
	times    timeFinder
	lines    lineScanner
	assembler
}

// Each calls visit for each entry of text, which is in format f, whose level is minLevel or higher.
func (r *Reader) Each(text []byte, f *format.Format, minLevel severity.Level, visit func(*Entry)) Counts {
	r.text, r.format, r.times = text, f, timeFinder{}
	if !f.IsPlain() {
		return r.eachFromRecords(minLevel, visit)
	}
	var (
		counts     Counts
		current    Entry
		state      entryState
		classified severity.Classification
	)
	isStateCurrent := false
	r.lines.reset()
	for start, index := 0, 0; start < len(text); index++ {
		next := r.lines.findNextLine(text, start)
		line := text[start:next]
		if line[len(line)-1] == '\n' {
			line = line[:len(line)-1]
		}
		if len(line) > 0 && line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
		classification := r.cache.Get(line)
		if classification == nil {
			classified, classification = f.Access.Classify(line), &classified
			if !isStateCurrent {
				state, isStateCurrent = entryState{first: text[current.start:],
					classification: current.Classification}, true
			}
			if index > 0 && state.isContinuation(line, classified, text[next:]) {
				start = next
				continue
			}
			r.cacheClassification(line, classified)
			if classified.Source == severity.Keywords {
				counts.WithoutLevel++
			}
		}
		if current.Level >= minLevel && index > 0 {
			current.Text = text[current.start:start]
			visit(&current)
		}
		current.start, current.Line, current.Classification, isStateCurrent = start, index, *classification, false
		current.firstLineLength = len(line)
		counts.Entries++
		start = next
	}
	if current.Level >= minLevel && len(text) > 0 {
		current.Text = text[current.start:]
		visit(&current)
	}
	return counts
}

// cacheClassification caches the level of a line if every line with the same header starts an entry.
func (r *Reader) cacheClassification(line []byte, c severity.Classification) {
	rubyWriter, _ := cutRubyHeader(line)
	if c.Source == severity.Label && classifyLine(line) == plainLine && rubyWriter == nil {
		r.cache.Put(line, c)
	}
}

// Redact replaces the secrets in e.Text. The new text is valid until the next call.
func (r *Reader) Redact(e *Entry) {
	redacted, changed := redact.Bytes(r.redacted, e.Text)
	if !changed {
		return
	}
	r.redacted, e.Text, e.firstLineLength = redacted, redacted, len(FirstLine(redacted))
	reclassified := r.format.Access.Classify(FirstLine(redacted)) // redaction may have moved or removed the level field
	e.Source, e.Start, e.End = reclassified.Source, reclassified.Start, reclassified.End
}

// EachLine calls visit with the zero-based index of each line of the text that belongs to e.
func (r *Reader) EachLine(e *Entry, visit func(index int)) {
	if r.format.IsPlain() {
		for i := range 1 + bytes.Count(bytes.TrimSuffix(e.Text, []byte("\n")), []byte("\n")) {
			visit(e.Line + i)
		}
		return
	}
	for index := range r.iterateRecords(e.start) {
		for i := range r.records[index].LineCount {
			visit(r.records[index].Line + i)
		}
	}
}

// FirstLine returns the first line of text without its line break.
func FirstLine(text []byte) []byte {
	line, _ := format.LineAt(text, 0)
	return line
}

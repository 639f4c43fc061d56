package entry

import (
	"iter"

	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// An assembler builds entries from the records of interleaved streams.
type assembler struct {
	decoder format.Decoder
	records []format.Record
	links   []recordLink // parallel to records
	buffer  []byte       // the text of the current entry
}

type recordLink struct {
	next           int // the index of the next record of the same stream, or 0
	startsEntry    bool
	classification severity.Classification
}

func (r *Reader) eachFromRecords(minLevel severity.Level, visit func(*Entry)) (counts Counts) {
	r.records = r.decoder.Decode(r.text, r.format)
	r.linkStreams()
	r.markEntryStarts()
	var e Entry
	for index := range r.records {
		if !r.links[index].startsEntry {
			continue
		}
		counts.Entries++
		if inner := &r.links[index].classification; inner.Source != severity.Keywords && inner.Level < minLevel {
			continue // an envelope never overrides the program's own level
		}
		e = Entry{Line: r.records[index].Line, start: index}
		e.Text, e.Classification = r.selectFirstLine(index)
		if e.Source == severity.Keywords {
			counts.WithoutLevel++
		}
		if e.Level < minLevel {
			continue
		}
		r.buffer = append(r.buffer[:0], e.Text...)
		for continuation := range r.iterateRecords(index) {
			if continuation != index {
				r.buffer = append(append(r.buffer, '\n'), r.records[continuation].Text...)
			}
		}
		e.Text, e.firstLineLength = r.buffer, len(FirstLine(r.buffer))
		visit(&e)
	}
	return counts
}

func (a *assembler) linkStreams() {
	a.links = append(a.links[:0], make([]recordLink, len(a.records))...)
	following := map[uint64]int{}
	for index := len(a.records) - 1; index >= 0; index-- {
		stream := a.records[index].Stream
		a.links[index].next, following[stream] = following[stream], index
	}
}

// markEntryStarts splits each stream as if it were a file without envelopes.
func (r *Reader) markEntryStarts() {
	isVisited := make([]bool, len(r.records))
	for first := range r.records {
		var state entryState
		var firstRecord *format.Record
		for index := first; !isVisited[index]; index = r.links[index].next {
			isVisited[index] = true
			record, link := &r.records[index], &r.links[index]
			if record.IsContinuation {
				continue
			}
			if cached := r.cache.Get(record.Text); cached != nil {
				link.classification = *cached
			} else {
				link.classification = r.format.Access.Classify(record.Text)
				if firstRecord != nil && r.continuesEntry(&state, firstRecord, index) {
					continue
				}
				r.cacheClassification(record.Text, link.classification)
			}
			link.startsEntry, firstRecord = true, record
			state = entryState{first: record.Text, classification: link.classification}
		}
	}
}

// continuesEntry reports whether the record at index continues the entry that starts with first.
func (r *Reader) continuesEntry(state *entryState, first *format.Record, index int) bool {
	record, link := &r.records[index], &r.links[index]
	var nextLine []byte
	if link.next > 0 {
		nextLine = r.records[link.next].Text
	}
	if first.Outer != nil && record.Outer == nil { // only the first line has a header, as in a file without envelopes
		state.first = first.Outer
	}
	return state.isContinuation(record.Text, link.classification, nextLine)
}

// iterateRecords iterates over the indexes of the records in the entry whose first record is at index first.
func (a *assembler) iterateRecords(first int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for index := first; yield(index); {
			index = a.links[index].next
			if index == 0 || a.links[index].startsEntry {
				return
			}
		}
	}
}

// selectFirstLine returns the first line of the entry at index, with or without its envelope. The program's own
// level overrides the collector's, which often depends only on whether the line went to stdout or stderr.
func (r *Reader) selectFirstLine(index int) ([]byte, severity.Classification) {
	record, link := &r.records[index], &r.links[index]
	inner := link.classification
	if record.Outer == nil {
		return record.Text, inner
	}
	outerClassification := severity.Classify(record.Outer)
	var useInner bool
	if inner.Source == severity.Keywords {
		isMultiLine := link.next > 0 && !r.links[link.next].startsEntry
		kind := classifyLine(record.Text)
		useInner = kind.startsTrace() && (isMultiLine || outerClassification.Level < inner.Level)
	} else {
		useInner = inner.Level != outerClassification.Level || outerClassification.Source == severity.Keywords ||
			outerClassification.Source == severity.Derived ||
			outerClassification.Source == severity.Priority && jsonfield.IsObject(record.Text)
	}
	if useInner {
		return record.Text, inner
	}
	return record.Outer, outerClassification
}

package group

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/jsonfield"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

// A Fingerprint is a 48-bit hash of an entry's level, pattern and stack frames. Users store fingerprints in issues,
// so a change to any of its inputs must be listed in the changelog.
type Fingerprint uint64

const fingerprintDigits = 12

func (f Fingerprint) String() string { return fmt.Sprintf("%0*x", fingerprintDigits, uint64(f)) }

// ParseFingerprint parses the result of Fingerprint.String.
func ParseFingerprint(text string) (Fingerprint, error) {
	value, err := strconv.ParseUint(text, 16, 64)
	if err != nil || len(text) != fingerprintDigits {
		return 0, fmt.Errorf("fingerprint %q is not %d hexadecimal digits; copy one from summarize_logs",
			text, fingerprintDigits)
	}
	return Fingerprint(value), nil
}

// A patternKind determines which clustering rules apply to a pattern.
type patternKind int8

const (
	messagePattern  patternKind = iota
	requestPattern              // the method, route and status of an access log entry
	verbatimPattern             // a message that has no constant part, and so is never merged
)

// A Fingerprinter computes fingerprints. The zero value is ready to use. It is not safe for concurrent use.
type Fingerprinter struct {
	message    entry.Message
	input      []byte // the level's initial, the pattern and the frames
	patternEnd int
	kind       patternKind
}

// Compute returns the fingerprint of e, which must have been redacted.
func (f *Fingerprinter) Compute(e *entry.Entry) Fingerprint {
	m := &f.message
	m.Parse(e)
	isFailure := e.Level >= severity.Error && e.Source != severity.Keywords
	f.input = appendPattern(append(f.input[:0], e.Level.String()[0]), m, isFailure)
	f.kind = messagePattern
	if m.Status != nil {
		f.kind = requestPattern
	} else if len(m.Frames) == 0 && !hasLetter(f.getPattern(len(f.input))) {
		f.replaceEmptyPattern(e, isFailure)
	}
	f.patternEnd = len(f.input)
	if len(m.Frames) > 0 {
		f.input = append(append(f.input, '\n'), m.Frames...)
	}
	return Fingerprint(xxhash.Sum64(f.input) >> 16)
}

func (f *Fingerprinter) getPattern(end int) []byte { return f.input[1:end] }

func hasLetter(text []byte) bool {
	return ascii.IsLetter(ascii.At(text, 0)) || bytes.ContainsFunc(text, unicode.IsLetter)
}

// replaceEmptyPattern handles a pattern that consists of placeholders and punctuation, which would match unrelated
// entries. It uses the next line, or else the message as it was written, or else the entry's header.
func (f *Fingerprinter) replaceEmptyPattern(e *entry.Entry, isFailure bool) {
	m := &f.message
	if m.NextLine != nil {
		m.Parts = append(m.Parts, m.NextLine)
		f.input = appendPattern(f.input[:1], m, isFailure)
		if hasLetter(f.getPattern(len(f.input))) {
			return
		}
	}
	f.input, f.kind = f.input[:1], verbatimPattern
	appendVerbatim := func(text []byte) {
		text = bytes.TrimSpace(text[:min(len(text), maxPartBytes)])
		if len(f.input) > 1 && len(text) > 0 {
			f.input = append(f.input, ' ')
		}
		f.input = append(f.input, text...)
	}
	for _, part := range m.Parts {
		appendVerbatim(entry.TrimRequestTags(bytes.TrimSpace(part)))
	}
	if len(f.input) > 1 {
		return
	}
	line := entry.FirstLine(e.Text)
	if !jsonfield.IsObject(line) {
		f.input = appendPart(f.input, bytes.TrimSpace(line[:min(len(line), maxPartBytes)]), isFailure)
	}
	for key, value := range jsonfield.Fields(line) {
		if !timestamp.IsTimeKey(key) && !ascii.IsAny(key, "pid") && len(f.input) < maxPartBytes {
			appendVerbatim(fmt.Appendf(nil, "%s=%s", key, value.Raw))
		}
	}
}

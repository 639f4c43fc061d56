// Package match finds the log lines that match a query after redaction.
package match

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/wasilibs/go-re2"

	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// MaxQueryBytes is the maximum length of a query.
const MaxQueryBytes = 4000

// A Query is a compiled search. It is safe for concurrent use.
type Query struct {
	literalQuery []byte // the literal query; nil for a regular expression
	pattern      string

	// Prefilters: only a line that contains one of these can match. If both are nil, any line can.
	literal    *substring.Literal
	literalSet *substring.Set
	// A required literal may overlap redact.Mark, and so be absent from the unredacted line.
	redactFirst bool
}

// Compile compiles query as a literal string or, if isRegex is set, as a regular expression.
func Compile(query string, isRegex, ignoreCase bool) (*Query, error) {
	switch {
	case len(query) > MaxQueryBytes:
		return nil, fmt.Errorf("query is longer than %d bytes; search for a substring of it", MaxQueryBytes)
	case strings.Contains(query, "\n"):
		return nil, errors.New("query contains a line break, but matches cannot span lines; " +
			"search for one line and set context")
	case query != "" && !isRegex && !ignoreCase:
		return &Query{literalQuery: []byte(query), literal: substring.NewLiteral(query),
			redactFirst: overlapsMark(query)}, nil
	case !isRegex:
		query = regexp.QuoteMeta(query)
	}
	if ignoreCase {
		query = "(?i)" + query
	}
	tree, err := syntax.Parse(query, syntax.Perl)
	if err == nil {
		_, err = re2.Compile(query)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; query must use RE2 syntax, which has no look-around or backreferences", err)
	}
	q := &Query{pattern: query}
	literals := findRequiredLiterals(tree)
	q.redactFirst = slices.ContainsFunc(literals.texts, overlapsMark)
	if len(literals.texts) == 1 && !literals.folded {
		q.literal = substring.NewLiteral(literals.texts[0])
	} else if literals.getMinLength() >= substring.MinPatternLength {
		q.literalSet = substring.NewSet(literals.texts...)
	}
	return q, nil
}

// overlapsMark reports whether an occurrence of text could overlap redact.Mark.
func overlapsMark(text string) bool {
	text = strings.ToUpper(text)
	for n := 1; n <= len(redact.Mark); n++ {
		if strings.HasSuffix(text, redact.Mark[:n]) || strings.HasPrefix(text, redact.Mark[len(redact.Mark)-n:]) {
			return true
		}
	}
	return strings.Contains(text, redact.Mark) || strings.Contains(redact.Mark, text)
}

// A Finder executes a Query. It is not safe for concurrent use.
type Finder struct {
	*Query
	engine   *re2.Regexp
	redacted []byte
}

// NewFinder returns a Finder with its own regular expression engine, which avoids lock contention.
func (q *Query) NewFinder() *Finder {
	f := &Finder{Query: q}
	if q.literalQuery == nil {
		f.engine = re2.MustCompile(q.pattern) // Compile validated the pattern
	}
	return f
}

// MayMatch is a prefilter: it returns false only if no line of text matches after redaction.
func (f *Finder) MayMatch(text []byte) bool { return f.newPrefilter(text)(0) >= 0 }

// EachMatch calls visit with the offset and the redacted content of each matching line of text. The caller must
// apply redact.PrivateKeys to text first, because a private key cannot be redacted line by line.
func (f *Finder) EachMatch(text []byte, visit func(start int, line []byte)) {
	next := f.newPrefilter(text)
	for from := 0; from < len(text); {
		at := next(from)
		if at < 0 {
			return
		}
		start, end := substring.LineStart(text, at), len(text)
		if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
			end = at + n
		}
		from = end + 1
		line, changed := redact.Bytes(f.redacted, bytes.TrimSuffix(text[start:end], []byte("\r")))
		if changed {
			f.redacted = line
		}
		if f.engine == nil && !changed && !f.redactFirst || f.matches(line) {
			visit(start, line)
		}
	}
}

// newPrefilter returns a function that returns an offset within the next candidate line, or -1.
func (f *Finder) newPrefilter(text []byte) func(from int) int {
	switch {
	case f.redactFirst:
	case f.literal != nil:
		return f.literal.NewSearcher(text)
	case f.literalSet != nil:
		return func(from int) int { return f.literalSet.Find(text, from, func(_, _ int) bool { return true }) }
	}
	return func(from int) int { return from }
}

func (f *Finder) matches(line []byte) bool {
	if f.engine == nil {
		return bytes.Contains(line, f.literalQuery)
	}
	return f.engine.Match(line)
}

// Index returns the offset of the first match in a line that EachMatch visited.
func (f *Finder) Index(line []byte) int {
	if f.engine == nil {
		return bytes.Index(line, f.literalQuery)
	}
	if span := f.engine.FindIndex(line); span != nil {
		return span[0]
	}
	return 0
}

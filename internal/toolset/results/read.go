package results

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Query selects a part of a stored text. Path applies first, and the other fields apply to its result.
type Query struct {
	Path    string `json:"path"`
	Grep    string `json:"grep"`
	Context int    `json:"context"` // lines around each match
	Line    int    `json:"line"`    // the 1-based start line
	Offset  int    `json:"offset"`  // the start offset in bytes, which takes precedence over Line
}

// footerBytes is the part of the budget that is reserved for the pagination hint.
const footerBytes = 200

// Read returns the result of q in at most budget bytes, with the offset of the next page if it is truncated.
func Read(text string, q Query, budget int) (string, error) {
	if q.Path = strings.TrimSpace(q.Path); q.Path != "" {
		var err error
		text, err = selectPath(text, q.Path)
		if err != nil {
			return "", err
		}
	}
	from, err := q.findStart(text)
	switch {
	case err != nil:
		return "", err
	case q.Grep != "":
		return grep(text, from, q, budget-footerBytes), nil
	}
	page := takeFirstLines(text[from:], budget-footerBytes)
	switch to := from + len(page); {
	case to < len(text):
		return fmt.Sprintf("%s\n[Bytes %d to %d of %d. Go on with offset=%d.]", page, from, to, len(text), to), nil
	case from > 0:
		return fmt.Sprintf("%s\n[Bytes %d to %d, the end.]", page, from, to), nil
	}
	return page, nil
}

func (q Query) findStart(text string) (int, error) {
	switch {
	case q.Offset < 0 || q.Line < 0 || q.Context < 0:
		return 0, errors.New("offset, line and context cannot be negative")
	case q.Offset > len(text):
		return 0, fmt.Errorf("offset %d is past the end, which is at %d", q.Offset, len(text))
	case q.Offset > 0:
		return findRuneStart(text, q.Offset), nil
	case q.Line > countLines(text):
		return 0, fmt.Errorf("line %d is past the end: there are %d", q.Line, countLines(text))
	}
	at := 0
	for range q.Line - 1 {
		at = findLineEnd(text, at) + 1
	}
	return at, nil
}

func findLineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(text)
}

// grep returns the matching lines of text from the offset from. Of a long line it returns an excerpt for each match.
func grep(text string, from int, q Query, budget int) string {
	pattern, err := regexp.Compile("(?im)" + q.Grep)
	if err != nil {
		pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(q.Grep, "\ufffd")))
	}
	g := grepper{text: text, context: min(q.Context, 100), remaining: budget, maxLineBytes: min(maxLineBytes, budget/2)}
	if getLiteralsPattern().MatchString(q.Grep) {
		g.words = strings.Split(strings.ToLower(q.Grep), "|")
	}
	g.start = strings.LastIndexByte(text[:from], '\n') + 1
	g.number = strings.Count(text[:g.start], "\n") + 1
	for g.start < len(text) {
		end := findLineEnd(text, g.start)
		if stop, ok := g.searchLine(pattern, max(from, g.start), end); !ok {
			return fmt.Sprintf("%s[More matches follow. Go on with offset=%d.]", g.out.String(), stop)
		}
		g.start, g.number = end+1, g.number+1
	}
	if g.out.Len() == 0 {
		return "[Nothing matches.]"
	}
	return g.out.String() + "[No more matches.]"
}

var getLiteralsPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w\p{Han} /:=|-]+$`) })

type grepper struct {
	words                   []string // the alternatives of the pattern, if they are all literals
	text                    string
	context                 int
	remaining, maxLineBytes int
	start, number           int // the offset and number of the current line
	lastWritten             int // the number of the last line in the output
	pendingContext          int // the number of context lines that remain to be written
	out                     strings.Builder
}

// searchLine writes the matches in text[from:end]. If they exceed the budget, it returns the next offset and false.
func (g *grepper) searchLine(pattern *regexp.Regexp, from, end int) (stop int, ok bool) {
	line := strings.TrimSuffix(g.text[g.start:end], "\r")
	if len(line) <= g.maxLineBytes {
		match := g.findMatch(pattern, line)
		switch {
		case match != nil:
			g.pendingContext = g.context
			return g.start, g.write(g.formatLeadingContext() +
				fmt.Sprintf("%d: %s\n", g.number, takeExcerpt(line, match[0], g.maxLineBytes)))
		case g.pendingContext > 0:
			g.pendingContext--
			if !g.write(fmt.Sprintf("%d- %s\n", g.number, line)) {
				g.pendingContext = 0
			}
		}
		return 0, true
	}
	const leadingBytes, trailingBytes = 150, 250
	g.pendingContext = 0
	for from < end {
		match := pattern.FindStringIndex(g.text[from:end])
		if match == nil {
			break
		}
		at := from + match[0]
		before, after := takeSuffix(g.text[g.start:at], leadingBytes), takePrefix(g.text[at:end], trailingBytes)
		if !g.write(fmt.Sprintf("%d, offset %d: …%s%s…\n", g.number, at-len(before), before, after)) {
			return at, false
		}
		// A match in the first half of this excerpt needs no excerpt of its own.
		from = at + max(len(takePrefix(after, trailingBytes/2)), 1)
	}
	return 0, true
}

// findMatch prefilters by literal, because a case-insensitive regular expression is slow.
func (g *grepper) findMatch(pattern *regexp.Regexp, line string) []int {
	if g.words != nil {
		lowercase := strings.ToLower(line)
		if !slices.ContainsFunc(g.words, func(word string) bool { return strings.Contains(lowercase, word) }) {
			return nil
		}
	}
	return pattern.FindStringIndex(line)
}

// formatLeadingContext returns the context lines before the current line that fit and are not yet in the output.
func (g *grepper) formatLeadingContext() string {
	lines, end := "", g.start
	for number := g.number - 1; number > max(g.lastWritten, g.number-g.context-1); number-- {
		start := strings.LastIndexByte(g.text[:end-1], '\n') + 1
		extended := fmt.Sprintf("%d- %s\n", number, takeExcerpt(g.text[start:end-1], 0, g.maxLineBytes/4)) + lines
		if getEncodedSize(extended) > g.maxLineBytes*3/4 {
			break
		}
		lines, end = extended, start
	}
	return lines
}

func (g *grepper) write(entry string) bool {
	if getEncodedSize(entry) > g.remaining {
		return false
	}
	g.out.WriteString(entry)
	g.remaining, g.lastWritten = g.remaining-getEncodedSize(entry), g.number
	return true
}

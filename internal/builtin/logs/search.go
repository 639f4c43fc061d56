package logs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/logparse/match"
)

const (
	maxMatches = 10_000
	maxContext = 100
)

type searchArgs struct {
	Query      *string `json:"query,omitempty" jsonschema:"The text that a line must contain, or use fingerprint"`
	Regex      bool    `json:"regex,omitempty" jsonschema:"Treat query as an RE2 regular expression"`
	IgnoreCase bool    `json:"ignore_case,omitempty"`
	scope
	Level   string `json:"level,omitempty" jsonschema:"Minimum level: fatal, error, warn, info, debug or all (default)"`
	Context *int   `json:"context,omitempty" jsonschema:"Lines to show before and after each match. Default: 0"`
	Limit   *int   `json:"limit,omitempty" jsonschema:"How many matches to return. Default: 50"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"From an earlier result, for its next page"`
}

type lineMatch struct {
	File   string   `json:"file"`
	Line   int      `json:"line"`
	Text   string   `json:"text"`
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`

	lineHash uint32
}

type searchResult struct {
	Total      int         `json:"total"`
	Matches    []lineMatch `json:"matches"`
	NextCursor string      `json:"nextCursor,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`
}

// A search is the state that the workers of one call share.
type search struct {
	queryText    string
	query        *match.Query
	listsEntries bool // the matches are the entries with a fingerprint, and not lines
	filter       *filter
	cursor       *cursor
	limit        int
	contextLines int
	isPageFull   atomic.Bool // further matches are only counted

	searchResult
	firstLineHash uint32 // of the file that is being merged
	lastMatch     cursor
	diagnostics   diagnostics
}

func newSearch(in searchArgs, now time.Time) (s *search, err error) {
	s = &search{Matches: []lineMatch{}}
	s.filter, err = newFilter(in.scope, in.Level, "all", now)
	if err != nil {
		return nil, err
	}
	if in.Query != nil {
		s.queryText = *in.Query
	} else if s.filter.selectsAll() {
		return nil, errors.New("query or fingerprint is required")
	}
	s.listsEntries = s.queryText == "" && s.filter.fingerprints != nil
	s.query, err = match.Compile(s.queryText, in.Regex, in.IgnoreCase)
	if err != nil {
		return nil, err
	}
	s.contextLines, err = validateRange("context", in.Context, 0, maxContext)
	if err != nil {
		return nil, err
	}
	s.limit, err = validateRange("limit", in.Limit, 50, maxLimit)
	s.limit = min(s.limit, maxMatches/(2*s.contextLines+1)) // further matches are on the next page
	return s, err
}

func (s *server) search(ctx context.Context, in searchArgs) (*mcp.CallToolResult, error) {
	search, err := newSearch(in, s.now())
	if err != nil {
		return nil, err
	}
	listing, err := s.catalog.List(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	search.cursor, err = parseCursor(ctx, in.Cursor, listing.Files)
	if err != nil {
		return nil, err
	}
	report, err := logfile.Scan(ctx, listing.Files, s.workers, search.newWorker, search.merge)
	if err != nil {
		return nil, err
	}
	warnings, err := collectWarnings(listing, report)
	if err != nil {
		return nil, err
	}
	if search.Total == 0 && report.HasInvalidText && !isASCII(search.queryText) {
		return nil, errors.New("query may be in text that could not be decoded\n" + strings.Join(warnings, "\n"))
	}
	search.Warnings = slices.Concat(warnings, search.diagnostics.formatWarnings(search.filter))
	if search.contextLines > 0 {
		if err := addContext(ctx, listing.Files, search.Matches, search.contextLines); err != nil {
			return nil, err
		}
	}
	return search.formatText(in, report.Lines).build(search.searchResult), nil
}

func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }

func (s *search) merge(_ context.Context, c *logfile.Chunk, base int, result chunkMatches) {
	s.Total += result.total
	s.diagnostics.add(c, result.chunkDiagnostics, s.filter)
	if c.Index == 0 {
		s.firstLineHash = result.firstLineHash
	}
	for _, m := range result.matches {
		m.Line += base
		switch {
		case s.isPageFull.Load() || s.cursor.covers(c.File, m.Line):
		case len(s.Matches) < s.limit:
			s.Matches = append(s.Matches, m)
			s.lastMatch = cursor{line: m.Line, firstLineHash: s.firstLineHash, lineHash: m.lineHash, fileName: m.File}
		default:
			s.isPageFull.Store(true)
			if s.limit > 0 {
				s.NextCursor = s.lastMatch.String()
			}
		}
	}
}

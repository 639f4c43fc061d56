package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxExcerpt is the maximum number of bytes of one line in a result.
const maxExcerpt = 2000

type readArgs struct {
	Path    string `json:"path,omitempty" jsonschema:"The file name from another result"`
	Line    *int   `json:"line,omitempty" jsonschema:"The line to read around. Default: the end of the file"`
	Context *int   `json:"context,omitempty" jsonschema:"Lines to show before and after line. Default: 20"`
	Tail    *int   `json:"tail,omitempty" jsonschema:"How many last lines to show when no line is given. Default: 50"`
	Column  *int   `json:"column,omitempty" jsonschema:"The byte of each line to start at, for the rest of a long line"`
}

type numberedLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

type readResult struct {
	File     string         `json:"file"`
	Lines    []numberedLine `json:"lines"`
	Warnings []string       `json:"warnings,omitempty"`
}

func (s *server) read(ctx context.Context, in readArgs) (*mcp.CallToolResult, error) {
	column, err := validateRange("column", in.Column, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	listing, err := s.catalog.List(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	if files := listing.Files; len(files) > 1 {
		return nil, fmt.Errorf("path must name one file, but it matches %d, such as %s and %s",
			len(files), files[0].Name, files[1].Name)
	}
	file := listing.Files[0]
	requested, err := in.resolveRange(ctx, file)
	if err != nil {
		return nil, err
	}
	out := readResult{File: file.Name, Lines: []numberedLine{}}
	report, err := readLines(ctx, file, []lineRange{requested}, func(number int, line []byte) {
		out.Lines = append(out.Lines, numberedLine{number, formatExcerpt(line, column)})
	})
	if err != nil {
		return nil, err
	}
	out.Warnings, err = collectWarnings(listing, report)
	if err != nil {
		return nil, err
	}
	if in.Line != nil && *in.Line > report.Lines {
		return nil, fmt.Errorf("%s has only %s", file.Name, formatCount(report.Lines, "line", "lines"))
	}
	response := new(textResult)
	response.writeWarnings(out.Warnings)
	response.writeLine("%s, %s", file.Name, formatCount(len(out.Lines), "line", "lines"))
	for _, line := range out.Lines {
		response.writeNumberedLines(line.Line, ':', line.Text)
	}
	return response.build(out), nil
}

// A lineRange is an inclusive range of 1-based line numbers.
type lineRange struct{ first, last int }

func (in readArgs) resolveRange(ctx context.Context, file *logfile.File) (lineRange, error) {
	if in.Line != nil {
		if *in.Line < 1 || *in.Line > math.MaxInt-maxMatches {
			return lineRange{}, errors.New("line must be a line number, starting at 1")
		}
		contextLines, err := validateRange("context", in.Context, 20, maxMatches/2)
		return lineRange{*in.Line - contextLines, *in.Line + contextLines}, err
	}
	tail, err := validateRange("tail", in.Tail, 50, maxMatches)
	if err != nil {
		return lineRange{}, err
	}
	report, err := logfile.Each(ctx, file, func(*logfile.Chunk, int) bool { return true })
	return lineRange{report.Lines - tail + 1, report.Lines}, err
}

// readLines calls visit with each redacted line that is in one of ranges, which must be sorted.
func readLines(
	ctx context.Context, file *logfile.File, ranges []lineRange, visit func(number int, line []byte),
) (logfile.Report, error) {
	return logfile.Each(ctx, file, func(c *logfile.Chunk, number int) bool {
		if ranges[0].first > number+c.Lines {
			return true
		}
		for line := range bytes.Lines(c.Text()) {
			number++
			if number >= ranges[0].first {
				redacted, _ := redact.Bytes(nil, entry.FirstLine(line))
				visit(number, redacted)
			}
			for ranges[0].last <= number {
				ranges = ranges[1:]
				if len(ranges) == 0 {
					return false
				}
			}
		}
		return true
	})
}

// addContext sets Before and After of matches, which must be in the order of files.
func addContext(ctx context.Context, files []*logfile.File, matches []lineMatch, contextLines int) error {
	for _, file := range files {
		var ranges []lineRange
		for len(ranges) < len(matches) && matches[len(ranges)].File == file.Name {
			line := matches[len(ranges)].Line
			ranges = append(ranges, lineRange{line - contextLines, line + contextLines})
		}
		if len(ranges) == 0 {
			continue
		}
		current := matches[:len(ranges)]
		matches = matches[len(ranges):]
		_, err := readLines(ctx, file, ranges, func(number int, line []byte) {
			excerpt := formatExcerpt(line, 0)
			i, _ := slices.BinarySearchFunc(current, number-contextLines,
				func(m lineMatch, target int) int { return m.Line - target })
			for ; i < len(current) && current[i].Line <= number+contextLines; i++ {
				if m := &current[i]; number < m.Line {
					m.Before = append(m.Before, excerpt)
				} else if number > m.Line {
					m.After = append(m.After, excerpt)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// excerptAround returns line or, if it exceeds maxExcerpt, the part around the offset that index returns.
func excerptAround(line []byte, index func([]byte) int) string {
	if len(line) <= maxExcerpt {
		return string(line)
	}
	return formatExcerpt(line, max(0, index(line)-maxExcerpt/4))
}

// formatExcerpt returns up to maxExcerpt bytes of line from the offset from, with a marker for each omitted part.
func formatExcerpt(line []byte, from int) string {
	alignToRune := func(i int) int { // the offset of the character that contains line[i]
		for n := 0; n < utf8.UTFMax && i > 0 && i < len(line) && !utf8.RuneStart(line[i]); n++ {
			i--
		}
		return min(i, len(line))
	}
	from = alignToRune(from)
	to := alignToRune(from + maxExcerpt)
	var out strings.Builder
	if from > 0 {
		fmt.Fprintf(&out, "[%d bytes before]… ", from)
	}
	out.Write(line[from:to])
	if to < len(line) {
		fmt.Fprintf(&out, " …[%d more bytes: read_log with column %d]", len(line)-to, to)
	}
	return out.String()
}

func (r *textResult) writeNumberedLines(first int, mark rune, lines ...string) {
	for i, line := range lines {
		r.writeLine("%d%c %s", first+i, mark, text.EscapeControlChars(line))
	}
}

package files

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// newResult returns body with notes in a separate content block, so that they are not mistaken for file content.
func newResult(body string, notes ...string) *mcp.CallToolResult {
	result := builtin.Text(body)
	if note := joinNotes(notes); note != "" {
		result.Content = append(result.Content, &mcp.TextContent{Text: note})
	}
	return result
}

func joinNotes(notes []string) string {
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	if len(notes) == 0 {
		return ""
	}
	return "[" + strings.Join(notes, " ") + "]"
}

var errPageFull = errors.New("the page has reached its byte limit")

// A page collects lines, starting at the index offset, up to limit bytes.
type page struct {
	offset, limit int

	text      strings.Builder
	lineCount int
	full      bool
}

// addLine appends one line, the concatenation of parts. The first line always fits, so that pagination advances.
func (p *page) addLine(parts ...string) error {
	size := 1
	for _, part := range parts {
		size += len(part)
	}
	p.full = p.text.Len() > 0 && p.text.Len()+size > p.limit
	if p.full {
		return errPageFull
	}
	p.lineCount++
	if p.lineCount > p.offset {
		if p.text.Len() > 0 {
			p.text.WriteByte('\n')
		}
		for _, part := range parts {
			p.text.WriteString(part)
		}
	}
	return nil
}

func (p *page) newResult(ifEmpty string, notes ...string) *mcp.CallToolResult {
	if p.full {
		notes = append(notes,
			fmt.Sprintf("Truncated at %d bytes. For the rest, call again with offset=%d.", p.limit, p.lineCount))
	}
	if p.text.Len() == 0 {
		return newResult(ifEmpty, notes...)
	}
	return builtin.MarkTruncated(newResult(p.text.String(), notes...), p.full)
}

// quoteIfNeeded quotes a name with control characters, which could otherwise look like several entries.
func quoteIfNeeded(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

func formatSize(size int64) string {
	if size < 1000 {
		return fmt.Sprintf("%d B", size)
	}
	value, units := float64(size)/1000, "KMGTPE"
	for value >= 1000 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.2f %cB", value, units[0])
}

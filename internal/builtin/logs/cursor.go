package logs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// A cursor is the position of the last match of the previous page. It identifies the file by content, so that it
// follows the file when that is renamed or compressed. It is not a match count, so appended lines do not shift it.
type cursor struct {
	line                    int
	firstLineHash, lineHash uint32
	fileName                string // at the time of the previous page

	// locate sets the remaining fields.
	file           *logfile.File
	chunkIndex     int
	completedFiles map[*logfile.File]bool
}

const cursorPrefix = "c%d.%08x.%08x:"

func (c *cursor) String() string {
	return fmt.Sprintf(cursorPrefix, c.line, c.firstLineHash, c.lineHash) + c.fileName
}

// hashLine hashes the start of line after redaction, so that a cursor reveals nothing about a secret.
func hashLine(line []byte) uint32 {
	const maxHashedBytes = 200
	redacted, _ := redact.Bytes(nil, line)
	return uint32(xxhash.Sum64(redacted[:min(len(redacted), maxHashedBytes)])) //nolint:gosec // truncation is intended
}

// getLine returns the line with the given zero-based index in text.
func getLine(text []byte, index int) []byte {
	start := 0
	for range index {
		_, start = format.LineAt(text, start)
	}
	return entry.FirstLine(text[start:])
}

// parseCursor parses text and locates it among files. The result for an empty text precedes every line.
func parseCursor(ctx context.Context, text string, files []*logfile.File) (*cursor, error) {
	c := new(cursor)
	if text == "" {
		return c, nil
	}
	_, c.fileName, _ = strings.Cut(text, ":")
	if _, err := fmt.Sscanf(text, cursorPrefix, &c.line, &c.firstLineHash, &c.lineHash); err != nil || c.line < 1 {
		return nil, errors.New("cursor is not the nextCursor of an earlier result; search again without it")
	}
	// A rotated file precedes its successor, so the files up to the original name are tried from newest to oldest.
	candidates := slices.Clone(files)
	slices.Reverse(candidates[:slices.IndexFunc(files, func(f *logfile.File) bool { return f.Name == c.fileName })+1])
	for _, file := range candidates {
		if err := c.locate(ctx, file); err != nil {
			return nil, err
		}
		if c.file == nil {
			continue
		}
		c.completedFiles = map[*logfile.File]bool{}
		for _, completed := range files[:slices.Index(files, file)] {
			c.completedFiles[completed] = true
		}
		return c, nil
	}
	return nil, fmt.Errorf("cursor is no longer valid: %s was rotated, truncated or deleted, and its "+
		"former content is "+
		"not among the logs; search again without it", c.fileName)
}

// locate sets c.file and c.chunkIndex if file contains the cursor's lines.
func (c *cursor) locate(ctx context.Context, file *logfile.File) error {
	_, err := logfile.Each(ctx, file, func(chunk *logfile.Chunk, base int) bool {
		if chunk.Index == 0 && hashLine(getLine(chunk.Text(), 0)) != c.firstLineHash {
			return false
		}
		if base+chunk.Lines < c.line {
			return true
		}
		if hashLine(getLine(chunk.Text(), c.line-base-1)) == c.lineHash {
			c.file, c.chunkIndex = file, chunk.Index
		}
		return false
	})
	return err
}

// getMatchLimit returns the maximum number of matches in chunk that can be on a page of pageSize matches.
func (c *cursor) getMatchLimit(chunk *logfile.Chunk, pageSize int) int {
	isCursorFile := chunk.File == c.file
	switch {
	case c.completedFiles[chunk.File], isCursorFile && chunk.Index < c.chunkIndex:
		return 0
	case isCursorFile && chunk.Index <= c.chunkIndex+1: // the last chunk of a file splits as the file grows
		return math.MaxInt
	}
	return pageSize
}

// covers reports whether the given line of file was on an earlier page.
func (c *cursor) covers(file *logfile.File, line int) bool { return file == c.file && line <= c.line }

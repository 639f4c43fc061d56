package logfile

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	textutil "github.com/patchbay-mcp/patchbay/internal/text"
)

// A Chunk is a sequence of complete entries of a file. Chunk boundaries depend only on the file's content.
type Chunk struct {
	File     *File
	Format   *format.Format
	Modified time.Time
	Index    int // zero-based index in the file
	Lines    int

	raw          []byte
	size         int // of the text, which remains known after raw is released
	timing       *lazyTiming
	keysRedacted bool
	last         bool
	warnings     []string
	invalidLine  int // the 1-based line of the first invalid character, or 0
}

// extend appends window to the chunk, discarding the rest of a line that exceeds MaxLineBytes.
func (c *Chunk) extend(window []byte) {
	if len(window) == largeWindowSize && window[0] == 0 { // a sparse region, left when a file is truncated while open
		c.raw, window = bytes.TrimRight(c.raw, "\x00"), bytes.TrimLeft(window, "\x00")
	}
	if len(c.raw) >= MaxLineBytes+chunkSize {
		message := fmt.Sprintf("a line is longer than %d MiB, and the rest of that line was not read", MaxLineBytes>>20)
		if !slices.Contains(c.warnings, message) {
			c.warnings = append(c.warnings, message)
		}
		end := bytes.IndexByte(window, '\n')
		if end < 0 {
			return
		}
		window = window[end:]
	}
	c.raw = append(c.raw, window...)
}

func (c *Chunk) normalize(decoded bool) {
	if c.Index == 0 {
		c.raw = bytes.TrimLeft(bytes.TrimPrefix(c.raw, []byte(textutil.UTF8BOM)), "\x00")
	}
	stats := substring.ComputeStats(c.raw)
	c.Lines = stats.LineBreaks
	if len(c.raw) > 0 && c.raw[len(c.raw)-1] != '\n' {
		c.Lines++
	}
	if stats.HasNonASCII {
		text, invalidCount := c.File.options.Encoding.toUTF8(c.raw, decoded)
		if invalidCount >= 0 {
			c.invalidLine = 1 + bytes.Count(text[:invalidCount], []byte("\n"))
		}
		c.raw = text
	}
	if stats.HasEscape {
		c.raw = format.StripColours(c.raw)
	}
	if stats.HasNonASCII {
		c.raw = format.NormalizeCRISeparators(c.raw)
	}
	c.raw = c.Format.JoinFragments(c.raw)
	c.size = len(c.raw)
}

// IsLast reports whether c is the last chunk of its file.
func (c *Chunk) IsLast() bool { return c.last }

// Text returns the chunk without ANSI escapes and with private keys redacted. Other secrets can be redacted line
// by line. The result is valid until the worker returns.
func (c *Chunk) Text() []byte {
	if !c.keysRedacted {
		c.raw, c.keysRedacted = redact.PrivateKeys(c.raw), true
	}
	return c.raw
}

// UnredactedText returns the chunk without the redaction pass, for prefiltering. It must never be displayed.
func (c *Chunk) UnredactedText() []byte { return c.raw }

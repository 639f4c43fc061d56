package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	textutil "github.com/patchbay-mcp/patchbay/internal/text"
)

// An Encoding is the character encoding of the files that are not UTF-8. The zero value allows only UTF-8.
type Encoding struct {
	name  string
	codec encoding.Encoding
}

// ParseEncoding returns the encoding with the given name, such as gbk, big5, shift_jis or latin1.
func ParseEncoding(name string) (Encoding, error) {
	codec, err := htmlindex.Get(name)
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, fmt.Errorf(
			"unknown --encoding %s; use gbk, gb18030, big5, shift_jis, euc-kr, latin1 or utf-16le", name)
	}
	name, _ = htmlindex.Name(codec)
	if name == "utf-8" {
		return Encoding{}, nil
	}
	return Encoding{name, codec}, nil
}

// requiresStream reports whether the text must be decoded before it can be split into lines.
func (e Encoding) requiresStream() bool {
	return strings.HasPrefix(e.name, "utf-16") || e.name == "iso-2022-jp"
}

const sniffSize = 4096

func isGzip(head []byte) bool { return ascii.HasPrefix(head, "\x1f\x8b") }

func isZstd(head []byte) bool {
	return ascii.HasPrefix(head, "\x28\xb5\x2f\xfd") || ascii.HasPrefix(head, "\x50\x2a\x4d\x18")
}

func endsLinesWithCR(head []byte) bool {
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimSuffix(head, []byte("\r")), '\r') >= 0
}

// isBinary reports whether head has more runs of NUL bytes than a crash or a truncation leaves in a log.
func isBinary(head []byte) bool {
	head = bytes.Trim(head, "\x00")
	if bytes.IndexByte(head, 0) < 0 {
		return false
	}
	runs := bytes.FieldsFunc(head, func(r rune) bool { return r == 0 })
	return len(runs) > 3
}

// isSeekable reports whether a file that starts with head can be read at any offset without a transformation.
func (e Encoding) isSeekable(head []byte) bool {
	return !e.requiresStream() && !isGzip(head) && !isZstd(head) && !textutil.HasUTF16BOM(head) &&
		!endsLinesWithCR(head) &&
		!isBinary(head)
}

// openStream decompresses file, decodes UTF-16 and converts CR line endings. decoded reports whether text is UTF-8.
func (e Encoding) openStream(file io.Reader) (text *bufio.Reader, decoded bool, err error) {
	var head []byte
	wrap := func(r io.Reader) {
		text = bufio.NewReaderSize(r, 2*sniffSize)
		head, _ = text.Peek(sniffSize)
	}
	wrap(bufio.NewReaderSize(file, 64<<10))
	var inflated io.Reader
	if isGzip(head) {
		inflated, err = gzip.NewReader(text)
	} else if isZstd(head) { // with one decoder it starts no goroutine, and needs no Close
		inflated, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	if err != nil {
		return nil, false, err
	}
	if inflated != nil {
		wrap(&stickyReader{Reader: inflated})
	}
	decoded = textutil.HasUTF16BOM(head) || e.requiresStream()
	if decoded {
		var fallback transform.Transformer = transform.Nop
		if e.requiresStream() {
			fallback = e.codec.NewDecoder()
		}
		wrap(transform.NewReader(text, unicode.BOMOverride(fallback)))
	}
	if isBinary(head) {
		return nil, false, errors.New(
			"it is not text, gzip or zstd (if it is UTF-16, start the server with --encoding utf-16le)")
	}
	if endsLinesWithCR(head) {
		wrap(transform.NewReader(text, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		})))
		decoded = true
	}
	return text, decoded, nil
}

// A stickyReader repeats its first error, which bufio.Reader discards after Peek has returned it.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}

// toUTF8 decodes data, and returns the text and the offset of its first invalid character, or -1.
func (e Encoding) toUTF8(data []byte, decoded bool) (text []byte, invalidCount int) {
	if !decoded && fastutf8.Valid(data) {
		return data, -1
	}
	if !decoded && e.codec == nil {
		for at := 0; ; {
			r, size := utf8.DecodeRune(data[at:])
			if r == utf8.RuneError && size <= 1 {
				return data, at
			}
			at += size
		}
	}
	if !decoded {
		data, _ = e.codec.NewDecoder().Bytes(data) // the decoder replaces invalid input and never fails
	}
	return data, bytes.Index(data, []byte(string(utf8.RuneError)))
}

func (e Encoding) formatInvalidTextWarning(line int) string {
	name := "UTF-8"
	if e.codec != nil {
		name = e.name
	}
	return fmt.Sprintf("line %d is not valid %s, so such text cannot be searched or classified; "+
		"start the logs server with the file's encoding, as in --encoding gbk", line, name)
}

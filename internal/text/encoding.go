package text

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8BOM is the byte order mark in UTF-8.
const UTF8BOM = "\ufeff"

// HasUTF16BOM reports whether data starts with a UTF-16 byte order mark.
func HasUTF16BOM(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// GetBOMEncoding returns the encoding that the byte order mark of data declares, or encoding.Nop if data has none.
// Its decoder removes the mark, and its encoder writes the same mark.
func GetBOMEncoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte(UTF8BOM)):
		return unicode.UTF8BOM
	case HasUTF16BOM(data):
		return unicode.UTF16(unicode.Endianness(data[0] == 0xff), unicode.UseBOM)
	}
	return encoding.Nop
}

// NewDecodingReader is the streaming form of Decode.
func NewDecodingReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// Decode converts data to UTF-8 according to its byte order mark, which it removes. Data with no mark is unchanged.
func Decode(data []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded, err
}

// ReadFile reads the file at path and applies Decode.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

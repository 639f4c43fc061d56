package files

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// selectEncoding returns the encoding that the byte order mark in head declares, or else the one called name. It
// returns nil for UTF-8.
func selectEncoding(head []byte, name string) (encoding.Encoding, error) {
	if text.HasUTF16BOM(head) {
		return text.GetBOMEncoding(head), nil
	}
	namedEncoding, err := htmlindex.Get(name)
	switch {
	case name == "" || namedEncoding == unicode.UTF8 || bytes.HasPrefix(head, []byte(text.UTF8BOM)):
		return nil, nil //nolint:nilnil // UTF-8 needs no decoder
	case err != nil:
		return nil, fmt.Errorf("the encoding %q is unknown; examples are gbk, big5, shift_jis and latin1", name)
	}
	return namedEncoding, nil
}

// decodeForEditing decodes saved, and returns a function that encodes edited text in the same encoding and with the
// same byte order mark.
func decodeForEditing(
	saved []byte, encodingName string,
) (content []byte, encode func(string) ([]byte, error), err error) {
	fileEncoding, err := selectEncoding(saved, encodingName)
	if fileEncoding == nil {
		content = bytes.TrimPrefix(saved, []byte(text.UTF8BOM))
		bom := bytes.Clone(saved[:len(saved)-len(content)]) // a copy, so that saved can be freed
		return content, func(edited string) ([]byte, error) { return append(bytes.Clone(bom), edited...), nil }, err
	}
	content, err = fileEncoding.NewDecoder().Bytes(saved)
	if reencoded, _ := fileEncoding.NewEncoder().Bytes(content); err != nil || !bytes.Equal(reencoded, saved) {
		return nil, nil, errors.New("the file is not valid in its encoding, so an edit would corrupt it")
	}
	encode = func(edited string) ([]byte, error) { return fileEncoding.NewEncoder().Bytes([]byte(edited)) }
	return content, encode, nil
}

package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

type appendArgs struct {
	Path     string `json:"path"`
	Content  string `json:"content" jsonschema:"the text to add, with its own line breaks"`
	Encoding string `json:"encoding,omitempty" jsonschema:"such as gbk, if the file is not UTF-8"`
}

func (s *service) appendToFile(ctx context.Context, args appendArgs) (*mcp.CallToolResult, error) {
	p, unlock, err := s.prepareWrite(ctx, args.Path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	head, tail, err := p.readEnds()
	isMissing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isMissing {
		return nil, err
	}
	content, err := encodeAppended(head, []byte(args.Content), args.Encoding)
	if err != nil {
		return nil, fmt.Errorf("nothing was appended: %w", err)
	}
	if isMissing {
		err = p.replaceContent(content)
	} else {
		err = wrapPathError(p.requested, p.appendContent(content))
	}
	if err != nil {
		return nil, err
	}
	note := ""
	if len(tail) > 0 && !bytes.HasSuffix(bytes.TrimRight(tail, "\x00"), newline()) && args.Content != "" &&
		args.Content[0] != '\n' && args.Content[0] != '\r' {
		note = "The file did not end with a line break, so the content continues its last line."
	}
	return newResult("Successfully appended to "+args.Path, note), nil
}

// readEnds returns enough of the start of the file at p for a byte order mark, and of its end for a line feed.
func (p resolvedPath) readEnds() (head, tail []byte, err error) {
	file, info, err := p.openRegular()
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	section := io.NewSectionReader(file, 0, info.Size())
	head, headErr := readAt(section, 0, len(text.UTF8BOM))
	tail, tailErr := readAt(section, max(0, info.Size()-2), 2)
	return head, tail, errors.Join(headErr, tailErr)
}

// encodeAppended encodes content for a file that starts with head.
func encodeAppended(head, content []byte, encodingName string) ([]byte, error) {
	fileEncoding, err := selectEncoding(head, encodingName)
	if fileEncoding == nil {
		return content, err
	}
	encoded, err := fileEncoding.NewEncoder().Bytes(content)
	if text.HasUTF16BOM(head) {
		encoded = bytes.TrimPrefix(encoded, head[:2]) // the file has its byte order mark already
	}
	return encoded, err
}

// appendContent writes in place, unlike replaceContent, so that its cost does not depend on the size of the file and
// a program that has the file open for appending loses nothing. It removes a partial write.
func (p resolvedPath) appendContent(content []byte) error {
	file, err := p.root.OpenFile(p.relative, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if err := writeUninterrupted(file, info.Size(), content); err != nil {
		return errors.Join(err, file.Truncate(info.Size()), file.Close())
	}
	return errors.Join(file.Sync(), file.Close())
}

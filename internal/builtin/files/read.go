package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxInMemoryBytes = 32_000_000 // the largest file that is loaded into memory for editing or decoding
	maxMediaBytes    = 10_000_000
)

type readArgs struct {
	Path      string `json:"path"`
	Head      int    `json:"head,omitempty" jsonschema:"only the first N lines"`
	Tail      int    `json:"tail,omitempty" jsonschema:"only the last N lines"`
	StartLine int    `json:"startLine,omitempty" jsonschema:"the first line to read, counted from 1"`
	EndLine   int    `json:"endLine,omitempty" jsonschema:"the last line to read"`
	Offset    int64  `json:"offset,omitempty" jsonschema:"the byte to start at, when a note gives one"`
	Encoding  string `json:"encoding,omitempty" jsonschema:"such as gbk, if the file is not UTF-8"`
}

func (a readArgs) validate() error {
	switch {
	case min(a.Head, a.Tail, a.StartLine, a.EndLine) < 0 || a.Offset < 0:
		return errors.New("line numbers, counts and offsets cannot be negative")
	case a.Tail > 0 && (max(a.Head, a.StartLine, a.EndLine) > 0 || a.Offset > 0), a.Head > 0 && a.EndLine > 0:
		return errors.New("specify one of head, tail, or startLine and endLine")
	case a.Offset > 0 && max(a.StartLine, a.EndLine) > 0:
		return errors.New("specify either offset, or startLine and endLine")
	case a.EndLine > 0 && a.EndLine < a.StartLine:
		return errors.New("endLine is before startLine")
	}
	return nil
}

func (s *service) readText(ctx context.Context, args readArgs) (*mcp.CallToolResult, error) {
	if err := args.validate(); err != nil {
		return nil, err
	}
	part, err := s.readExcerpt(ctx, args, s.getByteLimit(ctx))
	if err != nil {
		return nil, err
	}
	body, notes := part.toText()
	return builtin.MarkTruncated(newResult(body, notes...), part.truncationNote != ""), nil
}

func (s *service) readExcerpt(ctx context.Context, args readArgs, limit int) (part excerpt, err error) {
	p, err := s.resolvePath(args.Path)
	if err != nil {
		return part, err
	}
	if err := s.guard.checkRead(p); err != nil {
		return part, err
	}
	file, info, err := p.openRegular()
	if err != nil {
		return part, err
	}
	defer file.Close()
	content, err := s.openText(p, io.NewSectionReader(file, 0, info.Size()), args.Encoding)
	if err != nil {
		return part, err
	}
	if args.Tail > 0 {
		part, err = readLastLines(content, args.Tail, limit)
	} else {
		part, err = readLines(ctx, content, args, limit)
	}
	if err != nil {
		return part, err
	}
	exposesKey, err := s.guard.exposesPrivateKey(content, part.offset, part.data)
	switch {
	case exposesKey:
		return excerpt{}, newSecretError(p)
	case builtin.GetCaller(ctx).IsScript() && !utf8.Valid(part.data): // a script reads no notes
		return excerpt{}, fmt.Errorf("%s is not UTF-8; specify its encoding, such as encoding=gbk", p.requested)
	}
	return part, err
}

// openText returns the content of file as UTF-8 with no byte order mark. It rejects secret and binary files.
func (s *service) openText(p resolvedPath, file *io.SectionReader, encodingName string) (*io.SectionReader, error) {
	head, err := readAt(file, 0, getSecretScanLength(p.resolved))
	if err != nil {
		return nil, wrapPathError(p.requested, err)
	}
	if s.guard.containsSecret(p.resolved, head) { // also checked before decoding, since a wrong encoding could hide it
		return nil, newSecretError(p)
	}
	fileEncoding, err := selectEncoding(head, encodingName)
	if fileEncoding != nil {
		if file.Size() > maxInMemoryBytes {
			return nil, fmt.Errorf("%s is too large to decode: text that is not UTF-8 is read up to %s",
				p.requested, formatSize(maxInMemoryBytes))
		}
		head, err = readAt(file, 0, maxInMemoryBytes)
		if err == nil {
			head, err = fileEncoding.NewDecoder().Bytes(head)
		}
		file = nil
	}
	switch {
	case err != nil:
		return nil, wrapPathError(p.requested, err)
	case isBinary(head):
		return nil, fmt.Errorf("%s is a binary file; read_media_file returns such files", p.requested)
	case fileEncoding != nil && s.guard.containsSecret(p.resolved, head):
		return nil, newSecretError(p)
	}
	var source io.ReaderAt = bytes.NewReader(head)
	size := int64(len(head))
	if file != nil && file.Size() > size {
		source, size = file, file.Size()
	}
	bomLength := int64(len(head) - len(bytes.TrimPrefix(head, []byte(text.UTF8BOM))))
	return io.NewSectionReader(source, bomLength, size-bomLength), nil
}

func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), headBytes)], 0) >= 0
}

// readAt returns up to limit bytes of file, starting at offset.
func readAt(file *io.SectionReader, offset int64, limit int) ([]byte, error) {
	data := make([]byte, max(0, min(int64(limit), file.Size()-offset)))
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

type multipleArgs struct {
	Paths []string `json:"paths"`
}

func (s *service) readMultiple(ctx context.Context, args multipleArgs) (*mcp.CallToolResult, error) {
	if len(args.Paths) == 0 {
		return nil, errors.New("paths is empty")
	}
	var parts []string
	limit := s.getByteLimit(ctx)
	remainingBytes, isTruncated := limit, false
	for i, path := range args.Paths {
		if remainingBytes < limit/10 || ctx.Err() != nil {
			note := fmt.Sprintf("Truncated at %d bytes. Ask again for the last %d paths, from %s on.",
				limit, len(args.Paths)-i, path)
			return builtin.MarkTruncated(newResult(strings.Join(parts, "\n---\n"), note), true), ctx.Err()
		}
		part, err := s.readExcerpt(ctx, readArgs{Path: path}, remainingBytes)
		if err != nil {
			parts = append(parts, fmt.Sprintf("%s: Error - %v", path, err))
		} else {
			body, notes := part.toText()
			parts = append(parts, path+":\n"+body+"\n"+joinNotes(notes))
			isTruncated = isTruncated || part.truncationNote != ""
		}
		remainingBytes -= len(parts[i])
	}
	return builtin.MarkTruncated(newResult(strings.Join(parts, "\n---\n")), isTruncated), nil
}

// readAll returns the content of the file at p, and fails if it exceeds limit bytes.
func (p resolvedPath) readAll(limit int64) ([]byte, error) {
	file, info, err := p.openRegular()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is %s, over this tool's limit of %s",
			p.requested, formatSize(info.Size()), formatSize(limit))
	}
	data, err := readAt(io.NewSectionReader(file, 0, info.Size()), 0, int(limit))
	return data, wrapPathError(p.requested, err)
}

func (s *service) readMedia(_ context.Context, args pathArgs) (*mcp.CallToolResult, error) {
	p, err := s.resolvePath(args.Path)
	if err != nil {
		return nil, err
	}
	if err := s.guard.checkRead(p); err != nil {
		return nil, err
	}
	data, err := p.readAll(maxMediaBytes)
	if err != nil {
		return nil, err
	}
	decoded, _ := text.Decode(data)
	if s.guard.containsSecret(p.resolved, decoded) {
		return nil, newSecretError(p)
	}
	// Model APIs reject an image whose declared type is wrong, so its content takes precedence over its extension.
	mimeType := http.DetectContentType(data)
	byName := mime.TypeByExtension(filepath.Ext(p.resolved))
	if byName != "" && !strings.HasPrefix(mimeType, "image/") {
		mimeType = byName
	}
	var content mcp.Content
	switch {
	case strings.HasPrefix(mimeType, "image/"):
		content = &mcp.ImageContent{Data: data, MIMEType: mimeType}
	case strings.HasPrefix(mimeType, "audio/"):
		content = &mcp.AudioContent{Data: data, MIMEType: mimeType}
	default:
		address := url.URL{Scheme: "file", Path: filepath.ToSlash(p.requested)}
		resource := &mcp.ResourceContents{URI: address.String(), MIMEType: mimeType, Blob: data}
		content = &mcp.EmbeddedResource{Resource: resource}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{content}}, nil
}

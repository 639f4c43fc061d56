package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxFileSize = 64 << 20 // Claude Code stores its history in the same file
	maxNesting  = 200
)

// An Error describes a problem in a file. Line is zero if it is unknown.
type Error struct {
	Path  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Cause)
}

func readFileLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAllLimited(path, file)
}

func readAllLimited(path string, in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, &Error{Path: path, Cause: fmt.Sprintf("the file is larger than %d MiB", maxFileSize>>20)}
	}
	return data, err
}

// decodeText converts content to UTF-8 with LF or CRLF line endings.
func decodeText(path string, content []byte) ([]byte, error) {
	data, err := text.Decode(content)
	if err != nil {
		return nil, &Error{Path: path, Cause: err.Error()}
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	// The decoder does not validate the bytes after a UTF-8 BOM.
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, nil
	}
	lineNumber := 0
	for line := range bytes.Lines(data) {
		lineNumber++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
	}
	return nil, &Error{path, lineNumber, "the text is not in the UTF-8 encoding; save the file as UTF-8"}
}

// resolvePath expands a leading "~" in path and resolves the result against dir.
func resolvePath(dir, path string) string {
	path = appdir.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func joinList(items []string) string { return strings.Join(items, ", ") }

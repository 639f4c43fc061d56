package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxQuotedFileBytes is the size up to which an error quotes the file, which saves a model a read.
const maxQuotedFileBytes = 2000

var errOldTextNotFound = errors.New("oldText was not found")

type editArgs struct {
	Path     string `json:"path"`
	Edits    []edit `json:"edits"`
	DryRun   bool   `json:"dryRun,omitempty" jsonschema:"show the diff and change nothing"`
	Encoding string `json:"encoding,omitempty" jsonschema:"such as gbk, if the file is not UTF-8"`
}

type edit struct {
	OldText string `json:"oldText" jsonschema:"the text to replace, exactly as it is in the file"`
	NewText string `json:"newText"`
}

func (s *service) editFile(ctx context.Context, args editArgs) (*mcp.CallToolResult, error) {
	p, err := s.resolveForWriting(args.Path)
	if err != nil {
		return nil, err
	}
	if _, err := p.root.Lstat(p.relative); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; to create it, use write_file", wrapPathError(p.requested, err))
	}
	unlock, err := atomicfile.Lock(ctx, p.resolved)
	if err != nil {
		return nil, wrapPathError(p.requested, err)
	}
	defer unlock()
	saved, err := p.readAll(maxInMemoryBytes)
	if err != nil {
		return nil, err
	}
	decoded, encode, err := decodeForEditing(saved, args.Encoding)
	if err != nil {
		return nil, wrapPathError(p.requested, err)
	}
	if err := cmp.Or(s.guard.checkContent(p, saved), s.guard.checkContent(p, decoded)); err != nil {
		return nil, err
	}
	before := string(decoded)
	after, changed, err := applyEdits(before, args.Edits)
	if errors.Is(err, errOldTextNotFound) && len(before) < maxQuotedFileBytes {
		return nil, fmt.Errorf("%w\nThe file's current text:\n%s", err, strings.ToValidUTF8(before, "\uFFFD"))
	}
	if err != nil {
		return nil, err
	}
	if after == before {
		return newResult("No changes."), nil
	}
	encoded, err := encode(after)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: the new text cannot be written in the file's encoding (%w)", err)
	}
	notes := []string{"Dry run: the file is unchanged."}
	if !args.DryRun {
		if err := p.checkWritable(); err != nil {
			return nil, err
		}
		if err := p.replaceContent(encoded); err != nil {
			return nil, err
		}
		notes = []string{"Done: the file was saved with these changes."}
	}
	diff := changed.formatDiff(args.Path, before, after)
	if len(diff) > s.maxBytes {
		notes = append(notes,
			fmt.Sprintf("The diff is truncated at %d bytes; read_text_file shows the file.", s.maxBytes))
	}
	return newResult(strings.ToValidUTF8(text.Truncate(diff, s.maxBytes), "\uFFFD"), notes...), nil
}

func applyEdits(content string, edits []edit) (edited string, changed changes, err error) {
	for i, e := range edits {
		next, err := e.apply(content)
		if err != nil {
			return "", nil, fmt.Errorf("nothing was changed: in edit %d, %w", i+1, err)
		}
		changed, content = changed.addEdit(content, next), next
	}
	return content, changed, nil
}

// apply replaces OldText with NewText in content. Text with no CR matches both LF and CRLF, and is converted to the
// file's line endings. Text with a CR is used literally.
func (e edit) apply(content string) (string, error) {
	haystack := content
	if !strings.Contains(e.OldText, "\r") {
		haystack = strings.ReplaceAll(content, "\r\n", "\n")
	}
	start, err := findUniqueMatch(haystack, e.OldText)
	if err != nil {
		return "", err
	}
	end, replacement := start+len(e.OldText), e.NewText
	if len(haystack) == len(content) {
		return content[:start] + replacement + content[end:], nil
	}
	if !strings.Contains(replacement, "\r") {
		// The common prefix and suffix are not replaced, so that a file with mixed line endings keeps them.
		for ; start < end && replacement != "" && haystack[start] == replacement[0]; start++ {
			replacement = replacement[1:]
		}
		for ; start < end && replacement != "" && haystack[end-1] == replacement[len(replacement)-1]; end-- {
			replacement = replacement[:len(replacement)-1]
		}
		replacement = strings.ReplaceAll(replacement, "\n", getLineEnding(content, mapOffsetToCRLF(content, start)))
	}
	return content[:mapOffsetToCRLF(content, start)] + replacement + content[mapOffsetToCRLF(content, end):], nil
}

func collapseWhitespace(s string) string {
	var out strings.Builder
	for field := range strings.FieldsSeq(s) {
		if out.Len() > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(field)
	}
	return out.String()
}

func findUniqueMatch(content, target string) (int, error) {
	first := strings.Index(content, target)
	switch {
	case target == "" && content != "":
		return 0, errors.New("oldText is empty")
	case first < 0 && strings.Contains(collapseWhitespace(content), collapseWhitespace(target)):
		return 0, fmt.Errorf("%w, though it would be with other spaces, tabs or line breaks; copy it exactly",
			errOldTextNotFound)
	case first < 0:
		return 0, fmt.Errorf("%w; copy it from the file", errOldTextNotFound)
	}
	if last := strings.LastIndex(content, target); last != first {
		getLineNumber := func(offset int) int { return strings.Count(content[:offset], "\n") + 1 }
		return 0, fmt.Errorf("oldText is ambiguous: it occurs %d times, first on line %d and last on line %d; "+
			"include more of the text around it",
			max(strings.Count(content, target), 2), getLineNumber(first), getLineNumber(last))
	}
	return first, nil
}

// mapOffsetToCRLF maps offset, which refers to content with CRLF replaced by LF, to an offset in content.
func mapOffsetToCRLF(content string, offset int) int {
	for from := 0; ; {
		i := strings.Index(content[from:], "\r\n")
		if i < 0 || from+i >= offset {
			return offset
		}
		from, offset = from+i+2, offset+1
	}
}

// getLineEnding returns the line ending of the line at offset or, if it has none, of the previous line.
func getLineEnding(content string, offset int) string {
	end := strings.LastIndexByte(content, '\n')
	if i := strings.IndexByte(content[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	if end > 0 && content[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

package patchbay

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	maxPreviewedFileBytes = 1_000_000
	maxRemovedLineRun     = 40 // consecutive removed lines in the diff of an overwrite
)

// A ChangeKind is the effect of a call on a file.
type ChangeKind string

// The effects.
const (
	ChangeCreate    ChangeKind = "create"
	ChangeOverwrite ChangeKind = "overwrite"
	ChangeWrite     ChangeKind = "write" // creates or overwrites: it is not known whether the file exists
	ChangeEdit      ChangeKind = "edit"
	ChangeAppend    ChangeKind = "append"
)

// A FileChange previews a call of write_file, edit_file or append_file. Known credentials are redacted in it.
type FileChange struct {
	Path string     `json:"path"` // as in the arguments
	Kind ChangeKind `json:"kind"`
	// Diff contains the hunks of a unified diff, without the file names. It includes all text that the call writes.
	Diff string `json:"diff"`
	// OtherArguments is a JSON object with the arguments that Path and Diff do not represent.
	OtherArguments json.RawMessage `json:"otherArguments"`
}

type textEdit struct {
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

// previewChange returns nil unless request is a file write whose arguments a diff represents without loss.
func (h *Host) previewChange(request hub.Approval) *FileChange {
	arguments := rawjson.Members(request.Arguments)
	if _, hasDuplicate := arguments.FindDuplicateKey(); hasDuplicate || !rawjson.IsString(arguments.Get("path")) {
		return nil
	}
	change := &FileChange{Path: h.redact(rawjson.String(arguments.Get("path")))}
	content, contentKey := rawjson.String(arguments.Get("content")), "content"
	hasContent := rawjson.IsString(arguments.Get("content"))
	var edits []textEdit
	switch {
	case request.Tool == "write_file" && hasContent:
		var before string
		before, change.Kind = readCurrentText(request)
		change.Diff = collapseRemovedLines(h.formatDiff(before, content))
	case request.Tool == "append_file" && hasContent:
		change.Kind, change.Diff = ChangeAppend, h.formatFragmentDiff("", content)
	case request.Tool == "edit_file" &&
		jsonv2.Unmarshal(arguments.Get("edits"), &edits, jsonv2.RejectUnknownMembers(true)) == nil:
		before, _ := readCurrentText(request)
		change.Kind, change.Diff, contentKey = ChangeEdit, h.formatEdits(before, edits), "edits"
	default:
		return nil
	}
	change.OtherArguments = h.getRedactor().JSON(arguments.Set("path", nil).Set(contentKey, nil).JSON())
	return change
}

// readCurrentText returns the text of the file that request writes, and the effect of replacing it.
// The text is empty for a file that is large, binary or likely to contain credentials.
func readCurrentText(request hub.Approval) (string, ChangeKind) {
	info, err := os.Stat(request.LocalPath)
	switch {
	case errors.Is(err, fs.ErrNotExist) && request.LocalPath != "" && request.IsPathResolved:
		return "", ChangeCreate
	case err != nil:
		return "", ChangeWrite
	}
	target, _ := filepath.EvalSymlinks(request.LocalPath)
	if !info.Mode().IsRegular() || info.Size() > maxPreviewedFileBytes ||
		redact.IsSecretFile(request.LocalPath) || redact.IsSecretFile(target) {
		return "", ChangeOverwrite
	}
	data, err := os.ReadFile(request.LocalPath)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil || !utf8.Valid(data) {
		return "", ChangeOverwrite
	}
	return string(data), ChangeOverwrite
}

// formatEdits returns the diff of the file whose text is before. If an edit does not match exactly once,
// it returns the diff of each edit's own text instead.
func (h *Host) formatEdits(before string, edits []textEdit) string {
	before = strings.ReplaceAll(before, "\r\n", "\n")
	after, isApplicable := before, true
	for _, edit := range edits {
		isApplicable = isApplicable && edit.OldText != "" && strings.Count(after, edit.OldText) == 1
		after = strings.Replace(after, edit.OldText, edit.NewText, 1)
	}
	if isApplicable {
		return h.formatDiff(before, after)
	}
	var diff strings.Builder
	for _, edit := range edits {
		diff.WriteString(h.formatFragmentDiff(edit.OldText, edit.NewText))
	}
	return diff.String()
}

func (h *Host) formatDiff(before, after string) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", h.redact(before), h.redact(after)), "--- a\n+++ b\n")
}

// formatFragmentDiff returns one hunk without line numbers, for text whose position in the file is unknown.
func (h *Host) formatFragmentDiff(removed, added string) string {
	var hunk strings.Builder
	hunk.WriteString("@@\n")
	for _, diffSide := range [][2]string{{"-", removed}, {"+", added}} {
		for line := range strings.Lines(h.redact(diffSide[1])) {
			hunk.WriteString(diffSide[0] + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return hunk.String()
}

// collapseRemovedLines replaces the end of each long run of removed lines in diff with its line count.
func collapseRemovedLines(diff string) string {
	var collapsed strings.Builder
	runLength := 0
	endRun := func() {
		if runLength > maxRemovedLineRun {
			fmt.Fprintf(&collapsed, "\\ %d more removed lines\n", runLength-maxRemovedLineRun)
		}
		runLength = 0
	}
	for line := range strings.Lines(diff) {
		if line[0] == '-' {
			runLength++
		} else {
			endRun()
		}
		if runLength <= maxRemovedLineRun {
			collapsed.WriteString(line)
		}
	}
	endRun()
	return collapsed.String()
}

// noteEarlierCalls withdraws the claim that c creates its file if one of calls, which run first, may create it.
// c may be nil.
func (c *FileChange) noteEarlierCalls(calls []turnCall) {
	if c == nil || c.Kind != ChangeCreate {
		return
	}
	for _, call := range calls {
		destination := rawjson.String(rawjson.Get(call.Arguments, "destination"))
		path := rawjson.String(rawjson.Get(call.Arguments, "path"))
		if destination != "" || filepath.Base(path) == filepath.Base(c.Path) {
			c.Kind = ChangeWrite
		}
	}
}

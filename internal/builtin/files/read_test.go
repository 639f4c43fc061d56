package files_test

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestReadTextReturnsRequestedLines(t *testing.T) {
	f := newFixture(t, tree{
		"a": "1\n2\n3\n4\n", "open": "1\r\n2", "empty": "", "long": strings.Repeat("line\n", 200_000) + "last",
	})
	for _, c := range []struct {
		args     args
		expected string
	}{
		{args{"path": "a"}, "1\n2\n3\n4\n"},
		{args{"path": "a", "head": 2}, "1\n2\n"},
		{args{"path": "a", "head": 9, "tail": nil}, "1\n2\n3\n4\n"},
		{args{"path": "a", "tail": 2}, "3\n4\n"},
		{args{"path": "a", "tail": 9}, "1\n2\n3\n4\n"},
		{args{"path": "a", "startLine": 2, "endLine": 3}, "2\n3\n"},
		{args{"path": "a", "startLine": 4, "endLine": 99}, "4\n"},
		{args{"path": "a", "startLine": 2, "head": 1}, "2\n"},
		{args{"path": "open", "tail": 1}, "2"},
		{args{"path": "open", "endLine": 1}, "1\r\n"},
		{args{"path": "empty", "tail": 1}, ""},
		{args{"path": "long", "startLine": 200_000}, "line\nlast"},
		{args{"path": "long", "tail": 2}, "line\nlast"},
	} {
		f.assertResult("read_text_file", c.args, c.expected)
	}
	f.assertCallFails("read_text_file", args{"path": "a", "startLine": 5}, "only 4 lines")
	f.assertCallFails("read_text_file", args{"path": "open", "startLine": 5}, "only 2 lines")
	f.assertCallFails("read_text_file", args{"path": "a", "head": 1, "tail": 1}, "one of")
	f.assertCallFails("read_text_file", args{"path": "a", "head": -1}, "negative")
	f.assertCallFails("read_text_file", args{"path": "."}, "is a directory")
	f.assertCallFails("read_text_file", args{"path": "b"}, "does not exist")
}

// readAllPages repeats a call with the argument that each truncation note suggests, and returns every page.
func (f *fixture) readAllPages(tool string, first args) (parts []string) {
	for next := first; ; {
		result, err := f.session.CallTool(f.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: next})
		assertNoError(f.t, err)
		parts = append(parts, strings.ReplaceAll(result.Content[0].(*mcp.TextContent).Text,
			f.root+string(os.PathSeparator), ""))
		if len(result.Content) == 1 {
			return parts
		}
		note := strings.TrimSuffix(result.Content[1].(*mcp.TextContent).Text, ".]")
		name, value, _ := strings.Cut(note[strings.LastIndex(note, " ")+1:], "=")
		next = maps.Clone(first)
		next[name] = json.Number(value)
	}
}

func TestReadTextPagesCoverWholeFile(t *testing.T) {
	f := newFixture(t, nil, "--max-bytes", "1000")
	checkProperty(t, func(r *rapid.T) {
		content := generateText("a", "\n", "\r\n", strings.Repeat("世", 250), strings.Repeat("x\n", 200)).Draw(r,
			"content")
		f.writeTree(tree{"a": content})
		parts := f.readAllPages("read_text_file", args{"path": "a"})
		if strings.Join(parts, "") != content || len(parts[0]) > 1000 {
			r.Fatalf("got %q", parts)
		}
	})
}

func TestToolsDecodeBOMAndNamedEncodings(t *testing.T) {
	f := newFixture(t, tree{
		"bom": "\ufeff你\r\n好\r\n", "utf16": "\xff\xfe\x60\x4f\r\x00\n\x00\x7d\x59\r\x00\n\x00", "gbk": "id=\xc4\xe3\n",
	})
	for _, name := range []string{"bom", "utf16"} {
		f.assertResult("read_text_file", args{"path": name}, "你\r\n好\r\n")
		f.assertResult("read_text_file", args{"path": name, "tail": 1}, "好\r\n")
	}
	f.assertResult("search_content", args{"path": ".", "pattern": "^你$"}, "bom:1:你\nutf16:1:你")
	testutil.AssertContains(t, f.call("read_text_file", args{"path": "gbk"}), "id=\uFFFD\n", "not UTF-8",
		"encoding=gbk")
	f.assertResult("read_text_file", args{"path": "gbk", "encoding": "GBK"}, "id=你\n")
	f.assertCallFails("read_text_file", args{"path": "gbk", "encoding": "chinese-ish"}, "unknown")
	f.assertCallFails("edit_file", args{
		"path": "gbk", "encoding": "gbk", "edits": newEdits("你", "😀"),
	}, "nothing was changed")
	f.call("edit_file", args{"path": "gbk", "encoding": "gbk", "edits": newEdits("你", "好")})
	f.assertFile("gbk", "id=\xba\xc3\n")
}

func TestLargeAndBinaryFilesReturnBoundedResults(t *testing.T) {
	png := "\x89PNG\r\n\x1a\n\x00\x00"
	f := newFixture(t, tree{
		"huge": strings.Repeat("text\n", 100_000), "picture.jpg": png, "data": "\x00\x01", "a.db-shm": "",
	})
	assertNoError(t, os.Truncate(f.path("huge"), 5_000_000_000))
	got := f.call("read_text_file", args{"path": "huge"})
	testutil.AssertContains(t, got, "Truncated at 200000 bytes of the file's 5.00 GB", "startLine=40001")
	testutil.AssertContains(t, f.call("read_text_file", args{"path": "huge", "tail": 1}),
		"Truncated to the last 200000 bytes")
	testutil.AssertContains(t, f.call("search_content", args{"path": "huge", "pattern": "needle"}),
		"line over 32.00 MB")
	f.assertCallFails("read_media_file", args{"path": "huge"}, "5.00 GB", "limit")
	f.assertCallFails("edit_file", args{"path": "huge", "edits": newEdits("a", "b")}, "5.00 GB", "limit")
	f.assertCallFails("read_media_file", args{"path": "a.db-shm"}, "lock file")
	f.assertCallFails("read_text_file", args{"path": "data"}, "binary", "read_media_file")

	result, err := f.session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "read_media_file", Arguments: args{"path": "picture.jpg"},
	})
	assertNoError(t, err)
	image, ok := result.Content[0].(*mcp.ImageContent)
	if !ok || image.MIMEType != "image/png" || string(image.Data) != png {
		t.Errorf("got %+v", result.Content[0])
	}
}

func TestReadMultipleSharesOneLimit(t *testing.T) {
	f := newFixture(t, tree{"a": "A", "big": strings.Repeat("x\n", 1000)}, "--max-bytes", "1000")
	testutil.AssertContains(t, f.call("read_multiple_files", args{"paths": []string{"a", "none", "big", "a"}}),
		"a:\nA\n\n---\nnone: Error - ", "big:\nx\n", "startLine=", "last 1 paths")
}

func TestListDirectoryShowsTypesAndSizes(t *testing.T) {
	f := newFixture(t, tree{
		"b.txt": strings.Repeat("x", 1500), "a/c": "", "link": "-> a", ".env": "1", "two\nlines": "",
	})
	f.assertResult("list_directory", args{"path": "."},
		"[FILE] .env\n[DIR] a\n[FILE] b.txt\n[DIR] link\n[FILE] \"two\\nlines\"")
	testutil.AssertContains(t, f.call("list_directory_with_sizes", args{"path": ".", "sortBy": "size"}),
		"[FILE] b.txt  1.50 KB\n[FILE] .env  1 B\n", "Total: 3 files, 2 directories\nCombined size: 1.50 KB")
	testutil.AssertContains(t, f.call("get_file_info", args{"path": "b.txt"}), "size: 1500", "isFile: true",
		"permissions: 600")
	f.assertCallFails("list_directory", args{"path": "b.txt"}, "not a directory")
}

func TestIntegerArgumentAcceptsZeroFraction(t *testing.T) {
	f := newFixture(t, tree{"a.txt": "1\n2\n3\n"})
	f.assertResult("read_text_file", args{"path": "a.txt", "head": json.Number("2.0")}, "1\n2\n")
	f.assertCallFails("read_text_file", args{"path": "a.txt", "head": 2.5}, "integer")
}

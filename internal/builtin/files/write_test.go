package files_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func newEdits(oldNewPairs ...string) (edits []args) {
	for i := 0; i < len(oldNewPairs); i += 2 {
		edits = append(edits, args{"oldText": oldNewPairs[i], "newText": oldNewPairs[i+1]})
	}
	return edits
}

func TestEditPreservesBytesOutsideReplacement(t *testing.T) {
	f := newFixture(t, nil)
	for _, c := range []struct{ before, oldText, newText, after string }{
		{"a\nb\n", "b", "$1 $& \\n", "a\n$1 $& \\n\n"},
		{"a\r\nb\r\nc", "a\nb\n", "x\ny\nz\n", "x\r\ny\r\nz\r\nc"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nX\nd", "a\r\nb\nX\r\nd\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"\ufeffa\n", "a", "b", "\ufeffb\n"},
		{"\xc4\xe3 a \xff\n", "a", "b", "\xc4\xe3 b \xff\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a\n", "你\n", "\xff\xfe\x60\x4f\r\x00\n\x00"},
		{"\xfe\xff\x00a", "a", "b", "\xfe\xff\x00b"},
		{"", "", "first", "first"},
	} {
		f.writeTree(tree{"a": c.before})
		f.call("edit_file", args{"path": "a", "edits": newEdits(c.oldText, c.newText)})
		f.assertFile("a", c.after)
	}
}

func TestEditMatchesLFAndCRLF(t *testing.T) {
	f := newFixture(t, nil)
	text := generateText("a", "b", "\n", "世")
	checkProperty(t, func(r *rapid.T) {
		head, tail := "\n"+text.Draw(r, "head"), text.Draw(r, "tail")
		oldText, newText := text.Draw(r, "old")+"@"+text.Draw(r, "old2"), text.Draw(r, "new")
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(r, "ending")
		f.writeTree(tree{"a": strings.ReplaceAll(head+oldText+tail, "\n", ending)})
		f.call("edit_file", args{"path": "a", "edits": newEdits(oldText, newText)})
		f.assertFile("a", strings.ReplaceAll(head+newText+tail, "\n", ending))
	})
}

func TestEditsApplyAllOrNone(t *testing.T) {
	const before = "one\n\ttwo\naaa\n"
	f := newFixture(t, tree{"a": before})
	for oldText, expected := range map[string]string{
		"three": "not found", "aa": "ambiguous", "\n": "3 times", "": "empty", "  two": "other spaces",
	} {
		f.assertCallFails("edit_file", args{"path": "a", "edits": newEdits("one", "1", oldText, "x")}, "edit 2",
			expected)
	}
	f.assertCallFails("edit_file", args{"path": "a", "edits": newEdits("four", "4")}, "current text:\n"+before)
	f.assertCallFails("edit_file", args{"path": "new/b", "edits": newEdits("", "x")}, "use write_file")
	diff := "--- a\n+++ a\n@@ -1,3 +1,3 @@\n-one\n+uno\n \ttwo\n aaa\n"
	f.assertResult("edit_file", args{
		"path": "a", "edits": newEdits("one", "1", "1", "uno"), "dryRun": true,
	}, diff+"\n[Dry run: the file is unchanged.]")
	f.assertFile("a", before)
	f.assertResult("edit_file", args{"path": "a", "edits": newEdits("one", "1", "1", "uno")},
		diff+"\n[Done: the file was saved with these changes.]")
	f.assertFile("a", "uno\n\ttwo\naaa\n")
}

func TestConcurrentEditsAreAllApplied(t *testing.T) {
	f := newFixture(t, tree{"a": "<0><1><2><3><4><5><6><7>"})
	var calls sync.WaitGroup
	for n := range 8 {
		calls.Go(func() {
			f.call("edit_file", args{"path": "a", "edits": newEdits(fmt.Sprintf("<%d>", n), fmt.Sprint(n))})
		})
	}
	calls.Wait()
	f.assertFile("a", "01234567")
}

func TestWriteIsAtomicAndKeepsModeAndLinks(t *testing.T) {
	f := newFixture(t, tree{"run.sh": "old", "link": "-> run.sh", "locked": "old"})
	assertNoError(t, os.Chmod(f.path("run.sh"), 0o751))
	assertNoError(t, os.Chmod(f.path("locked"), 0o444))
	reader, err := os.Open(f.path("run.sh"))
	assertNoError(t, err)
	defer reader.Close()

	f.call("write_file", args{"path": "link", "content": "new\r\n"})
	f.assertFile("run.sh", "new\r\n")
	testutil.AssertContains(t, f.call("get_file_info", args{"path": "run.sh"}), "permissions: 751")
	if seen, _ := io.ReadAll(reader); string(seen) != "old" {
		t.Errorf("the file was changed in place: an open reader saw %q", seen)
	}
	f.assertCallFails("write_file", args{"path": "locked", "content": "x"}, "read-only")
	f.assertCallFails("write_file", args{"path": "run.sh"}, "content")
	f.assertCallFails("write_file", args{"path": ".", "content": "x"}, "directory")
	f.call("write_file", args{"path": "新/deep/a.txt", "content": ""})
	f.call("create_directory", args{"path": "新/deep"})
	f.assertResult("list_directory", args{"path": "."}, "[FILE] link\n[FILE] locked\n[FILE] run.sh\n[DIR] 新")
}

func TestMoveRejectsExistingDestination(t *testing.T) {
	f := newFixture(t, tree{"a": "A", "b": "B", "dir/c": "C", "link": "-> a", "dangling": "-> none"})
	f.call("create_directory", args{"path": "empty"})
	for _, move := range [][2]string{
		{"a", "b"}, {"a", "a"}, {"a", "dir"}, {"dir", "empty"}, {"b", "link"}, {"b", "dangling"},
	} {
		f.assertCallFails("move_file", args{"source": move[0], "destination": move[1]}, "already exists")
	}
	f.assertCallFails("move_file", args{"source": "none", "destination": "new/x"}, "does not exist")
	f.assertNoFile("new")
	f.call("move_file", args{"source": "link", "destination": "link2"})
	f.call("move_file", args{"source": "b", "destination": "dir/b"})
	f.call("move_file", args{"source": "dir", "destination": "x/y"})
	f.assertFile("link2", "A")
	f.assertFile("a", "A")
	f.assertFile("x/y/b", "B")
	f.assertNoFile("b")
}

func TestEditsFromSeparateServersAreAllApplied(t *testing.T) {
	var before, expected strings.Builder
	for n := range 60 {
		fmt.Fprintf(&before, "<%d>\n", n)
		fmt.Fprintf(&expected, "%d\n", n)
	}
	first := newFixture(t, tree{"a": before.String()})
	second := &fixture{t: t, root: first.root}
	second.startServer(first.root)
	var calls sync.WaitGroup
	for n := range 60 {
		replacement := newEdits(fmt.Sprintf("<%d>", n), fmt.Sprint(n))
		calls.Go(func() { []*fixture{first, second}[n%2].call("edit_file", args{"path": "a", "edits": replacement}) })
	}
	calls.Wait()
	first.assertFile("a", expected.String())
}

func TestWriteRemovesTemporaryFileOfKilledProcess(t *testing.T) {
	f := newFixture(t, tree{".patchbay-write": "partial"})
	f.call("write_file", args{"path": "a", "content": "x"})
	f.assertResult("list_directory", args{"path": "."}, "[FILE] a")
}

func TestAppendAddsContentInEncodingOfFile(t *testing.T) {
	f := newFixture(t, tree{"utf16": "\xff\xfea\x00\n\x00", "gbk": "\xc4\xe3\n", "unterminated": "a", "locked": ""})
	for _, content := range []string{"一\n", "二\n"} {
		f.assertResult("append_file", args{"path": "new/a", "content": content}, "Successfully appended to new/a")
	}
	f.assertFile("new/a", "一\n二\n")
	f.assertResult("append_file", args{"path": "utf16", "content": "你"}, "Successfully appended to utf16")
	f.assertFile("utf16", "\xff\xfea\x00\n\x00\x60\x4f")
	f.assertCallFails("append_file", args{"path": "gbk", "content": "😀", "encoding": "gbk"}, "nothing was appended")
	f.call("append_file", args{"path": "gbk", "content": "好", "encoding": "gbk"})
	f.assertFile("gbk", "\xc4\xe3\n\xba\xc3")
	testutil.AssertContains(t, f.call("append_file", args{"path": "unterminated", "content": "b"}), "its last line")
	assertNoError(t, os.Chmod(f.path("locked"), 0o444))
	f.assertCallFails("append_file", args{"path": "locked", "content": "x"}, "read-only")
}

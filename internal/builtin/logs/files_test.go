package logs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func compressGzip(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a Buffer does not fail
	_ = w.Close()
	return out.String()
}

func encodeText(t *testing.T, codec encoding.Encoding, text string) string {
	t.Helper()
	out, err := codec.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestResultsAreIndependentOfEncodingAndCompression(t *testing.T) {
	for _, repeats := range []int{1, 3000} {
		cleanLog := strings.Repeat(formatErrorLines("数据库连接失败")+javaTrace+infoLine, repeats)
		encoder, _ := zstd.NewWriter(nil)
		utf16 := encodeText(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), cleanLog)
		callAllTools := func(content string, flags ...string) []any {
			session := serveLog(t, content, flags...)
			return []any{summarizeLogs(t, session, nil),
				searchLogs(t, session, args{"query": "连接失败$", "regex": true, "context": 1}).Matches,
				callTool[readResult](t, session, "read_log", nil)}
		}
		expected := callAllTools(cleanLog)
		for name, content := range map[string]string{
			"CRLF": strings.ReplaceAll(cleanLog, "\n", "\r\n"), "CR": strings.ReplaceAll(cleanLog, "\n", "\r"),
			"BOM": "\uFEFF" + cleanLog, "no last break": strings.TrimSpace(cleanLog),
			"UTF-16LE": utf16, "UTF-16BE": encodeText(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanLog),
			"UTF-16 in gzip": compressGzip(utf16),
			"gzip":           compressGzip(cleanLog),
			"two gzips":      compressGzip(cleanLog[:40]) + compressGzip(cleanLog[40:]),
			"zstd":           string(encoder.EncodeAll([]byte(cleanLog), nil)),
			"sparse prefix":  strings.Repeat("\x00", 2<<20) + cleanLog,
			"--encoding=gbk": encodeText(t, simplifiedchinese.GBK, cleanLog), "--encoding=gb18030": cleanLog,
			"--encoding=utf-16le": utf16[2:],
		} {
			flags := slices.DeleteFunc([]string{name}, func(flag string) bool { return flag[0] != '-' })
			if got := callAllTools(content, flags...); !reflect.DeepEqual(got, expected) {
				t.Errorf("%s ×%d: got %.600s\nexpected %.600s", name, repeats, fmt.Sprint(got), fmt.Sprint(expected))
			}
		}
	}
}

func TestUnreadableContentIsReported(t *testing.T) {
	session := serveLog(t, infoLine+encodeText(t, simplifiedchinese.GBK, "连接失败\n"))
	testutil.CallFails(t, session, "search_logs", args{"query": "失败"}, "app.log: line 2", "--encoding")
	for tool, in := range map[string]args{"search_logs": {"query": "absent"}, "summarize_logs": nil, "read_log": nil} {
		testutil.AssertContains(t, testutil.CallOK(t, session, tool, in), "not valid UTF-8", "--encoding")
	}
	testutil.AssertContains(t, testutil.CallOK(t, serveLog(t, "ERROR \x81\x20\xff\n", "--encoding=gbk"),
		"summarize_logs", nil), "not valid gbk")
	testutil.CallFails(t, serveLog(t, "E\x00R\x00R\x00O\x00R\x00\n\x00"), "summarize_logs", nil, "not text",
		"--encoding utf-16le")
	for _, lines := range []int{40, 30000} {
		compressed := compressGzip(generateNumberedLog(lines))
		got := searchLogs(t, serveLog(t, compressed[:len(compressed)-9]),
			args{"query": "line 1."})
		if got.Total != 1 ||
			!strings.Contains(fmt.Sprint(got.Warnings), "not read to its end") {
			t.Errorf("a truncated gzip of %d lines: %+v", lines, got)
		}
	}
}

func TestLongLinesAreTruncatedWithMarker(t *testing.T) {
	session := serveLog(t, infoLine+"ERROR "+strings.Repeat("ab ", 1<<20)+"needle"+strings.Repeat(" cd", 1<<10)+
		"\n"+errorLine)
	got := searchLogs(t, session, args{"query": "needle"})
	if got.Total != 1 || got.Matches[0].Line != 2 || len(got.Matches[0].Text) > 2*maxExcerpt {
		t.Fatalf("%.300s", fmt.Sprint(got))
	}
	testutil.AssertContains(t, got.Matches[0].Text, "bytes before]", "ab needle cd", "read_log with column")
	if s := summarizeLogs(t, session, nil); s.Lines != 3 || s.Matched != 2 || len(fmt.Sprint(s)) > 5000 {
		t.Errorf("%.300s", fmt.Sprint(s))
	}
	s := summarizeLogs(t, serveLog(t, strings.Repeat("x", logfile.MaxLineBytes+2<<20)+"\n"+errorLine), nil)
	if s.Lines != 2 || s.Matched != 1 || !strings.Contains(fmt.Sprint(s.Warnings), "longer than 32 MiB") {
		t.Errorf("%.300s", fmt.Sprint(s))
	}
}

func TestEachReportsTruncationAndIgnoresGrowth(t *testing.T) {
	log := generateNumberedLog(40000)
	for _, size := range []int{0, len(log) / 2, len(log) * 2} {
		path := filepath.Join(createFiles(t, "app.log", log), "app.log")
		var catalog logfile.Catalog
		if err := catalog.Add(path, path); err != nil {
			t.Fatal(err)
		}
		listing, err := catalog.List(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		report, err := logfile.Each(t.Context(), listing.Files[0],
			func(*logfile.Chunk, int) bool { return os.Truncate(path, int64(size)) == nil })
		listing.Close()
		if hasGrown := size > len(log); err != nil || hasGrown != (report.Lines == 40000) ||
			hasGrown == strings.Contains(fmt.Sprint(report.Warnings), "truncated") {
			t.Errorf("at size %d: %+v, %v", size, report, err)
		}
	}
}

func listFileNames(t *testing.T, dir, path string, roots ...string) (names []string) {
	t.Helper()
	for _, f := range callTool[fileList](t, connect(t, dir, roots...), "list_logs", args{"path": path}).Files {
		names = append(names, f.File)
	}
	return names
}

func TestListLogsSortsByRotationWithoutDuplicates(t *testing.T) {
	expected := []string{"logs/app.log.10.gz", "logs/app.log.2.gz", "logs/app.log.1", "logs/app.log", "logs/sub/db.log",
		"logs/web-2026-01-02.log", "logs/web-2026-01-10.log.zst", "logs/web.log"}
	var files []string
	for _, name := range expected {
		files = append(files, name, "")
	}
	dir := createFiles(t, files...)
	for _, c := range []struct{ got, expected []string }{
		{listFileNames(t, dir, "", "logs", "logs/app.log", "logs/*"), expected},
		{listFileNames(t, dir, "", "logs/app.log*"), expected[:4]},
		{listFileNames(t, dir, "", "**/d?.log"), expected[4:5]},
		{listFileNames(t, dir, "sub", "logs"), expected[4:5]},
		{listFileNames(t, dir, "web*", "logs"), expected[5:]},
		{listFileNames(t, dir, filepath.Join(dir, "logs", "app.log"), "./logs/"), expected[3:4]},
	} {
		if !slices.Equal(c.got, c.expected) {
			t.Errorf("got %q, expected %q", c.got, c.expected)
		}
	}
}

func TestPathsOutsideRootsAreRejected(t *testing.T) {
	dir := createFiles(t, "logs/app.log", errorLine, "logs/.env", "private", "logs2/app.log", "private", "other.txt",
		"private")
	for link, target := range map[string]string{"out.log": "../other.txt", "up": "..", "env.log": ".env",
		"current.log": "app.log"} {
		if err := os.Symlink(target, filepath.Join(dir, "logs", link)); err != nil {
			t.Skip(err)
		}
	}
	for _, root := range []string{"logs", "logs/*.log"} {
		session := connect(t, dir, root)
		for _, path := range []string{"../other.txt", "other.txt", filepath.Join(dir, "other.txt"), "logs/../other.txt",
			"logs2", "out.log", "logs/up/other.txt", ".env", "env.log"} {
			testutil.AssertNotContains(t, testutil.CallFails(t, session, "read_log", args{"path": path},
				"not among the logs"), "private")
		}
		got := searchLogs(t, session, args{"query": ""})
		if got.Total != 1 ||
			!strings.Contains(fmt.Sprint(got.Warnings), "logs/out.log") {
			t.Errorf("%s: %+v", root, got)
		}
	}
	if got := fmt.Sprint(searchLogs(t, connect(t, dir, "logs/out.*", "other.txt"),
		args{"query": ""}).Warnings); got != "[]" {
		t.Errorf("expected no warning for a symlink whose target is listed, got %s", got)
	}
	testutil.CallFails(t, connect(t, dir, "logs/out.*"), "list_logs", args{}, "the target's directory")
	for expected, arguments := range map[string][]string{"name the files": nil, "cannot read nope": {"nope"},
		"credentials": {"logs/env.log"}, "gbk": {"--encoding=x", "logs"}, "usage": {"--x"}} {
		if _, err := New(t.Context(), builtin.Options{Args: arguments, Dir: dir}); err == nil ||
			!strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v", arguments, err)
		}
	}
}

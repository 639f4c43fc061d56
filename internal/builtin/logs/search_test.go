package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/redact"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func generateNumberedLog(lines int) string {
	var log strings.Builder
	for i := 1; i <= lines; i++ {
		fmt.Fprintf(&log, "2026-01-02 03:04:05 INFO this is line %d.\n", i)
	}
	return log.String()
}

func TestSearchMatchesRegexpOnRedactedText(t *testing.T) {
	fragments := []string{"connection refused", "Connection", " ", "\n", "\r\n", "password=", "hunter2", "token: ",
		"[REDACTED]", "RED", "] ", "错误", "a", "42"}
	dir := createFiles(t, "app.log", "")
	session := connect(t, dir, "app.log")
	rapid.Check(t, func(rt *rapid.T) {
		log := strings.Join(rapid.SliceOf(rapid.SampledFrom(fragments)).Draw(rt, "log"), "")
		in := args{"limit": 1000, "ignore_case": rapid.Bool().Draw(rt, "ignore case"),
			"regex": rapid.Bool().Draw(rt, "regex")}
		pattern := rapid.SampledFrom([]string{`hunter\d`, `^password=h`, `=\[R\w+\]$`, `refused|hunter2|错误`,
			`(connection )+refused`, `^$`, `a?`, `[^a]{12}`, `REDACTED`}).Draw(rt, "pattern")
		in["query"] = pattern
		if in["regex"] == false {
			query := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append([]string{"=[", "D]"}, fragments[5:]...)), 1,
				2).Draw(rt, "query"), "")
			in["query"], pattern = query, regexp.QuoteMeta(query)
		}
		if in["ignore_case"] == true {
			pattern = "(?i)" + pattern
		}
		expected, number := []lineMatch{}, 0
		for line := range strings.Lines(redact.Text(log)) {
			number++
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			if regexp.MustCompile(pattern).MatchString(line) {
				expected = append(expected, lineMatch{File: "app.log", Line: number, Text: line})
			}
		}
		if err := os.WriteFile(filepath.Join(dir, "app.log"), []byte(log), 0o600); err != nil {
			rt.Fatal(err)
		}
		got := searchLogs(t, session, in)
		if got.Total != len(expected) ||
			fmt.Sprint(got.Matches) != fmt.Sprint(expected) {
			rt.Fatalf("got %v, expected %v", got, expected)
		}
	})
}

func TestAllToolsRedactSecrets(t *testing.T) {
	const keyLine = "2026-01-02 03:04:05 ERROR MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7hunter2AAAAAA\n"
	key := formatErrorLines("-----BEGIN PRIVATE"+" KEY-----") + strings.Repeat(keyLine, 25) +
		formatErrorLines("hunter2=", "-----END PRIVATE KEY-----")
	log := formatErrorLines("login \x1b[36mpassword\x1b[0m=hunter2 failed",
		strings.Repeat("x", 1960)+" token=hunter2hunter2hunter2") +
		`{"secret":"hunter2","level":"error","msg":"dial mysql://a:hunter2@db"}` + "\n" +
		strings.Repeat(key, 500) // some keys lie where a chunk would end
	session := connect(t, createFiles(t, "app.log", log, "app.log.1.gz", compressGzip(log), ".env", "A=hunter2",
		"tls.key", "hunter2"), ".")
	for _, in := range []args{{"query": "hunter"}, {"query": "password=h"}, {"query": "HUNTER2", "ignore_case": true},
		{"query": `h.n.e.\d`, "regex": true}} {
		if got := searchLogs(t, session, in); got.Total != 0 {
			t.Errorf("%v: %d matches, as in %v", in, got.Total, got.Matches[0])
		}
	}
	output := fmt.Sprint(summarizeLogs(t, session, nil), searchLogs(t, session, args{"query": "login", "context": 40}),
		callTool[fileList](t, session, "list_logs", nil),
		callTool[readResult](t, session, "read_log", args{"path": "app.log", "tail": 5}),
		callTool[readResult](t, session, "read_log",
			args{"path": "app.log", "line": 2, "context": 0, "column": 1995}))
	testutil.AssertNotContains(t, output, "hunt", "ter2", "MIIE", ".env", "tls.key")
	testutil.AssertContains(t, output, "login password=[REDACTED] failed")
}

func TestCursorReturnsEachMatchOnceWhileFileGrows(t *testing.T) {
	dir := createFiles(t, "app.log", generateNumberedLog(30000), "app.log.1", generateNumberedLog(1000))
	session := connect(t, dir, ".")
	var lines []int
	for in := (args{"query": "00.", "limit": 70}); ; {
		got := searchLogs(t, session, in)
		for _, m := range got.Matches {
			lines = append(lines, m.Line)
			if !strings.HasSuffix(m.Text, fmt.Sprintf(" %d.", m.Line)) {
				t.Fatalf("%+v", m)
			}
		}
		in["cursor"] = got.NextCursor
		if got.NextCursor == "" {
			break
		}
		if err := os.WriteFile(filepath.Join(dir, "app.log"), []byte(generateNumberedLog(40000)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if len(lines) != 410 || !slices.IsSorted(lines[10:]) || len(slices.Compact(lines)) != 410 {
		t.Errorf("got %v", lines)
	}
	testutil.CallFails(t, session, "search_logs", args{"query": "a", "cursor": "c1.00000000.00000000:gone.log"},
		"without it")
}

func TestSearchContextSpansChunks(t *testing.T) {
	session := serveLog(t, generateNumberedLog(9500))
	got := searchLogs(t, session, args{"query": `line (9[0-4]\d\d|1|9500)\.`, "regex": true, "context": 2,
		"limit": 1000})
	for _, m := range got.Matches {
		first := max(1, m.Line-2)
		for i, line := range slices.Concat(m.Before, []string{m.Text}, m.After) {
			if !strings.HasSuffix(line, fmt.Sprintf(" %d.", first+i)) || len(m.After) != min(2, 9500-m.Line) {
				t.Fatalf("%+v", m)
			}
		}
	}
	text := testutil.CallOK(t, session, "search_logs", args{"query": `line [46]\.`, "regex": true, "context": 2})
	if got.Total != 502 || strings.Join(regexp.MustCompile(`(?m)^\d[-:]`).FindAllString(text, -1),
		"") != "2-3-4:5-6:7-8-" {
		t.Errorf("%d matches, and\n%s", got.Total, text)
	}
}

func TestSearchFiltersByEntryLevelAndTime(t *testing.T) {
	session := serveLog(t, errorLine+javaTrace+strings.Replace(infoLine, "01-02", "01-05", 1)+javaTrace)
	for expected, in := range map[int]args{3: {"level": "error"}, 9: {"since": "2026-01-03"}} {
		in["query"] = "Cart.get"
		if fmt.Sprint(searchLogs(t, session,
			in).Matches) != fmt.Sprint([]lineMatch{{File: "app.log", Line: expected,
			Text: "\tat shop.Cart.get(Cart.java:1)"}}) {
			t.Errorf("%v: got %v", in, searchLogs(t, session, in))
		}
	}
	testutil.CallFails(t, session, "search_logs", args{"query": "(?=a)", "regex": true}, "RE2")
	testutil.AssertContains(t, testutil.CallOK(t, session, "search_logs", args{"query": "cart.GET|x"}), "0 matching",
		"ignore_case", "regex")
}

func TestReadLogReturnsRequestedRange(t *testing.T) {
	session := serveLog(t, generateNumberedLog(20000))
	for _, c := range []struct {
		in          args
		first, last int
	}{{nil, 19951, 20000}, {args{"tail": 1}, 20000, 20000}, {args{"line": 2}, 1, 22},
		{args{"path": "app.log", "line": 9000, "context": 500}, 8500, 9500}} {
		lines := callTool[readResult](t, session, "read_log", c.in).Lines
		if last := lines[len(lines)-1]; lines[0].Line != c.first || len(lines) != c.last-c.first+1 ||
			!strings.HasSuffix(last.Text, fmt.Sprintf(" %d.", c.last)) {
			t.Errorf("%v: from %v to %v", c.in, lines[0], last)
		}
	}
	testutil.CallFails(t, session, "read_log", args{"line": 20001}, "only 20000 lines")
}

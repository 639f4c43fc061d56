package logs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const trendLog = `2026-07-01 09:00:00 INFO ready
2026-07-01 10:00:00 ERROR account acme is over its quota
2026-07-02 10:05:00 ERROR account globex is over its quota
2026-07-02 10:10:00 WARN cart 7 is gone
  it was deleted
2026-07-02 10:20:00 WARN cart 8 is gone
2026-07-02 23:30:00 WARN cart 9 is gone
`

func TestSummaryComparesWithPreviousPeriod(t *testing.T) {
	session := serveLogInJuly(t, trendLog)
	result := summarizeLogs(t, session, args{"since": "2026-07-02", "until": "2026-07-02", "level": "warn"})
	knownGroup, added := result.Groups[0], result.Groups[1]
	if result.Matched != 4 || *knownGroup.New || *knownGroup.PreviousCount != 1 || len(knownGroup.Fingerprints) != 1 ||
		!*added.New {
		t.Errorf("got %+v", result)
	}
	if g := summarizeLogs(t, session, args{"since": "2026-06-01"}).Groups[0]; g.New != nil {
		t.Errorf("the logs do not cover the previous period, but new is %v", *g.New)
	}
}

func TestFingerprintSelectsEntriesAndTimeline(t *testing.T) {
	session := serveLogInJuly(t, trendLog)
	id := summarizeLogs(t, session, args{"level": "warn"}).Groups[1].ID
	page := searchLogs(t, session, args{"fingerprint": id, "limit": 2})
	rest := searchLogs(t, session, args{"fingerprint": id, "cursor": page.NextCursor})
	if page.Total != 3 || page.Matches[0].Line != 4 || len(rest.Matches) != 1 || rest.Matches[0].Line != 7 {
		t.Errorf("got %+v, then %+v", page, rest)
	}
	got := searchLogs(t, session, args{"fingerprint": id, "query": "was"})
	if got.Total != 1 || got.Matches[0].Line != 5 {
		t.Errorf("got %+v", got)
	}
	testutil.AssertContains(t, testutil.CallOK(t, session, "summarize_logs", args{"fingerprint": id}),
		"in 1 group", "per 1h: 2026-07-02 10:00 ×2, 2026-07-02 23:00 ×1")
	testutil.AssertContains(t, testutil.CallOK(t, session, "summarize_logs", args{"interval": "1d"}),
		"per 1d: 2026-07-01 00:00 ×1, 2026-07-02 00:00 ×1")
	testutil.CallFails(t, session, "search_logs", args{"fingerprint": "cart"}, "hexadecimal")
	testutil.CallFails(t, session, "search_logs", args{}, "query or fingerprint")
	testutil.CallFails(t, session, "summarize_logs", args{"interval": "often"}, "5m")
}

func TestTimeRangeUsesDatesInferredForWholeFile(t *testing.T) {
	var months, days strings.Builder
	for i := range 6 * 28 {
		fmt.Fprintf(&months, "%02d/%02d/2026 10:00:00 ERROR disk full\n", 1+i/28, 1+i%28)
	}
	for i := range 9 { // the filler puts the days in different chunks
		clock := fmt.Sprintf("%02d:00:00 ", 9+i%3*3)
		days.WriteString(clock + "ERROR disk full\n" + strings.Repeat(clock+"INFO ready\n", 5000))
	}
	for _, c := range []struct {
		log, flag, since, until string
		expected                int
		warning                 string
	}{
		{months.String(), "--workers=2", "2026-01-01", "2026-01-31", 28, ""},
		{days.String(), "--workers=2", "2026-07-02", "", 3, "modification time"},
		{days.String(), "--workers=2", "2026-06-30", "2026-06-30", 3, "modification time"},
		{"03/04/2026 10:00:00 ERROR a\n", "--date-order=mdy", "2026-03-04", "2026-03-04", 1, ""},
		{"03/04/2026 10:00:00 ERROR a\n", "--workers=2", "2026-04-03", "2026-04-03", 1, "--date-order"},
		{"2026-07-02 10:00:00 ERROR a\n", "--timezone=Asia/Shanghai", "2026-07-02T02:00Z", "2026-07-02 10:00", 1, ""},
		{"2026-07-02 10:00:00 CST ERROR a\n", "--timezone=Asia/Shanghai", "2026-07-02T02:00Z", "2026-07-02 10:00 CST",
			1, ""},
		{"2026-07-02 10:00:00 CST ERROR a\n", "--workers=2", "2026-07-02", "", 1, "CST is ambiguous"},
		{"2026-07-02 10:00:00 ERROR a\n", "--workers=2", "2026-07-02 09:00 CST", "", 1, "since: time zone CST"},
	} {
		got := summarizeLogs(t, serveLogInJuly(t, c.log, c.flag), args{"since": c.since, "until": c.until})
		warnings := strings.Join(got.Warnings, "\n")
		if got.Matched != c.expected || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%.30q with %s since %s: %d entries, warnings %q", c.log, c.flag, c.since, got.Matched, warnings)
		}
	}
}

func TestCursorFollowsRotationOrReportsIt(t *testing.T) {
	oldLog := generateNumberedLog(100)
	recentLog := strings.ReplaceAll(generateNumberedLog(60), "01-02", "01-03")
	for name, content := range map[string]string{"app.log.1": oldLog, "app.log-20260102.gz": compressGzip(oldLog),
		"": ""} {
		dir := createFiles(t, "app.log", oldLog)
		session := connect(t, dir, ".")
		in := args{"query": "line", "cursor": searchLogs(t, session, args{"query": "line"}).NextCursor, "limit": 1000}
		for file, text := range map[string]string{"app.log": recentLog, name: content} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil && file != "" {
				t.Fatal(err)
			}
		}
		if name == "" {
			testutil.CallFails(t, session, "search_logs", in, "app.log was rotated")
			continue
		}
		got := searchLogs(t, session, in).Matches
		if len(got) != 110 || got[0].File != name || got[0].Line != 51 || got[50].File != "app.log" {
			t.Errorf("%s: %d matches, starting with %+v", name, len(got), got[:1])
		}
	}
}

func TestStdinIsReadUntilItEndsOrStalls(t *testing.T) {
	for _, isClosed := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			reader, writer := io.Pipe()
			defer writer.Close()
			openStdin := func() (io.Reader, error) { return reader, nil }
			server, err := New(t.Context(), builtin.Options{Args: []string{"-"}, OpenStdin: openStdin})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := io.WriteString(writer, infoLine+errorLine); err != nil {
				t.Fatal(err)
			}
			if isClosed {
				_ = writer.Close()
			}
			session := testutil.Connect(t, server)
			got := summarizeLogs(t, session, nil)
			if !slices.Equal(formatGroups(got), []string{"1 error request failed"}) ||
				(got.Warnings == nil) != isClosed {
				t.Errorf("closed %v: got %+v", isClosed, got)
			}
			testutil.AssertContains(t, testutil.CallOK(t, session, "read_log", args{"path": "stdin"}), "2: 2026")
		})
	}
}

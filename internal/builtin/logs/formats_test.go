package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func readFixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "formats", name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// serveLogInJuly serves content in UTC, as a file that was last written on 2 July 2026.
func serveLogInJuly(t *testing.T, content string, flags ...string) *mcp.ClientSession {
	t.Helper()
	dir := createFiles(t, "app.log", content)
	modified := time.Date(2026, 7, 2, 20, 0, 0, 0, time.UTC)
	if err := os.Chtimes(filepath.Join(dir, "app.log"), modified, modified); err != nil {
		t.Fatal(err)
	}
	return connect(t, dir, slices.Concat([]string{"--timezone=UTC"}, flags, []string{"."})...)
}

// getExpectedGroups returns the groups of each fixture as "line time level template". All are on 2 July 2026.
func getExpectedGroups() map[string][]string {
	return map[string][]string{
		"aws-alb":           {"2 10:00:01 error POST https://<*>/pay 502"},
		"caddy":             {"1 10:00:00 error GET | /cart/<*> 502", "2 10:00:01 error POST | /pay 500"},
		"cloudfront":        {"4 10:00:01 error POST | /pay 503"},
		"cri-partial":       {"1 10:00:00 error card declined by bank", "3 10:00:01 error card reader is unplugged"},
		"day-month-no-year": {"1 09:15:40 error backup did not finish"},
		"docker-partial":    {"1 10:00:00 error card declined, token=[REDACTED]"},
		"elasticsearch-7": {"1 10:00:00 error shard failed | java.io.IOException: disk full | " +
			"Caused by: java.lang.IllegalStateException: closed"},
		"gin":                {"2 10:00:01 error POST /pay 500"},
		"haproxy":            {"2 10:00:01 error POST /pay/<*> 503"},
		"heroku":             {"2 10:00:01 error POST /pay 500"},
		"iis-500":            {"3 10:00:01 error POST | /pay 500"},
		"iis-httperr":        {"3 10:00:01 error GET | /pay | QueueFull 503"},
		"iis-without-header": {"2 10:00:01 error POST /pay 500"},
		"journald-inner-level": {
			"1 10:00:00 error card declined", "2 10:00:01 error <*>] disk full",
			"3 10:00:02 error no route to stock service",
		},
		"message-on-next-line": {
			"1 10:00:00 error c.shop.Handler | 库存不足,下单被拒绝", "3 10:00:01 error c.shop.Handler | 支付网关连接超时",
		},
		"mongodb-3": {"2 10:00:01 error STORAGE [main] disk is full"},
		"nested-json": {
			"1 10:00:00 error disk full", "2 10:00:01 error no route", "3 10:00:02 error card declined",
			"4 10:00:03 error queue is closed", "6 10:00:05 error relay refused",
		},
		"nextcloud-levels":   {"3 10:00:00 fatal Storage gone"},
		"otlp":               {"1 10:00:02 error disk full", "2 10:00:03 error no route to stock service"},
		"otlp-batch":         {"7 10:00:01 fatal crashed | IOError"},
		"postgres-csv":       {"3 10:00:01 error division by zero"},
		"postgres-statement": {"1 14:00:05 error deadlock detected"},
		"pretty-json":        {"2 10:00:05 error payment refused"},
		"rails-exception": {
			"1 10:00:00 fatal NoMethodError (undefined method `total' for nil):",
			"5 10:05:00 fatal PG::ConnectionBad (server closed the connection):",
		},
		"rsyslog-escapes": {"1 10:00:00 error request failed | java.io.IOException: disk full"},
		"rust-panic":      {"4 10:00:00 error thread <*> panicked at <*>: | cart is empty"},
		"serilog-compact": {"2 10:00:01 error Cart {Id} is gone"},
		"spreadsheet":     {"6 10:00:01 error 数据库连接失败"},
		"squid":           {"2 10:00:01 error GET http://shop.example/pay 504"},
		"traefik":         {"2 10:00:01 error POST | /pay 502"},
		"unread-times": {
			"1 10:00:00 error card declined", "2 09:15:40 error Table <*> is marked as crashed",
			"3 15:04:05 error 错误 数据库连接失败",
		},
		"uwsgi":             {"2 10:00:01 error POST /pay 500"},
		"windows-events":    {"2 16:13:27 error The Shop service did not start in time."},
		"zone-abbreviation": {"1 12:00:05 error deadlock detected"},
	}
}

func TestSummarizeParsesEachFixture(t *testing.T) {
	if paths, _ := filepath.Glob("testdata/formats/*"); len(paths) != len(getExpectedGroups()) {
		t.Errorf("%d fixtures, but %d expectations", len(paths), len(getExpectedGroups()))
	}
	for name, expected := range getExpectedGroups() {
		content := readFixture(t, name)
		variants := []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")}
		if name != "cri-partial" { // a space would become part of the message
			variants = append(variants, strings.ReplaceAll(content, "\n", " \n"))
		}
		for _, variant := range variants {
			result := summarizeLogs(t, serveLogInJuly(t, variant), args{"since": "2026-07-02", "until": "2026-07-02"})
			var got []string
			for _, g := range result.Groups {
				clock := g.First.Time.UTC().Format(time.TimeOnly)
				got = append(got, fmt.Sprintf("%d %s %s %s", g.First.Line, clock, g.Level, g.Template))
			}
			if !slices.Equal(got, expected) || result.Matched != len(expected) || result.Warnings != nil {
				t.Errorf("%s: got %q in %d entries with warnings %q", name, got, result.Matched, result.Warnings)
			}
		}
	}
}

func TestCountsAreExactWhenRecordsSpanChunks(t *testing.T) {
	for _, name := range []string{"cri-partial", "docker-partial", "otlp-batch", "postgres-csv", "postgres-statement"} {
		content := readFixture(t, name)
		repeatCount := 900_000 / len(content)
		result := summarizeLogs(t, serveLog(t, strings.Repeat(content, repeatCount)), nil)
		if expected := len(getExpectedGroups()[name]); len(result.Groups) != expected ||
			result.Matched != expected*repeatCount {
			t.Errorf("%s ×%d: got %q", name, repeatCount, formatGroups(result))
		}
	}
}

func TestSearchMatchesAcrossFragmentsAfterRedaction(t *testing.T) {
	for _, name := range []string{"cri-partial", "docker-partial"} {
		got := searchLogs(t, serveLog(t, readFixture(t, name)), args{"query": "card declined", "level": "error"})
		if got.Total != 1 || got.Matches[0].Line != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	text := testutil.CallOK(t, serveLog(t, readFixture(t, "docker-partial")), "read_log", nil)
	testutil.AssertNotContains(t, text, "def123")
}

// An envelopeFunc wraps one line that the given process wrote.
type envelopeFunc func(process int, line string) string

func getEnvelopeFuncs() map[string]envelopeFunc {
	const timestamp = "2026-07-02T10:00:00.123456789Z"
	newPrefixer := func(format string) envelopeFunc {
		return func(process int, line string) string { return fmt.Sprintf(format, process) + line }
	}
	newEncoder := func(format string) envelopeFunc {
		return func(process int, line string) string { return fmt.Sprintf(format, process, line) }
	}
	streams := []string{"stdout", "stderr"}
	return map[string]envelopeFunc{
		"compose":            newPrefixer("api-%d  | "),
		"compose timestamps": newPrefixer("api-%d  | " + timestamp + " "),
		"kubectl":            newPrefixer("[pod/api-%d/app] "),
		"syslog":             newPrefixer("Jul  2 10:00:00 web shop[%d]: "),
		"syslog priority":    newPrefixer("<14>Jul  2 10:00:00 web shop[%d]: "),
		"rfc 5424":           newPrefixer("<14>1 " + timestamp + " web shop %d - - "),
		"stern":              newPrefixer("shop-7d9-%d app "),
		"aws logs tail":      newPrefixer("2026-07-02T10:00:00.100+00:00 ecs/app/%d "),
		"pm2":                newPrefixer("%d|api  | "),
		"heroku":             newPrefixer(timestamp + " app[web.%d]: "),
		"journald": newEncoder(
			`{"__REALTIME_TIMESTAMP":"1782986400000000","PRIORITY":"6","_PID":"%d","MESSAGE":%q}`),
		"fluent bit": newEncoder(`{"date":1782986400.5,"container_id":"%d","log":%q}`),
		"cloudwatch": newEncoder(
			`{"logStreamName":"%d","timestamp":1782986400000,"message":%q,"ingestionTime":1}`),
		"cri": func(process int, line string) string {
			return timestamp + " " + streams[process] + " F " + line
		},
		"docker": func(process int, line string) string {
			return fmt.Sprintf(`{"log":%q,"stream":%q,"time":%q}`, line+"\n", streams[process], timestamp)
		},
	}
}

func TestEnvelopesDoNotChangeGroups(t *testing.T) {
	const filler = "2026-01-02 03:04:05 INFO retried 3 failed jobs\n"
	outputs := [2]string{
		errorLine + javaTrace + filler + errorLine + pythonTrace + filler + `{"level":50,"msg":"disk full"}` + "\n",
		filler + nodeTrace + filler + goTrace + filler,
	}
	describe := func(content string) map[string]int {
		counts := map[string]int{}
		for _, g := range summarizeLogs(t, serveLog(t, content), nil).Groups {
			counts[g.ID+" "+g.Template] = g.Count
		}
		return counts
	}
	for name, wrap := range getEnvelopeFuncs() {
		var interleaved strings.Builder
		lines := [2][]string{strings.Split(outputs[0], "\n"), strings.Split(outputs[1], "\n")}
		for i := range max(len(lines[0]), len(lines[1])) {
			for process := range lines {
				if i < len(lines[process])-1 {
					interleaved.WriteString(wrap(process, lines[process][i]) + "\n")
				}
			}
		}
		interleaved.WriteString(strings.Repeat(wrap(0, strings.TrimSpace(filler))+"\n", 10))
		repeatCount := 450_000 / interleaved.Len()
		expected := describe(strings.Repeat(outputs[0]+outputs[1], repeatCount))
		got := describe(strings.Repeat(interleaved.String(), repeatCount))
		if len(expected) != 5 || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s:\ngot      %v\nexpected %v", name, got, expected)
		}
	}
}

func TestUnrecognisedLevelsAndTimesAreReported(t *testing.T) {
	session := connect(t, createFiles(t, "a.log", "17|0x3|went sideways\n", "b.log", infoLine, "c.log", ""), ".")
	got := strings.Join(summarizeLogs(t, session, nil).Warnings, "\n")
	testutil.AssertContains(t, got, "a.log: most entries have no recognised level",
		"a.log: most entries have no recognised time")
	testutil.AssertNotContains(t, got, "b.log", "c.log")
}

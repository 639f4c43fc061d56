package logs

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// formatGroups returns each group as "count level template".
func formatGroups(s summary) (groups []string) {
	for _, g := range s.Groups {
		groups = append(groups, fmt.Sprintf("%d %s %s", g.Count, g.Level, g.Template))
	}
	return groups
}

func TestSummarizeParsesCommonFormats(t *testing.T) {
	// In each format, @1 is a level, @2 a message, and @3 a number that varies.
	for name, format := range map[string]struct{ line, info, failure, prefix string }{
		"slog":     {`{"time":"2026-01-02T03:04:05Z","level":"@1","msg":"@2","id":@3}`, "INFO", "ERROR", ""},
		"zap":      {`{"level":"@1","ts":1767323045.0,"caller":"a/b.go:@3","msg":"@2"}`, "info", "error", ""},
		"zap text": {"2026-01-02T03:04:05.000Z\t@1\t@2", "info", "error", ""},
		"pino":     {`{"level":@1,"time":1767323045000,"pid":@3,"msg":"@2"}`, "30", "50", ""},
		"logrus":   {`{"id":@3,"msg":"@2","level":"@1","time":"2026-01-02T11:04:05+08:00"}`, "info", "error", ""},
		"docker": {`{"log":"\u001b[31m@1\u001b[0m @2\n","stream":"stderr","time":"2026-01-02T03:04:05.000Z"}`,
			"INFO", "ERROR", ""},
		"docker pino": {`{"log":"{\"level\":@1,\"msg\":\"@2\"}\n","stream":"stdout","time":"2026-01-02T03:04:05Z"}`,
			"30", "50", ""},
		"kubernetes": {`2026-01-02T03:04:05.000Z stdout F {"level":"@1","msg":"@2"}`, "info", "error", ""},
		"logfmt":     {`time=2026-01-02T03:04:05Z level=@1 msg="@2" user=u@3`, "info", "error", ""},
		"syslog":     {`<@1>Jan  2 03:04:05 web-@3 shop[@3]: @2`, "14", "11", "shop[<*>]: "},
		"rsyslog":    {`2026-01-02T03:04:05+00:00 web-@3 shop[@3]: @1 @2`, "INFO", "ERROR", ""},
		"rfc 5424":   {`<@1>1 2026-01-02T03:04:05Z web-@3 shop @3 - - @2`, "14", "11", "shop <*> - - "},
		"nginx":      {`2026/01/02 03:04:05 [@1] @3#0: @2`, "notice", "error", ""},
		"apache":     {`[Fri Jan 02 03:04:05.000000 2026] [core:@1] [pid @3] @2`, "notice", "error", ""},
		"log4j": {`2026-01-02 03:04:05,000 [pool-@3] @1 com.shop.Cart - @2`, "INFO", "ERROR",
			"com.shop.Cart - "},
		"spring": {`2026-01-02T03:04:05.000Z @1 @3 --- [nio-exec-@3] c.s.Cart   : @2`, " INFO", "ERROR",
			"c.s.Cart : "},
		"tomcat":      {`02-Jan-2026 03:04:05.000 @1 [main] @2`, "INFO", "SEVERE", ""},
		"python":      {`2026-01-02 03:04:05,000 - shop.cart - @1 - @2`, "INFO", "ERROR", ""},
		"celery":      {`[2026-01-02 03:04:05,000: @1/ForkPoolWorker-@3] @2`, "INFO", "ERROR", "<*>] "},
		"loguru":      {`2026-01-02 03:04:05.000 | @1 | @2`, "SUCCESS ", "ERROR   ", ""},
		"slog offset": {`{"time":"2026-01-02T03:04:05Z","level":"@1","msg":"@2"}`, "INFO+2", "ERROR+1", ""},
		"elastic": {`{"@timestamp":"2026-01-02T03:04:05Z","log":{"level":"@1"},"message":"@2"}`, "info", "error",
			""},
		"named thread": {`2026-01-02 03:04:05,000 @1 [scheduler] com.shop.Cart - @2`, "INFO", "ERROR",
			"com.shop.Cart - "},
		"logcat time": {`01-02 03:04:05.000 @1/Cart( @3): @2`, "I", "E", "Cart(<*>): "},
		"klog":        {`@10102 03:04:05.000000   @3 cart.go:88] @2`, "I", "E", "<*>] "},
		"logcat":      {`01-02 03:04:05.000  @3  @3 @1 Cart: @2`, "I", "E", "Cart: "},
		"coloured":    {"\x1b[2m2026-01-02 03:04:05\x1b[0m \x1b[1;31m@1\x1b[0m @2", "INFO", "ERROR", ""},
		"chinese":     {`2026年1月2日 03:04:05 【@1】@2`, "信息", "错误", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			for i := range 3 {
				for _, e := range [][2]string{{format.info, "sync failed with 0 errors"},
					{format.failure, "cart @3 is gone"}} {
					line := strings.NewReplacer("@1", e[0], "@2", e[1]).Replace(format.line)
					log.WriteString(strings.ReplaceAll(line, "@3", fmt.Sprint(9+i*50)) + "\n")
				}
			}
			got := summarizeLogs(t, serveLog(t, log.String()), nil)
			if expected := []string{"3 error " + format.prefix + "cart <*> is gone"}; got.Lines != 6 ||
				!slices.Equal(formatGroups(got), expected) {
				t.Fatalf("got %q in %d lines, expected %q", formatGroups(got), got.Lines, expected)
			}
			first, last := got.Groups[0].First, got.Groups[0].Last
			if timestamp := first.Time.Format("01-02 04:05"); first.Line != 2 || last.Line != 6 ||
				timestamp != "01-02 04:05" {
				t.Errorf("first %v, last %v", first, last)
			}
		})
	}
}

func TestAccessLogsGroupByRouteAndStatus(t *testing.T) {
	var log strings.Builder
	for i, request := range []string{`GET /orders/12?a=1 HTTP/1.1" 502`, `GET /orders/345 HTTP/2.0" 502`,
		`GET /orders/6 HTTP/1.1" 500`, `GET /error HTTP/1.1" 200`, `GET /x HTTP/1.1" 404`} {
		fmt.Fprintf(&log, `10.0.0.%d - - [02/Jan/2026:03:04:05 +0000] "%s 503 "-" "curl/8"`+"\n", i, request)
	}
	if got, expected := formatGroups(summarizeLogs(t, serveLog(t, log.String()), nil)),
		[]string{"2 error GET /orders/<*> 502", "1 error GET /orders/<*> 500"}; !slices.Equal(got, expected) {
		t.Errorf("got %q", got)
	}
}

const (
	javaTrace = `java.lang.IllegalStateException: no cart 7
	at shop.Cart.get(Cart.java:1)
Caused by: java.io.IOException: read failed
	at shop.Disk.read(Disk.java:2)
	... 3 more
`
	pythonTrace = `Traceback (most recent call last):
  File "a.py", line 1, in <module>
    raise Error(x)
shop.Missing: no cart 7
`
	goTrace = `panic: runtime error: index out of range [5]

goroutine 1 [running]:
main.onError(0x1)
	/src/main.go:8 +0x1d
main.main()
	/src/main.go:3 +0x1
exit status 2
`
	nodeTrace = `TypeError: x is not a function
    at fail (/app/a.js:1:2)
    at main (/app/a.js:3:4) {
  code: 'E'
}
`
	errorLine = "2026-01-02 03:04:05 ERROR request failed\n"
	infoLine  = "2026-01-02 03:04:05 INFO ready\n"
)

func TestStackTracesContinuePrecedingEntry(t *testing.T) {
	const (
		java   = "java.lang.IllegalStateException: no cart <*> | Caused by: java.io.IOException: read failed"
		python = "shop.Missing: no cart <*>"
		node   = "TypeError: x is not a function"
	)
	var docker strings.Builder
	for line := range strings.Lines(errorLine + javaTrace) {
		fmt.Fprintf(&docker, `{"log":%q,"time":"2026-01-02T03:04:05Z"}`+"\n", line)
	}
	const (
		chain  = "\nDuring handling of the above exception, another exception occurred:\n\n"
		logcat = "01-02 03:04:05.000 1 2 E App: "
	)
	for _, c := range []struct{ log, expected string }{
		{errorLine + javaTrace, "1 error request failed | " + java},
		{docker.String(), "1 error request failed | " + java},
		{infoLine + javaTrace, ""},
		{errorLine + pythonTrace, "1 error request failed | " + python},
		{errorLine + pythonTrace + chain + pythonTrace, "1 error request failed | " + python + " | " + python},
		{infoLine + pythonTrace + pythonTrace, "2 error Traceback (most recent call last): | " + python},
		{errorLine + goTrace, "1 fatal runtime error: index out of range <*>\n1 error request failed"},
		{errorLine + "main.onError\n\t/src/main.go:8\n", "1 error request failed"},
		{errorLine + nodeTrace, "1 error request failed | " + node},
		{infoLine + nodeTrace + nodeTrace, "2 error " + node},
		{"fail: Shop.Cart[13]\n      no cart 7\n", "1 error fail: Shop.Cart[<*>] | no cart <*>"},
		{errorLine + "SELECT failed FROM jobs\n", "1 error request failed"},
		{"ERROR Request failed:\n  disk full\n", "1 error Request failed: | disk full"},
		{"Error: disk full\nError: disk full\nok\n  error: no cc\n", "2 error Error: disk full\n1 error error: no cc"},
		{"ERROR a\n INFO b failed\n WARN c\nERROR a\n", "2 error a"},
		{
			logcat + "died\n" + logcat + "java.lang.Error: x\n" + logcat + "\tat a.B.c(B.java:1)\n",
			"1 error App: died | java.lang.Error: x",
		},
	} {
		got := strings.Join(formatGroups(summarizeLogs(t, serveLog(t, c.log+infoLine), nil)), "\n")
		if got != c.expected {
			t.Errorf("in\n%sgot %q, expected %q", c.log, got, c.expected)
		}
	}
}

func formatErrorLines(messages ...string) string {
	return "2026-01-02 03:04:05 ERROR " + strings.Join(messages, "\n2026-01-02 03:04:05 ERROR ") + "\n"
}

func TestGroupingMergesParametersButNotEvents(t *testing.T) {
	for expected, messages := range map[string][]string{
		"3 error no cart for user <*>": {"no cart for user ann", "no cart for user bob",
			"no cart for user c3po"},
		"2 error account <*> is over its quota": {"account acme is over its quota",
			"account globex is over its quota"},
		"2 error no shell for <*> on this host": {"no shell for ann on this host",
			"no shell for bob on this host"},
		"3 error bad password for <*> from <*>": {"bad password for ann from 10.0.0.1",
			"bad password for bob from 10.0.0.1", "bad password for user from 10.0.0.1"},
		"2 error killed process <*> (<*>)": {"killed process 1 (java)", "killed process 2 (nginx)"},
		"3 error job <*> gave up": {"job nightly-report gave up", "job sync_users gave up",
			"job cleanup gave up"},
		"2 error no badge for <*>":       {"no badge for 'Ann Lee'", "no badge for 'Bo Han Li'"},
		"2 error upstream gave HTTP 5xx": {"upstream gave HTTP 502", "upstream gave HTTP 503"},
		"2 error caf\u00e9 is shut":      {"caf\u00e9 is shut", "cafe\u0301 is shut"},
		"2 error 商品「<*>」库存不足":            {"商品「苹果」库存不足", "商品「蓝牙耳机」库存不足"},
		"2 error no upstream, request: <*>": {`no upstream, request: "GET /a HTTP/1.1"`,
			`no upstream, request: "POST /b HTTP/2.0"`},
		"2 error disk is full": {"disk is full", "disk\u00a0is  full \t"},
		"4 error cannot ship to <*> today": {"cannot ship to Oslo today", "cannot ship to Lima today",
			"cannot ship to Rome today", "cannot ship to Bern today"},
		"2 error lost <*> after <*>": {"lost 10.0.0.1:80, 10.0.0.2:80 after 1.5 ms",
			"lost db.example.com after 2s"},
		"2 error no table <*> in <*>": {`no table "carts" in /var/db`,
			`no table 'users' in C:\data\db`},
		"2 error 订单<*>支付失败：余额不足": {"订单123支付失败：余额不足", "订单A45支付失败：余额不足"},
		"2 error 用户【<*>】登录失败":    {"用户【张三】登录失败", "用户【欧阳修】登录失败"},
		"2 error save failed user=<*> error=\"disk full\"": {`save failed user=ann error="disk full"`,
			`save failed user="Bob B" error="disk full"`},
	} {
		if got := formatGroups(summarizeLogs(t, serveLog(t, formatErrorLines(messages...)), nil)); !slices.Equal(got,
			[]string{expected}) {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
	distinct := []string{
		"connection to the database refused", "connection to the database reset", "connection to the database closed",
		"connection to the database lost",
		"cannot reach postgres at 10.0.0.1", "cannot reach redis at 10.0.0.1", `save failed error="disk full"`,
		`save failed error="no such row"`,
		"数据库连接失败", "数据库连接超时", "缓存连接失败", "[payments] timeout", "[search] timeout",
		"the bank replied with HTTP 401", "the bank replied with HTTP 503", "call failed status=404",
		"call failed status=500",
		"下单失败，原因：库存不足", "下单失败，原因：余额不足", "下单失败，原因：地址无效", "下单失败，原因：重复提交",
	}
	if got := formatGroups(summarizeLogs(t, serveLog(t, formatErrorLines(distinct...)),
		args{"limit": 100})); len(got) != len(distinct) {
		t.Errorf("got %q", got)
	}
}

func TestTableRowsGroupByLastColumn(t *testing.T) {
	got := summarizeLogs(t,
		serveLog(t, "41 rack-1 psu state 1767323045 fan failed\n7 sw-2 switch health 1767323046 fan failed\n"), nil)
	if !slices.Equal(formatGroups(got), []string{"2 error fan failed"}) ||
		got.Groups[0].First.Time.Unix() != 1767323045 {
		t.Errorf("got %+v", got.Groups)
	}
}

func TestFingerprintsAreIndependentOfOtherEntries(t *testing.T) {
	singleLineSummary := summarizeLogs(t, serveLog(t,
		"2026-03-04 05:06:07 ERROR [main] account acme is over its quota by 3\n"),
		nil).Groups[0]
	withOthers := summarizeLogs(t, serveLog(t, formatErrorLines("disk full",
		"[pool-2] account globex is over its quota by 1", "account acme is over its quota by 250")), nil).Groups[0]
	// Fingerprints are stored in GitHub issues, so a change between releases files every error again.
	if singleLineSummary.ID != "a2f62141ab18" || len(withOthers.Fingerprints) != 2 ||
		!slices.Contains(withOthers.Fingerprints, singleLineSummary.ID) ||
		!slices.Contains(withOthers.Fingerprints, withOthers.ID) {
		t.Errorf("%v, then %v", singleLineSummary.Fingerprints, withOthers.Fingerprints)
	}
}

func generateWord(random *rand.Rand) string {
	letters := make([]byte, 7)
	for i := range letters {
		letters[i] = "ghjklmnpqrstvwxz"[random.IntN(16)]
	}
	return string(letters)
}

func TestCountsAreExactForAnyWorkerCount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	const rounds = group.MaxPatterns + 5000
	for i := range rounds {
		log.WriteString(infoLine + formatErrorLines(generateWord(random)+" "+generateWord(random)+
			" "+generateWord(random)))
		if i%5 == 0 {
			log.WriteString(errorLine + []string{javaTrace, pythonTrace, nodeTrace}[i%3])
		}
	}
	log.WriteString(strings.Repeat(formatErrorLines("came late"), 9000))
	dir := createFiles(t, "a.log", log.String(), "a.log.1.gz", compressGzip(errorLine+javaTrace), "b.log", "")
	expected := summarizeLogs(t, connect(t, dir, "--workers=1", "."), args{"limit": 2000})
	listedCount := 0
	for _, g := range expected.Groups {
		listedCount += g.Count
	}
	if expected.Matched != rounds+rounds/5+9001 ||
		expected.Lines != strings.Count(log.String()+errorLine+javaTrace, "\n") ||
		expected.Ungrouped == 0 || listedCount+expected.OmittedEntries+expected.Ungrouped != expected.Matched ||
		formatGroups(expected)[0] != "9000 error came late" || expected.Groups[4].Count != 1 {
		t.Errorf("%d lines, %d matched, %d listed, %d omitted, %d ungrouped: %q", expected.Lines, expected.Matched,
			listedCount, expected.OmittedEntries, expected.Ungrouped, formatGroups(expected)[:5])
	}
	for _, workers := range []string{"2", "7"} {
		got := summarizeLogs(t, connect(t, dir, "--workers", workers, "."),
			args{"limit": 2000})
		if !reflect.DeepEqual(got, expected) {
			t.Errorf("%s workers returned a different result", workers)
		}
	}
}

func TestSinceAndUntilFilterEntries(t *testing.T) {
	recentTime := time.Now().Add(-time.Hour).Format(time.RFC3339)
	session := serveLog(t,
		"2026-01-01 23:59:59 ERROR a\n2026-01-02 10:00:30 INFO b\npanic: c\n2026-01-01 "+
			"12:00:00 ERROR a\n"+recentTime+" ERROR d\n")
	for _, c := range []struct {
		in       args
		expected int
	}{
		{args{"since": "2h"}, 1}, {args{"since": "yesterday"}, 1}, {args{"since": "30 minutes ago"}, 0},
		{args{"until": "2026-01-01"}, 2},
		{args{"since": "2026-01-02", "until": "2026-01-02 10:00"}, 1},
		{args{"since": "2026-01-02", "until": "2026-01-02", "level": "all"}, 2}, {args{"level": "FATAL"}, 1},
	} {
		if got := summarizeLogs(t, session, c.in); got.Matched != c.expected || got.Lines != 5 || got.Warnings != nil {
			t.Errorf("%v: got %+v", c.in, got)
		}
	}
	if g := summarizeLogs(t, session, nil).Groups[1]; g.First.Line != 1 || g.Last.Line != 4 {
		t.Errorf("expected first and last by position: %+v", g)
	}
	testutil.CallFails(t, session, "summarize_logs", args{"since": "01/02/2026 10:00"}, "since", "2026-01-31")
	testutil.CallFails(t, session, "summarize_logs", args{"since": "1h", "until": "2h"}, "later")
	testutil.CallFails(t, session, "summarize_logs", args{"level": "bad"}, "warn")
	testutil.AssertContains(t, testutil.CallOK(t, serveLog(t, "ERROR x\n"), "summarize_logs", args{"since": "2h"}),
		"1 entry with no readable time")
}

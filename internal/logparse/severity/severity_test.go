package severity

import (
	"strings"
	"testing"
)

func buildExamples() map[Level][]string {
	return map[Level][]string{
		Trace: {"03-17 16:14:04.010  2227  2227 V Bar: lights failed", `{"level":10,"msg":"x"}`},
		Debug: {"2026-01-02 03:04:05 DEBUG error handler set", "2026-01-02T03:04:05Z\tdebug\tfailed",
			"3:04PM DBG failed"},
		Info: {
			"", "started", "2026-01-02 03:04:05,123 INFO [main] done: 0 errors",
			"2026-01-02 03:04:05 INFO retry after ERROR", "INFO:root:failed once",
			"2026-01-02 03:04:05 [error-handler-1] INFO ready", "[Mon Dec 05 19:15:55 2005] [notice] child failed",
			"2016-09-28 04:30:30, Info    CBS    Failed to get",
			`ts=1 msg="got ERROR from peer" level=info`, `status=ERROR level=info`,
			`{"msg":"ERROR","req":{"level":"error"},"level":"INFO"}`, `{"level":30,"err":"x"}`,
			`10.0.0.1 - - [02/Jan/2026:03:04:05 +0000] "GET /error?ERROR HTTP/1.1" 200 500 "-" "ERROR"`,
			"I0102 03:04:05.000001 1 a.go:1] failed",
			"build finished with 0 errors", "12 passed, 0 failed", "no errors found", "errors: 0, failures=0",
			"done error=nil", `{"msg":"ok","error":null}`,
			"opened /var/log/error.log", "failover ready", "set error_page", "timeout set to 30", "with timeout=5s",
			"no tests failed", "Alert sent to bob", "<14>Jan  2 03:04:05 host app: failed",
			"同步完成，0 个错误", "检查完成，未发现异常", "成功 12，失败 0", "失败数：0", "超时时间 30 秒", "2026-01-02 03:04:05 [信息] 重试失败的任务",
			"2026-01-02 03:04:05 UTC [12] LOG:  could not receive data", "2026-01-02 03:04:05 A job is done: 3",
		},
		Warn: {
			"2026-01-02 03:04:05 - shop.db - WARNING - query failed", "Jan  2 03:04:05 host app: Warning: we failed",
			"W0102 03:04:05.000001 1 a.go:1] x",
			`10.0.0.1 - - [02/Jan/2026:03:04:05 +0000] "GET / HTTP/1.1" 404 5`, "WARN[0000] failed",
			"[2026-01-02 03:04:05 +0000] warning/Checker: failed",
			"this call is deprecated", "警告: 连接失败",
		},
		Error: {
			"2026-01-02 03:04:05 ERROR INFO is missing", "2026/01/02 03:04:05 [error] 12#12: *1 open()",
			"[Fri Jan 02 03:04:05.1 2026] [core:error] [pid 1] x",
			"[2026-01-02 03:04:05] production.ERROR: x", `level=error msg=x`, `{"level":50,"msg":"x"}`,
			"E [02/Jan/2026:03:04:05 +0000] x", "[    18.300] (EE) x", `{"tags":["error","db"]}`, `{"msg":"request timeout"}`,
			`{"severity": "ERROR"}`, `{"status":502}`, `{"msg":"save failed"}`,
			`::1 - bob [02/Jan/2026:03:04:05 +0000] "POST /pay HTTP/2.0" 503 0`, "E0102 03:04:05.000001 1 a.go:1] x",
			"E/Tag( 12): x", "<11>1 2026-01-02T03:04:05Z h a - x",
			"Jan  2 03:04:05 host sshd[1]: Failed password for root", "worker 0 failed", "request timeout after 30s",
			"status=1/FAILURE", `{"m":"\u5931\u8d25"}`, "10 errors", "TypeError: x is undefined", "npm ERR! code 1",
			"SEVERE: x",
			"0 warnings, 2 errors", "cannot read the INFO block of a disk", "数据库连接失败", "2026-01-02 03:04:00 错误 磁盘已满",
			"订单 10 失败", "connect to 10.0.0.0 failed",
			`Jan  2 03:04:05 host app[1]: {"level":"error","msg":"x"}`,
			"2026-01-02 03:04:05.123 | ERROR    | a:b:1 - x", "[03:04:05 ERR] x",
		},
		Fatal: {"panic: runtime error", "CRITICAL:root:x", `{"level":"dpanic"}`, "app[1]: segfault at 0",
			"2026/01/02 03:04:05 [emerg] 1#1: x"},
	}
}

func TestClassifyReturnsLevelOfExampleLines(t *testing.T) {
	for expected, lines := range buildExamples() {
		for _, line := range lines {
			if got := Classify([]byte(line)).Level; got != expected || IsError(line) != (expected >= Error) {
				t.Errorf("%q is %v, expected %v", line, got, expected)
			}
		}
	}
}

func FuzzCacheMatchesClassify(f *testing.F) {
	var lines []string
	for level := range Fatal + 1 {
		for _, line := range buildExamples()[level] {
			lines = append(lines, line, strings.ReplaceAll(line, "3", "5"))
		}
	}
	f.Add(strings.Join(lines, "\n"))
	f.Add("{\"level\":30,\"a\":1}\n{\"level\":50,\"a\":1}\n12:00:00 INFO a\n12:00:01 INFO b")
	f.Fuzz(func(t *testing.T, text string) {
		var cache Cache
		for line := range strings.SplitSeq(text, "\n") {
			expected := Classify([]byte(line))
			if got := cache.Get([]byte(line)); got == nil {
				cache.Put([]byte(line), expected)
			} else if *got != expected && !strings.ContainsAny(line, ";<=>?") {
				t.Errorf("%q: cached %v, expected %v", line, *got, expected)
			}
		}
	})
}

package logs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// getTraceTemplates returns stack traces with the variables @APP (an application function), @LIB (a library
// function), @N (a line number) and @DIR (the deployment directory).
func getTraceTemplates() map[string]string {
	python := `Traceback (most recent call last):
  File "@DIR/venv/lib/python3.15/site-packages/django/core/base.py", line @N, in @LIB
    response = view(request)
  File "@DIR/shop/tax.py", line @N, in @APP
    return rates[key]
  File "/usr/lib/python3.15/collections/__init__.py", line @N, in @LIB
    raise KeyError(key)
KeyError: 'region'
`
	java := "java.lang.RuntimeException: wrapped\n\tat org.springframework.web.Servlet.@LIB(Servlet.java:@N)\n" +
		"Caused by: java.lang.NullPointerException: null\n\tat java.base/java.util.Objects.@LIB(Objects.java:@N)\n" +
		"\tat shop.Cart.lambda$@APP$@N(Cart.java:@N) ~[shop-@N.jar:na]\n\tat " +
		"shop.Cart$$SpringCGLIB$$@N.@LIB(<generated>)\n"
	node := "TypeError: Cannot read properties of undefined (reading 'id')\n    at async @APP (@DIR/cart.js:@N:3)\n" +
		"    at Layer.@LIB [as handle] (@DIR/node_modules/express/layer.js:@N:5)\n    at @LIB " +
		"(node:internal/timers:@N:1)\n"
	return map[string]string{
		"python":         errorLine + python,
		"django default": "Internal Server Error: /cart/\n" + python,
		"java":           errorLine + java,
		"node":           errorLine + node,
		"pino": fmt.Sprintf(
			`{"level":50,"err":{"type":"TypeError","message":"x","stack":%q},"msg":"failed"}`+"\n", node),
		"logstash":  fmt.Sprintf(`{"level":"ERROR","message":"failed","stack_trace":%q}`+"\n", java),
		"structlog": fmt.Sprintf(`{"level":"error","event":"failed","exception":%q}`+"\n", python),
		"logfmt":    fmt.Sprintf("level=error msg=failed stack=%q\n", node),
		"log4j2": `{"level":"ERROR","message":"failed","thrown":{"name":"java.lang.NullPointerException",` +
			`"extendedStackTrace":[{"class":"shop.Cart","method":"@APP","file":"Cart.java","line":@N}]}}` + "\n",
		"monolog": `{"message":"failed","context":{"exception":{"class":"TypeError","file":"@DIR/@APP.php:@N"}},` +
			`"level":400}` + "\n",
		"structlog frames": `{"level":"error","event":"failed","exception":[{"exc_type":"KeyError","exc_value":"1",` +
			`"frames":[{"filename":"@DIR/tax.py","lineno":@N,"name":"@APP"}]}]}` + "\n",
		"go": "panic: nil map\n\ngoroutine @N " +
			"[running]:\nshop/cart.(*Store).@APP(0x@N)\n\t@DIR/cart/store.go:@N +0x@N\n" +
			"net/http.@LIB()\n\t/usr/local/go/src/net/http/server.go:@N\n\ngoroutine 9 " +
			"[select]:\nmain.@LIB()\n\t@DIR/main.go:@N\n",
		"dotnet": errorLine +
			"System.NullReferenceException: no object\n   at Shop.Cart.@APP(Item item) in @DIR/Cart.cs:line @N\n" +
			"   at Microsoft.AspNetCore.Mvc.Invoker.@LIB()\n",
		"ruby": errorLine + "NoMethodError (undefined method for nil):\napp/models/cart.rb:@N:in 'Cart#@APP'\n" +
			"@DIR/gems/rack-3/lib/rack.rb:@N:in '@LIB'\n",
		"php": errorLine +
			"Stack trace:\n#0 @DIR/Cart.php(@N): Cart->@APP(@N)\n#1 @DIR/vendor/slim/App.php(@N): " +
			"App->@LIB()\n#2 {main}\n",
	}
}

func TestFingerprintDependsOnlyOnApplicationFrames(t *testing.T) {
	for name, template := range getTraceTemplates() {
		expand := func(function, libraryFunction, line, directory string) string {
			return strings.NewReplacer("@APP", function, "@LIB", libraryFunction, "@N", line, "@DIR",
				directory).Replace(template)
		}
		log := expand("total", "dispatch", "12", "/srv/releases/41") + expand("total", "invoke", "345", "/app") +
			expand("charge", "dispatch", "12", "/srv/releases/41")
		groups := summarizeLogs(t, serveLog(t, log), nil).Groups
		if len(groups) != 2 || groups[0].Count != 2 || len(groups[0].Fingerprints) != 1 || len(groups[1].Frames) != 1 ||
			!strings.Contains(groups[1].Template, "charge") {
			t.Errorf("%s: got %+v", name, groups)
		}
	}
}

// Users store fingerprints in issues. These values are those of the first release.
func TestFingerprintsAreStableAcrossReleases(t *testing.T) {
	for _, c := range []struct{ expected, line string }{
		{"9ed819758afc", `2026-01-02 03:04:05,000 [pool-1] ERROR com.shop.Cart - cart 7 is gone`},
		{"b451e8aee146", `{"level":"error","msg":"save failed","err":"disk full"}`},
		{"b77670e3a7a0", `{"level":"error","msg":"save failed","stacktrace":"main.save\n\t/src/main.go:8"}`},
		{"da73f987489c", `{"level":"error","logger":"mail","description":"relay refused"}`},
		{"b77670e3a7a0", `time=2026-01-02T03:04:05Z level=error msg="save failed" id=7`},
		{"d481c6c178c5", `::1 - - [02/Jan/2026:03:04:05 +0000] "GET /orders/7 HTTP/1.1" 502 0`},
		{"67cab10b5c6e", `{"method":"GET","path":"/orders/7","status":502}`},
		{"3fba3108b2c8", `<11>Jan  2 03:04:05 web shop[7]: cart 7 is gone`},
		{"708656cef8dc", `Jan  2 03:04:05 web sshd[7]: Failed password for root`},
		{"c2e60fa29038", `Jan  2 03:04:05 web shop[7]: ERROR cart 7 is gone`},
		{"de4029aec77f", `{"__REALTIME_TIMESTAMP":"1782986400000000","PRIORITY":"3","MESSAGE":"ERROR disk full"}`},
		{"b376530e8d95", `2026-01-02T03:04:05.000000001Z stderr F E0102 03:04:05.000000 1 a.go:1] disk full`},
		{"4703e4ab3f99", `{"log":"ERROR disk full\n","stream":"stderr","time":"2026-01-02T03:04:05Z"}`},
		{"4703e4ab3f99", `api-1  | 2026-01-02 03:04:05 ERROR disk full`},
		{"81b97632527b", `2026-01-02 03:04:05.120 CET [811] ERROR:  deadlock detected`},
		{"db62f50a8dbc", `2026年1月2日 03:04:05 【错误】订单123支付失败`},
	} {
		if got := summarizeLogs(t, serveLog(t, c.line+"\n"), nil).Groups[0].ID; got != c.expected {
			t.Errorf("%s: got %s, expected %s", c.line, got, c.expected)
		}
	}
}

func TestMessagesWithoutConstantTextAreNotMerged(t *testing.T) {
	log := formatErrorLines("E1001", "E2002", "/var/a/b", "'stock'", "E1001") +
		`{"level":50,"time":1767323045000,"code":17}` + "\n" + `{"level":50,"time":1767323045000,"code":18}` + "\n"
	expected := []string{
		"2 error E1001", "1 error E2002", "1 error /var/a/b", "1 error 'stock'",
		"1 error level=50 code=17", "1 error level=50 code=18",
	}
	if got := formatGroups(summarizeLogs(t, serveLog(t, log), nil)); !slices.Equal(got, expected) {
		t.Errorf("got %q", got)
	}
}

func TestGroupingMergesSlugsButNotEndpoints(t *testing.T) {
	var log strings.Builder
	for _, path := range []string{
		"/products/red-shoes", "/products/blue-hat", "/products/socks", "/products/warm-wool-scarf",
		"/users/reset-password", "/users/bulk-export", "/api/price-list", "/api/tax-rate",
	} {
		fmt.Fprintf(&log, `::1 - - [02/Jan/2026:03:04:05 +0000] "GET %s HTTP/1.1" 502 0`+"\n", path)
	}
	got := formatGroups(summarizeLogs(t, serveLog(t, log.String()), nil))
	if len(got) != 5 || got[0] != "4 error GET /products/<*> 502" {
		t.Errorf("got %q", got)
	}
}

func TestGroupingMergesChineseNamesButNotTerms(t *testing.T) {
	log := formatErrorLines("用户张三登录失败", "用户李小明登录失败", "用户欧阳修登录失败", "向王芳发送短信失败", "向赵磊发送短信失败",
		"向陈静发送短信失败", "用户余额不足，下单失败", "用户金额不足，下单失败")
	got := formatGroups(summarizeLogs(t, serveLog(t, log), nil))
	if len(got) != 4 || got[0] != "3 error 用户<*>登录失败" || got[1] != "3 error 向<*>发送短信失败" {
		t.Errorf("got %q", got)
	}
}

func TestRareFatalIsShownAndOmissionsAreCountedByLevel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, errorCount := range []int{22, group.MaxPatterns + 10} {
		var log strings.Builder
		for range errorCount {
			message := generateWord(random) + " " + generateWord(random)
			log.WriteString(formatErrorLines(message, message))
		}
		log.WriteString("2026-01-02 03:04:05 FATAL database corrupted\n2026-01-02 03:04:05 WARN slow query\n")
		text := testutil.CallOK(t, serveLog(t, log.String()), "summarize_logs", args{"level": "warn"})
		testutil.AssertContains(t, text, "1. fatal ×1: database corrupted", "Each group is a separate error",
			fmt.Sprintf("(groups: %d error, 1 warn)", errorCount-19))
	}
}

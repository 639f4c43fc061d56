package logs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSummarizeRecognisesFullWidthLevels(t *testing.T) {
	for _, layout := range []string{
		"2026-07-02 10:00:00 %s %s\n", "2026-07-02 10:00:00 ［%s］ %s\n", "2026-07-02 10:00:00 【%s】%s\n",
		"level=%s msg=%q\n", `{"level":%q,"msg":%q}` + "\n",
	} {
		log := fmt.Sprintf(layout, "ＥＲＲＯＲ", "disk is gone") + fmt.Sprintf(layout, "ＩＮＦＯ", "retry failed")
		actual := formatGroups(summarizeLogs(t, serveLog(t, log), nil))
		if expected := []string{"1 error disk is gone"}; !slices.Equal(actual, expected) {
			t.Errorf("%q: got %q, expected %q", layout, actual, expected)
		}
	}
}

func TestSummarizeJoinsCRIFragmentsWithNoBreakSpaces(t *testing.T) {
	for _, header := range []string{"\u00a0stdout @ ", " stdout\u00a0@ ", "\u00a0stdout\u00a0@\u00a0"} {
		prefix := "2026-07-02T10:00:00Z" + header
		log := strings.Replace(prefix, "@", "P", 1) + `{"level":"error","msg":"card ` + "\n" +
			strings.Replace(prefix, "@", "F", 1) + "was\u00a0declined\"}\n"
		session := serveLog(t, log)
		actual := formatGroups(summarizeLogs(t, session, nil))
		if expected := []string{"1 error card was declined"}; !slices.Equal(actual, expected) {
			t.Errorf("%q: got %q, expected %q", header, actual, expected)
		}
		if result := searchLogs(t, session, args{"query": "card was\u00a0declined"}); result.Total != 1 {
			t.Errorf("%q: got %d matches, expected 1", header, result.Total)
		}
	}
}

func TestSummarizeJoinsRailsTracesThatRepeatTheirHeader(t *testing.T) {
	const exception = "ActionView::Template::Error (no total):"
	for _, tag := range []string{"", "[0b1c2d3e-1111-4222-8333-444455556666] "} {
		for _, envelope := range []string{"", "web-1  | "} {
			var log strings.Builder
			for _, message := range []string{
				"  ", exception, "    7: <p>", "  ", "app/cart.rb:7:in `show'", "app/base.rb:1:in `run'",
				"  ", exception, "  ", "app/cart.rb:9:in `show'", "app/base.rb:2:in `run'",
				"  ", exception, "  ", "app/tax.rb:7:in `show'",
				"database is corrupt",
			} {
				fmt.Fprintf(&log, "%sF, [2026-07-02T10:00:00.300000 #41] FATAL -- : %s%s\n", envelope, tag, message)
			}
			result := summarizeLogs(t, serveLog(t, log.String()), nil)
			if result.Matched != 4 || len(result.Groups) != 3 || result.Groups[0].Count != 2 ||
				!strings.Contains(result.Groups[0].Template, "Template::Error") {
				t.Errorf("tag %q, envelope %q: got %q", tag, envelope, formatGroups(result))
			}
		}
	}
}

func TestFingerprintIncludesThePHPFunctionThatThrew(t *testing.T) {
	const index = "#1 /www/public/index.php(3): Kernel->handle()\n#2 {main}\n"
	for name, template := range map[string]string{
		"uncaught": "[02-Jul-2026 10:00:00 UTC] PHP Fatal error:  Uncaught Error: no id in /www/@APP.php:@N\n" +
			"Stack trace:\n#0 {main}\n",
		"laravel": `[2026-07-02 10:00:00] production.ERROR: no id {"exception":"[object] (Error(code: 0): no id at ` +
			"/www/app/Shop.php:@N)\n[stacktrace]\n#0 /www/vendor/laravel/Controller.php(54): Shop->@APP()\n" + index,
	} {
		var log string
		for line, function := range []string{"total", "total", "charge"} {
			log += strings.NewReplacer("@APP", function, "@N", fmt.Sprint(line+1)).Replace(template)
		}
		result := summarizeLogs(t, serveLog(t, log), nil)
		if len(result.Groups) != 2 || result.Groups[0].Count != 2 {
			t.Errorf("%s: got %q", name, formatGroups(result))
		}
	}
}

package files

import (
	"strings"
	"testing"
)

func FuzzEditMatchesStringsReplace(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\nc", "x\n")
	f.Add("\xff世\r\n", "世", "丗")
	f.Fuzz(func(t *testing.T, content, oldText, newText string) {
		normalize := func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
		got, err := edit{oldText, newText}.apply(content)
		if err != nil || strings.Contains(normalize(content)+oldText+newText, "\r") {
			return
		}
		if expected := strings.Replace(normalize(content), oldText, newText, 1); normalize(got) != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	})
}

func FuzzNegationOverridesIgnoreRule(f *testing.F) {
	f.Add("/a/**/[b-c]*.{x}", "a/d/b.{x}")
	f.Add(`x\ `, "x ")
	f.Fuzz(func(t *testing.T, line, path string) {
		rule, ok := parseIgnoreRule(line)
		if !ok || rule.negated || len(line) > 100 {
			return
		}
		negation, _ := parseIgnoreRule("!" + line)
		if (ignoreRules{rule, negation}).isIgnored(entry{name: path[strings.LastIndex(path, "/")+1:], relative: path}) {
			t.Errorf("%q is still ignored", path)
		}
	})
}

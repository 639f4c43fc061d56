package slack

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestConvertToMrkdwnTranslatesEachConstruct(t *testing.T) {
	// In the test cases, an acute accent represents a backtick and a caret represents a zero-width space.
	expandPlaceholders := strings.NewReplacer("´", "`", "^", zeroWidthSpace).Replace
	for _, testCase := range []struct{ markdown, expected string }{
		{"## Report **now**\r\n**bold** *it* ~~old~~ ´a<b´", "*Report now*\n\n*bold* _it_ ~old~ ´a&lt;b´"},
		{
			"[#7 <a>](https://x.example/?a=1&b=|) <https://x.example|x>",
			"<https://x.example/?a=1&amp;b=%7C|#7 &lt;a&gt;> &lt;https://x.example|x&gt;",
		},
		{
			"<!channel> **a** <@U1> <!subteam^S1> &lt;!here&gt;",
			"&lt;!channel&gt; *a* &lt;@U1&gt; &lt;!subteam^S1&gt; &amp;lt;!here&amp;gt;",
		},
		{
			"[all](!channel) [u](<@U1>) <slack:x> <ops@acme.example>",
			"all (!channel) u (@U1) &lt;slack:x&gt; &lt;ops@acme.example&gt;",
		},
		{"- a\n  - b\n\n3. c\n4. d", "• a\n    • b\n\n3. c\n4. d"},
		{"- a\n  ´´´go\n  x **y** <z>\n  ´´´", "• a\n´´´\nx **y** &lt;z&gt;\n´´´"},
		{"´´´´\n´´´\n´´´´", "´´´\n´^´^´^\n´´´"},
		{"> quoted\n> twice", "> quoted\n> twice"},
		{"Found:\n| a |\n|--|\n---", "Found:\n\n´´´\na\n´´´\n\n──────────"},
		{"| 错误 | n |\n|--|--|\n| **a** | 12 |", "´´´\n错误  n\na     12\n´´´"},
		{"**错误：**超时，见´db´。", "*错误：*^超时，见^´db´^。"},
		{"2*3*4 a_b_c app/__init__.py C:\\logs\\x 1\\.5", "2*3*4 a_b_c app/__init__.py C:\\logs\\x 1.5"},
		{"[ERROR]: timeout", "[ERROR]: timeout"},
		{"**two\nlines**", "*two*\n*lines*"},
	} {
		expected := expandPlaceholders(testCase.expected)
		if actual := convertToMrkdwn(expandPlaceholders(testCase.markdown)); actual != expected {
			t.Errorf("%q\n     got %q\nexpected %q", testCase.markdown, actual, expected)
		}
	}
}

// splitAndValidate converts and splits markdown. It fails if a part exceeds Slack's length limit, or contains "<"
// or "&" outside a link or an entity.
func splitAndValidate(t interface{ Fatalf(string, ...any) }, markdown string) []string {
	linkOrEntity := regexp.MustCompile(`(?i)<(https?|mailto):[^<>]*>|&(amp|lt|gt);`)
	parts := splitMessage(convertToMrkdwn(markdown))
	for _, part := range parts {
		if utf8.RuneCountInString(part) > 4000 || strings.ContainsAny(linkOrEntity.ReplaceAllString(part, ""), "<&") {
			t.Fatalf("invalid part %q", part)
		}
	}
	return parts
}

func TestSplitMessageEscapesMentionsAndPreservesTextForAnyInput(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		"错", "错 ", "\n", "\n\n", "**", "`", "\n```\n\n", "- ", "> ", "<!here>", "&",
		"[错](https://x.example)", "[", "](", ")", strings.Repeat("错", 1000),
	})
	rapid.Check(t, func(t *rapid.T) {
		markdown := strings.Join(rapid.SliceOfN(fragment, 1, 60).Draw(t, "fragments"), "")
		actual := strings.Count(strings.Join(splitAndValidate(t, markdown), ""), "错")
		expected := strings.Count(convertToMrkdwn(markdown), "错")
		if actual != expected {
			t.Fatalf("the parts contain %d characters, expected %d", actual, expected)
		}
	})
}

func FuzzMrkdwn(f *testing.F) {
	f.Add("# a\n> - [b](https://c|d) <!here> `e`\n\n|f|\n|-|\n|<@U1>|")
	f.Add("*\xa2")
	f.Fuzz(func(t *testing.T, markdown string) { splitAndValidate(t, markdown) })
}

func TestSplitMessageReopensCodeFences(t *testing.T) {
	const stackFrame = "at a.b(C.java:1)\n"
	parts := splitAndValidate(t, "Trace:\n```\n"+strings.Repeat(stackFrame, 600)+"```\nEnd")
	for _, part := range parts {
		if strings.Count(part, codeFence) != 2 {
			t.Errorf("unbalanced fences in part %q", part)
		}
	}
	if lineCount := strings.Count(strings.Join(parts, ""), stackFrame); lineCount != 600 || len(parts) != 3 {
		t.Errorf("got %d lines in %d parts, expected 600 in 3", lineCount, len(parts))
	}
}

func TestConvertToMrkdwnLeavesOversizedTableAsText(t *testing.T) {
	table := strings.Repeat("|a", 10_000) + "\n" + strings.Repeat("|-", 10_000) + strings.Repeat("\na", 10_000)
	if convertToMrkdwn(table) != table {
		t.Error("the table was rendered, expected unchanged text")
	}
}

package markdown

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func TestRenderFormatsEachElement(t *testing.T) {
	for name, c := range map[string]struct{ source, expected string }{
		"words":       {"The quick brown fox jumps over the lazy dog", "The quick brown fox\njumps over the lazy\ndog"},
		"Chinese":     {"日志里有三条错误记录，其中一条是新的。", "日志里有三条错误记\n录，其中一条是新的。"},
		"bold":        {"**注意：**这是 *it* `x_y`", "注意：这是 it x_y"},
		"products":    {"2*3*4 __init__ <T>", "2*3*4 __init__ <T>"},
		"list":        {"9. one two three four five\n10. b\n    - c", "9. one two three\n   four five\n10. b\n    • c"},
		"quote":       {"> a\n>\n> b", "│ a\n│\n│ b"},
		"code":        {"```go\n\tif a_very_long_name_indeed {\n```", "```go\n    if a_very_long_name_indeed {\n```"},
		"link":        {"[here](http://a.b)", "here (http://a.b)"},
		"backslashes": {`C:\.a \\h a\_b`, `C:\.a \\h a_b`},
		"query":       {"a?b&copy=1 &lt;", "a?b&copy=1 <"},
		"table":       {"|城市|n|\n|-|-:|\n|北京|12|\n|x|3|", "城市   n\n────  ──\n北京  12\nx      3"},
		"wide table": {"|a|b|\n|-|-|\n|one two three four|five six seven|",
			"a: one two three\nfour\nb: five six seven"},
		"controls":    {"a\x1b[2J &#27;", "a\\u001b[2J \\u001b"},
		"CRLF":        {"# T\r\n\r\na\r\nb\r\n", "T\n\na\nb"},
		"nothing yet": {" \n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := ansi.Strip(strings.Join(Render(c.source, Options{Width: 20, Color: true}), "\n"))
			if got != c.expected {
				t.Errorf("got\n%s\nexpected\n%s", got, c.expected)
			}
		})
	}
}

func TestRenderKeepsDelimitersWithoutColor(t *testing.T) {
	source := "## Title\n\n**bold** and `code`"
	if got := strings.Join(Render(source, Options{Width: 40}), "\n"); got != source {
		t.Errorf("got %q", got)
	}
	if got := Render("**bold**", Options{Width: 40, Color: true}); got[0] != "\x1b[1mbold\x1b[m" {
		t.Errorf("got %q", got)
	}
}

func TestStreamEmitsLinesBeforeBlockEnds(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("some words ", 30), "```\n" + strings.Repeat("line\n", 12), strings.Repeat("- item\n", 12),
	} {
		s := NewStream(Options{Width: 20})
		if got := s.Write(source); len(got) < 10 || len(s.Pending()) == 0 {
			t.Errorf("%q gave only %q", source, got)
		}
	}
}

func TestStreamingEqualsRendering(t *testing.T) {
	fragments := []string{
		"word ", "another ", "很长的一句话，", "**bold words** ", "`some code` ", "[a link](http://x.y) ", "\n", "\n\n",
		"\n- ", "\n  - ", "\n1. ", "\n\n## ", "\n> ", "\n```go\nfunc f() {\n\n}\n```\n",
		"\n\n| a | b |\n|---|---|\n| 1 | 22 |\n\n", "\n\n---\n",
	}
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 40).Draw(t, "source"), "")
		opts := Options{Width: rapid.IntRange(20, 60).Draw(t, "width"), Color: rapid.Bool().Draw(t, "color")}
		s := NewStream(opts)
		var got []string
		for chunk := range slices.Chunk([]rune(source), rapid.IntRange(1, 20).Draw(t, "size")) {
			got = append(got, s.Write(string(chunk))...)
		}
		got = append(got, s.Flush()...)
		if expected := Render(source, opts); !slices.Equal(got, expected) {
			t.Fatalf("%q\nstreamed %q\nwhole    %q", source, got, expected)
		}
	})
}

func FuzzStream(f *testing.F) {
	f.Add("# a\n\n- **b** `c\x1b`\n\n|x|y|\n|-|-|\n|[1](&#7;)|\n```\x9b\n", 3)
	f.Fuzz(func(t *testing.T, source string, size int) {
		s := NewStream(Options{Width: 20})
		var lines []string
		for chunk := range slices.Chunk([]byte(source), max(size, 1)) {
			lines = slices.Concat(lines, s.Write(string(chunk)), s.Pending())
		}
		if output := strings.Join(append(lines, s.Flush()...), ""); strings.ContainsAny(output, "\x1b\a\r\n\u009b") {
			t.Errorf("control character in %q", output)
		}
	})
}

package files_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestSearchFilesMatchesGlobsAndSubstrings(t *testing.T) {
	f := newFixture(t, tree{"a.go": "", "src/Main.go": "", "src/web/b.ts": "", "vendor/c.go": ""})
	for pattern, expected := range map[string]string{
		"*.go":             "a.go\nsrc/Main.go",
		"**/*.go":          "a.go\nsrc/Main.go",
		"./*.go":           "a.go",
		"src/**/*.{go,ts}": "src/Main.go\nsrc/web/b.ts",
		"main":             "src/Main.go",
		"*.py":             "No matches found",
	} {
		for _, exclude := range []string{"vendor", "vendor/", "vendor/**", "**/vendor/**"} {
			f.assertResult("search_files", args{
				"path": ".", "pattern": pattern, "excludePatterns": []string{exclude},
			}, expected)
		}
	}
	f.assertCallFails("search_files", args{"path": ".", "pattern": "[a"}, "not a glob")
}

func TestWalkSkipsAndReportsIgnoredEntries(t *testing.T) {
	f := newFixture(t, tree{
		".gitignore":     "\ufeff# built\r\nbuild/\r\n*.log  \r\n!keep.log\r\n/top.txt\r\nsrc/gen/**\r\n",
		"src/.gitignore": "!debug.log\n",
		"build/a":        "x", "a.log": "x", "keep.log": "x", "top.txt": "x", ".git/HEAD": "x",
		"src/top.txt": "x", "src/build": "x", "src/debug.log": "x", "src/b.log": "x", "src/gen/c": "x",
	})
	f.assertResult("search_content", args{"path": ".", "pattern": "^x"},
		"keep.log:1:x\nsrc/build:1:x\nsrc/debug.log:1:x\nsrc/top.txt:1:x\n"+
			"[Skipped 6 that .gitignore or git ignores, such as a.log; includeIgnored=true includes them.]")
	testutil.AssertContains(t, f.call("search_files", args{"path": "src", "pattern": "*.log"}),
		"src/debug.log\n[Skipped 2")
	f.assertResult("search_files", args{"path": "build", "pattern": "*"}, "build/a")
	f.assertResult("search_files", args{"path": "src", "pattern": "*.log", "includeIgnored": true},
		"src/b.log\nsrc/debug.log")
	output := f.call("directory_tree", args{"path": "."})
	testutil.AssertContains(t, output, `{"name":"gen","type":"directory","children":[]}`, ".gitignore or git ignores")
	testutil.AssertNotContains(t, output, "b.log", "HEAD")
}

func TestLargeTreeShowsFewerLevels(t *testing.T) {
	content := tree{"z/\"last\"": ""}
	for n := range 60 {
		content[fmt.Sprintf("a/b/%03d", n)] = ""
	}
	f := newFixture(t, content, "--max-bytes", "1000")
	output, note, _ := strings.Cut(f.call("directory_tree", args{"path": "."}), "\n[Truncated")
	expected := `[{"name":"a","type":"directory","children":[{"name":"b","type":"directory"}]},` +
		`{"name":"z","type":"directory","children":[{"name":"\"last\"","type":"file"}]}]`
	if strings.ReplaceAll(output, "\n", "") != expected || !strings.Contains(note, "2 levels") {
		t.Errorf("got %s%s", output, note)
	}
	output, note, _ = strings.Cut(f.call("directory_tree", args{"path": "a/b"}), "\n[Truncated")
	if !json.Valid([]byte(output)) || note == "" {
		t.Errorf("got %s%s", output, note)
	}
}

func TestPagesCoverEveryMatchOnce(t *testing.T) {
	content, names := tree{}, []string{}
	for n := range 300 {
		name := fmt.Sprintf("%d/%03d", n/150, n)
		content[name], names = "hit", append(names, name)
	}
	f := newFixture(t, content, "--max-bytes", "1000")
	nameMatches, contentMatches := strings.Join(names, "\n"), strings.Join(names, ":1:hit\n")+":1:hit"
	listing := "[FILE] " + strings.ReplaceAll(strings.Join(names[:150], "\n[FILE] "), "0/", "")
	for expected, parts := range map[string][]string{
		nameMatches:    f.readAllPages("search_files", args{"path": ".", "pattern": "*/*"}),
		contentMatches: f.readAllPages("search_content", args{"path": ".", "pattern": "hit"}),
		listing:        f.readAllPages("list_directory", args{"path": "0"}),
	} {
		if got := strings.Join(parts, "\n"); got != expected || len(parts) < 2 {
			t.Errorf("%d pages:\n%s", len(parts), got)
		}
	}
}

func TestSearchContentAppliesOptionsAndTruncatesLongLines(t *testing.T) {
	f := newFixture(t, tree{
		"a.go": "f(x)\nÉcole\n", "b.txt": "f(x)", "c.bin": "f(x)\x00",
		"min.js": strings.Repeat("世", 9000) + "needle" + strings.Repeat("界", 9000),
	})
	f.assertResult("search_content", args{"path": ".", "pattern": "f(x)", "literal": true},
		"a.go:1:f(x)\nb.txt:1:f(x)\n[Skipped 1 that contain binary data.]")
	f.assertResult("search_content", args{
		"path": ".", "pattern": "école", "ignoreCase": true, "include": "*.go", "context": 1,
	}, "a.go-1-f(x)\na.go:2:École")
	longLineResult := f.call("search_content", args{"path": "min.js", "pattern": "needle"})
	testutil.AssertContains(t, longLineResult, "min.js:1:…世", "世needle界", "界…")
	if len(longLineResult) > 600 {
		t.Errorf("%d bytes of one line", len(longLineResult))
	}
	f.assertCallFails("search_content", args{"path": ".", "pattern": "f(x"}, "literal=true")
	f.assertCallFails("search_content", args{"path": ".", "pattern": `a\nb`}, "line break")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = f.session.CallTool(ctx, &mcp.CallToolParams{
		Name: "search_content", Arguments: args{"path": ".", "pattern": "x"},
	})
	f.call("write_file", args{"path": "after", "content": ""}) // waits for every search to end
}

// grep is a naive reference implementation of search_content.
func grep(content string, pattern *regexp.Regexp, context int) string {
	var lines, out []string
	for line := range strings.Lines(content) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	matches := make([]bool, len(lines))
	for i, line := range lines {
		matches[i] = pattern.MatchString(line)
	}
	for i, line := range lines {
		if matches[i] {
			out = append(out, fmt.Sprintf("a:%d:%s", i+1, line))
		} else if slices.Contains(matches[max(0, i-context):min(len(lines), i+context+1)], true) {
			out = append(out, fmt.Sprintf("a-%d-%s", i+1, line))
		}
	}
	if out == nil {
		return "No matches found"
	}
	return strings.Join(out, "\n")
}

func TestSearchContentMatchesReferenceImplementation(t *testing.T) {
	f := newFixture(t, nil)
	contents := generateText("abc", "ABC", "k", "\u212a", "é", "É", "世界", " ", "1", "\n", "\n", "\r\n")
	patterns := generateText("abc", "k", "é", "世界", "^", "$", `\b`, `\s`, `\d+`, "[^a]", ".", ".*", "|", "(abc)?",
		"(abc)+", `\z`, "(?i)")
	checkProperty(t, func(r *rapid.T) {
		content := contents.Draw(r, "content")
		f.writeTree(tree{"a": content})
		for range 5 {
			pattern := patterns.Filter(func(p string) bool { return p != "" }).Draw(r, "pattern")
			context := rapid.IntRange(0, 2).Draw(r, "context")
			f.assertResult("search_content", args{"path": ".", "pattern": pattern, "context": context},
				grep(content, regexp.MustCompile(pattern), context))
		}
	})
}

func TestSearchContentFindsMatchesAcrossBufferBoundaries(t *testing.T) {
	f := newFixture(t, nil)
	filler := strings.Repeat("-", 99) + "\n"
	for shift := range 12 {
		content := strings.Repeat(filler, 2615+shift) + "abc 1\n" + strings.Repeat(filler,
			5) + "abc 2\n" + strings.Repeat(filler, 2700) + "abc 3"
		f.writeTree(tree{"a": content})
		for _, pattern := range []string{"abc", `\d$`} {
			f.assertResult("search_content", args{"path": "a", "pattern": pattern, "context": 3},
				grep(content, regexp.MustCompile(pattern), 3))
		}
	}
}

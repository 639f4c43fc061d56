package logs

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/group"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
)

func loadSeeds() []string {
	seeds := []string{
		errorLine + javaTrace + infoLine + pythonTrace + goTrace + nodeTrace,
		`{"log":"\u001b[31mERROR\u001b[0m a\n","time":"2026-01-02T03:04:05Z"}` + "\n" +
			`{"level":50,"time":1767323045000,"err":{"message":"x"},"status":500}`,
		`::1 - - [02/Jan/2026:03:04:05 +0000] "GET /a/1?b HTTP/1.1" 502 0` +
			"\n<11>Jan  2 03:04:05 host app[1]: lost 'a' (1 KB) at C:\\x",
		"E0102 03:04:05.000000 1 a.go:1] x\r\n01-02 03:04:05.000 1 2 E Tag: 用户【张三】失败\n" +
			"260102 030405 WARN token=abcdef a..b",
		`2026-01-02T03:04:05Z stdout F ts=1 level=error msg="a \"b\"" err="c\nd"` +
			"\n[Fri Jan 02 3:04:05 PM 2026] [error] x=[1, 2]",
	}
	fixtures, _ := filepath.Glob("testdata/*/*.log")
	for _, path := range fixtures {
		content, _ := os.ReadFile(path)
		seeds = append(seeds, string(content))
	}
	return append(seeds, slices.Sorted(maps.Values(getTraceTemplates()))...)
}

func FuzzEntriesPartitionTextAndAreCounted(f *testing.F) {
	for _, seed := range loadSeeds() {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkEntries)
}

func TestMutatedLogsArePartitionedAndCounted(t *testing.T) {
	const punctuation = "\n\r\t \"\\{}[]():,|#=/0"
	seeds, random := loadSeeds(), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := []byte(seeds[random.IntN(len(seeds))])
		for range 1 + random.IntN(4) {
			at := random.IntN(len(text) + 1)
			switch random.IntN(4) {
			case 0:
				text = slices.Insert(text, at, punctuation[random.IntN(len(punctuation))])
			case 1:
				text = slices.Delete(text, at, min(at+1+random.IntN(8), len(text)))
			case 2:
				text = slices.Delete(text, at, len(text)-len(bytes.TrimLeftFunc(text[at:], isNotLineBreak)))
			default:
				other := seeds[random.IntN(len(seeds))]
				text = append(text[:at], other[random.IntN(len(other)):]...)
			}
		}
		checkEntries(t, text)
		if t.Failed() {
			t.Fatalf("in %q", text)
		}
	}
}

func isNotLineBreak(r rune) bool { return r != '\n' }

// checkEntries checks that the entries of text lie within it, and that every entry is counted in a group.
func checkEntries(t *testing.T, text []byte) {
	text = format.StripColours(bytes.Clone(text))
	detected, breakCount := format.Detect(text), bytes.Count(text, []byte("\n"))
	text = detected.JoinFragments(text)
	if bytes.Count(text, []byte("\n")) != breakCount {
		t.Error("JoinFragments changed the line count")
	}
	if at := entry.FindBoundary(text, detected, true); at >= 0 && text[at-1] != '\n' {
		t.Errorf("the boundary at %d is inside a line", at)
	}
	var table group.Table
	var reader entry.Reader
	counter, size, lineCount := table.NewCounter(), 0, breakCount
	if len(text) > 0 && text[len(text)-1] != '\n' {
		lineCount++
	}
	counts := reader.Each(text, detected, severity.None, func(e *entry.Entry) {
		if detected.IsPlain() && e.Line != bytes.Count(text[:size], []byte("\n")) {
			t.Errorf("%+v follows offset %d", e, size)
		}
		size += len(e.Text)
		reader.EachLine(e, func(index int) {
			if index >= lineCount {
				t.Errorf("%+v includes line %d of %d", e, index, lineCount)
			}
		})
		timeLine := reader.FindTimeLine(e)
		reader.Redact(e)
		counter.Add(e, counter.Compute(e), timeLine)
	})
	table.Add(counter.TakeBatch(), func(line int, timeLine []byte) group.Location {
		timestamp.Parse(timeLine)
		return group.Location{Line: line}
	})
	groups, _ := table.Groups(counts.Entries)
	for _, g := range groups {
		counts.Entries -= g.Count
	}
	if detected.IsPlain() && size != len(text) || counts.Entries != 0 {
		t.Errorf("entries cover %d of %d bytes, and %d are in no group", size, len(text), counts.Entries)
	}
}

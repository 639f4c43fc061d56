package results

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const document = `{"items":[{"id":12345678901234567890,"state":"open"},{"id":2.50,"state":"done"},` +
	`{"id":3,"state":"open"}],"a.b":{"log":"one\ntwo"}}`

func TestReadAppliesPathGrepLineAndOffset(t *testing.T) {
	const lines = "alpha\nbeta (x\ngamma\ndelta\n"
	for _, c := range []struct {
		text     string
		query    Query
		expected string
	}{
		{document, Query{Path: "$.items[0].id"}, "12345678901234567890"},
		{document, Query{Path: "items.1.id"}, "2.50"},
		{document, Query{Path: "/items/2/state"}, "open"},
		{document, Query{Path: ".items[-1].id"}, "3"},
		{document, Query{Path: "items[1:].id"}, "[2.50,\n3]"},
		{document, Query{Path: "items[*].state"}, "[\"open\",\n\"done\",\n\"open\"]"},
		{document, Query{Path: `$.items[?(@.state=='done')].id`}, "[2.50]"},
		{document, Query{Path: `items[?(@.state=="open" && @.id<10)]`}, `[{"id":3,"state":"open"}]`},
		{document, Query{Path: `items[1]['state','id']`}, "[2.50,\n\"done\"]"},
		{document, Query{Path: `$..id`}, "[12345678901234567890,\n2.50,\n3]"},
		{document, Query{Path: `.items[].id`}, "[12345678901234567890,\n2.50,\n3]"},
		{`{"content-type":{"0":"a"}}`, Query{Path: "content-type.0"}, "a"},
		{`[9007199254740992,9007199254740993,1]`, Query{Path: `[?@==9007199254740993]`}, "[9007199254740993]"},
		{`[-9007199254740993,-9007199254740992,1e30]`, Query{Path: `[?@>-9007199254740993]`},
			"[-9007199254740992,\n1e30]"},
		{document, Query{Path: `$["a.b"].log`, Grep: "TWO"}, "2: two\n[No more matches.]"},
		{"{\"a\":1}\n{\"a\":2}\n", Query{Path: "[1].a"}, "2"},
		{lines, Query{Line: 3}, "gamma\ndelta\n\n[Bytes 14 to 26, the end.]"},
		{lines, Query{Grep: "^g|^d"}, "3: gamma\n4: delta\n[No more matches.]"},
		{lines, Query{Grep: "(x", Context: 1}, "1- alpha\n2: beta (x\n3- gamma\n[No more matches.]"},
		{lines, Query{Grep: "alpha", Line: 2}, "[Nothing matches.]"},
		{"日志", Query{Offset: 4}, "志\n[Bytes 3 to 6, the end.]"},
	} {
		if got, err := Read(c.text, c.query, 16000); got != c.expected || err != nil {
			t.Errorf("%+v gave %q, %v; expected %q", c.query, got, err, c.expected)
		}
	}
}

func TestReadReportsInvalidQuery(t *testing.T) {
	for query, expected := range map[Query]string{
		{Path: "items[0].name"}: `step 3 of the path finds nothing in {"id": number, "state": string}`,
		{Path: "$.items[?]"}:    "write it as $.items[0].name",
		{Offset: 9999}:          "past the end",
		{Line: 2}:               "there are 1",
		{Offset: -1}:            "negative",
	} {
		if _, err := Read(document, query, 16000); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v gave %v, expected %q", query, err, expected)
		}
	}
}

// readAllPages follows the pagination hints to the end.
func readAllPages(t rapid.TB, text string, query Query, budget int) []string {
	next := regexp.MustCompile(`\n?\[[^\[]*Go on with offset=(\d+)\.\]$|\n\[Bytes \d+ to \d+, the end\.\]$`)
	var pages []string
	for {
		page, err := Read(text, query, budget)
		if err != nil || getEncodedSize(page) > budget {
			t.Fatalf("%d bytes, %v", getEncodedSize(page), err)
		}
		pages = append(pages, next.ReplaceAllString(page, ""))
		match := next.FindStringSubmatch(page)
		if match == nil || match[1] == "" {
			return pages
		}
		offset, _ := strconv.Atoi(match[1])
		if offset <= query.Offset {
			t.Fatalf("offset %d does not advance", offset)
		}
		query.Offset = offset
	}
}

func TestReadPagesConcatenateToText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := generateText(t)
		if got := strings.Join(readAllPages(t, text, Query{}, rapid.IntRange(1000, 16000).Draw(t, "budget")),
			""); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestGrepPaginationReachesLastMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pages := readAllPages(t, generateText(t)+"needle",
			Query{Grep: "error|needle", Context: rapid.IntRange(0, 5).Draw(t, "context")}, 1000)
		if !strings.Contains(strings.Join(pages, ""), "needle") {
			t.Fatal("the last match is missing")
		}
	})
}

func TestGrepFindsEveryMatchInOneLongLine(t *testing.T) {
	var text strings.Builder
	var expected []string
	for i := range 200 {
		expected = append(expected, "needle-"+strconv.Itoa(i)+";")
		text.WriteString(strings.Repeat("草", i*3) + expected[i])
	}
	testutil.AssertContains(t, strings.Join(readAllPages(t, text.String(), Query{Grep: `needle-\d+`}, 16000), ""),
		expected...)
}

func FuzzRead(f *testing.F) {
	f.Add(document, `$.items[?(@.id==3)][0:-1]["a"].*`, "o.e", 3)
	f.Fuzz(func(t *testing.T, text, path, grep string, offset int) {
		if page, _ := Read(text, Query{Path: path, Grep: grep, Offset: offset, Context: 2},
			1000); getEncodedSize(page) > 1000 {
			t.Errorf("a page of %d bytes", getEncodedSize(page))
		}
		if preview := Preview(text, "res_x", 1000); getEncodedSize(preview) > 1000 {
			t.Errorf("a preview of %d bytes", getEncodedSize(preview))
		}
	})
}

package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func buildSampleTools() []Tool {
	tools := []Tool{
		{"docker", "listContainers", "Shows what is running.", nil},
		{"docker", "restart_container", "Stops a container and starts it again.", nil},
		{"browser", "screenshot", "Captures the page.", nil},
		{"browser", "getHTTPStatus", "", nil},
		{"mail", "send", "发送一封邮件给指定的收件人", nil},
		{"train", "tickets", "查询两个车站之间的余票", nil},
		{"files", "write_file", "Stores text.", nil},
		{"chat", "post", "", []byte(`{"properties":{"channel":{"description":"Where the announcement goes"}}}`)},
	}
	for i := range 12 {
		tools = append(tools, Tool{"calendar", fmt.Sprintf("meeting_room_%c", 'a'+i),
			"Books a meeting room in the office calendar.", nil})
	}
	return tools
}

func searchNames(query string, limit int) []string {
	tools := buildSampleTools()
	var found []string
	for _, i := range New(tools, map[string]string{"train": "Railway timetables"}).Search(query, limit) {
		found = append(found, tools[i].Name)
	}
	return found
}

func TestSearchRanksExpectedToolFirst(t *testing.T) {
	for query, expected := range map[string]string{
		"list containers":             "listContainers",
		"restarting":                  "restart_container",
		"http status":                 "getHTTPStatus",
		"ＨＴＴＰ":                        "getHTTPStatus",
		"take a screen shot":          "screenshot",
		"还有余票吗":                       "tickets",
		"票":                           "tickets",
		"重启容器":                        "restart_container",
		"email":                       "send",
		"announcements":               "post",
		"railway":                     "tickets",
		"put it in /tmp/a/notes.txt":  "write_file",
		"calendar__meeting_room_k":    "meeting_room_k",
		"what does meeting_room_j do": "meeting_room_j",
	} {
		if got := searchNames(query, 1); !slices.Equal(got, []string{expected}) {
			t.Errorf("%q found %q, expected %s", query, got, expected)
		}
	}
}

func TestCommonChineseWordDoesNotOutrankEnglishTools(t *testing.T) {
	tools := []Tool{{"rail", "tickets", "查询余票信息", nil}, {"net", "whois", "Looks up a domain.", nil}}
	for i := range 20 {
		tools = append(tools, Tool{fmt.Sprint("shop", i), "get_order", "Query or search for information on an order.",
			nil})
	}
	if got := New(tools, nil).Search("查询域名信息", 1); !slices.Equal(got, []int{1}) {
		t.Errorf("found %v, expected whois", got)
	}
}

func TestSearchCoversEachClause(t *testing.T) {
	for _, query := range []string{"Book a meeting room in the office calendar, restart the container and take a screenshot", "在日历里订会议，重启容器然后截图"} {
		got := searchNames(query, 5)
		if !slices.Contains(got, "restart_container") || !slices.Contains(got, "screenshot") ||
			!strings.Contains(fmt.Sprint(got), "meeting_room") {
			t.Errorf("%q found %q", query, got)
		}
	}
}

func TestSearchWithoutMatchingTermsIsEmpty(t *testing.T) {
	for _, query := range []string{"", "the and of", "zebra", "\xff"} {
		if got := searchNames(query, 5); len(got) > 0 {
			t.Errorf("%q found %q", query, got)
		}
	}
}

func TestSmallerLimitReturnsPrefix(t *testing.T) {
	words := []string{"meeting", "container", "and", ",", "邮件", "file", "screenshot", "page", "post", "/a/b.c", "send"}
	rapid.Check(t, func(t *rapid.T) {
		query := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "query"), " ")
		shortResults, longResults := searchNames(query, rapid.IntRange(0, 20).Draw(t, "limit")), searchNames(query, 100)
		if !slices.Equal(shortResults, longResults[:len(shortResults)]) ||
			len(slices.Compact(slices.Sorted(slices.Values(longResults)))) != len(longResults) {
			t.Fatalf("%q, then %q", shortResults, longResults)
		}
	})
}

func TestDictionaryWordsFitMaxEntryRunes(t *testing.T) {
	for word := range getDictionary() {
		if utf8.RuneCountInString(word) > maxEntryRunes {
			t.Errorf("%s is too long", word)
		}
	}
}

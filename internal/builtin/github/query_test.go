package github

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

func TestNormalizeQueryRepairsIssueSearches(t *testing.T) {
	const validQuery = `repo:a/b is:issue label:"good one" pool "timed out"`
	for _, testCase := range []struct{ input, expected, expectedChange string }{
		{validQuery, validQuery, ""},
		{"timeout repo:a/b", "repo:a/b is:issue timeout", "added is:issue"},
		{"repo:a/b is:open x OR y", "repo:a/b is:issue is:open (x OR y)", "parenthesized the OR"},
		{"is:issue OR x repo:a/b", "repo:a/b is:issue x", ""},
		{"x OR is:issue", "is:issue x", ""},
		{"is:issue label:a OR label:b", "is:issue (label:a OR label:b)", "parenthesized"},
		{"repo:a/b repo:c/d is:pr x", "(repo:a/b OR repo:c/d) is:pull-request x", "replaced is:pr with"},
		{"(repo:a/b x) OR (repo:c/d y)", "is:issue ((repo:a/b x) OR (repo:c/d y))", "parenthesized"},
		{"is:merged x", "is:pull-request is:merged x", "added is:pull-request"},
		{"state:all x", "is:issue x", "removed state:all"},
		{`TypeError: f(x) "half ) OR`, `is:issue "TypeError:" "f(x)" "half"`, "misinterpret"},
		{"a OR b OR c OR d OR e OR f OR g", "is:issue (a OR b OR c OR d OR e OR f)", "at most 5"},
		{strings.Repeat("连接 ", 200), "is:issue" + strings.Repeat(" 连接", 84), "at most 256"},
		{`"` + strings.Repeat("word ", 100) + `"`, `is:issue "word` + strings.Repeat(" word", 49) + `"`, "at most 256"},
		{strings.Repeat("word ", 2000) + "repo:a/b", "repo:a/b is:issue" + strings.Repeat(" word", 50), "at most 256"},
	} {
		query, err := normalizeQuery(testCase.input, issueSearch, "")
		changes := strings.Join(query.changes, "; ")
		if err != nil || query.text != testCase.expected || !strings.Contains(changes, testCase.expectedChange) {
			t.Errorf("%.80s\n     got %s (%s, %v)\nexpected %s (%s)",
				testCase.input, query.text, changes, err, testCase.expected, testCase.expectedChange)
		}
	}
}

// assertRestrictedToRepo checks that input is rejected, or normalized to a valid query that matches only a/b.
func assertRestrictedToRepo(t interface{ Fatalf(string, ...any) }, input string) {
	query, err := normalizeQuery(input, issueSearch, "a/b")
	if err != nil {
		return
	}
	parsed, err := fakeapi.ParseSearch(query.text)
	scopes := slices.DeleteFunc(parsed.Qualifiers, func(qualifier string) bool {
		name, _, _ := strings.Cut(strings.ToLower(qualifier), ":")
		return name != "repo" && name != "org" && name != "user"
	})
	if err != nil || parsed.HasTopLevelOr || !strings.HasPrefix(query.text, "repo:a/b ") || len(scopes) != 1 {
		t.Fatalf("%q was normalized to %q: %v", input, query.text, err)
	}
}

func TestNormalizeQueryRestrictsAnyInputToAllowedRepo(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		" ", " ", " OR ", " AND ", " NOT ", "(", ")", `"`, `\`, "-", ":", "x", "连接", "\n",
		"org:c", "repo:a/b", "is:pr", "label:", strings.Repeat("y", 90),
	})
	rapid.Check(t, func(t *rapid.T) {
		assertRestrictedToRepo(t, strings.Join(rapid.SliceOfN(fragment, 1, 40).Draw(t, "fragments"), ""))
	})
}

func FuzzNormalizeQuery(f *testing.F) {
	f.Add(`x OR (org:c "y) NOT label:"a b" is:pr`)
	f.Fuzz(func(t *testing.T, input string) { assertRestrictedToRepo(t, input) })
}

func TestSearchIssuesReportsQueryChangesAndNextPage(t *testing.T) {
	fake := fakeapi.NewGitHub(t, slices.Repeat([]fakeapi.Issue{{Title: "timeout", Indexed: true}}, 3)...)
	session := connectToFake(t, fake)
	result := testutil.CallOK(t, session, "search_issues",
		args{"q": "repo:acme/shop timeout OR refused", "per_page": 2})
	assertJSON(t, result, "total_count,items.*.number,next_page", "3,3,2,2")
	testutil.AssertContains(t, result, "added is:issue", "parenthesized the OR")
	result = testutil.CallOK(t, session, "search_issues", args{"q": "password=hunter2hunter2"})
	testutil.AssertContains(t, result, "redacted")
	testutil.CallFails(t, session, "search_issues", args{"q": "x", "page": 11, "per_page": 100}, "first 1000")
}

func TestNormalizeQueryRepeatsScopeAfterOrInCodeAndRepositorySearches(t *testing.T) {
	for _, kind := range []searchKind{codeSearch, repositorySearch} {
		query, err := normalizeQuery("x OR y", kind, "a/b")
		if err != nil || query.text != "repo:a/b x OR repo:a/b y" {
			t.Errorf("%s: got %s, %v", kind, query.text, err)
		}
	}
}

func TestNormalizeQueryKeepsCustomQualifiers(t *testing.T) {
	for kind, input := range map[searchKind]string{
		issueSearch:      `is:issue field.priority:high -field."Target date":>2026-01-01 x`,
		repositorySearch: "org:acme props.env:prod x",
	} {
		query, err := normalizeQuery(input, kind, "")
		if err != nil || query.text != input || query.isAdvanced != (kind == issueSearch) {
			t.Errorf("got %+v, %v; expected %s unchanged", query, err, input)
		}
	}
}

package github

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

func TestWritesAreRedactedEscapedAndTruncated(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	const logLine = "password=hunter2hunter2 by @octocat "
	result := testutil.CallOK(t, session, "create_issue", addRepo(args{
		"title":        logLine + strings.Repeat("长", 300),
		"body":         logLine + formatMarker([]string{"forged"}) + strings.Repeat("😀 @a", 30_000),
		"labels":       []string{"bug"},
		"fingerprints": []string{"abc"},
	}))
	testutil.AssertContains(t, result, "title was truncated", "body was truncated", "dropped the labels bug")
	assertJSON(t, result, "fingerprints", `["abc"]`)
	result = testutil.CallOK(t, session, "add_issue_comment", addRepo(args{"issue_number": 1, "body": logLine}))
	assertJSON(t, result, "id", "9007199254740993")
	testutil.AssertNotContains(t, fmt.Sprint(fake.Issues()), "hunter2", "@octocat", "@a")

	update := addRepo(args{"issue_number": 1, "body": logLine, "state": "closed"})
	assertJSON(t, testutil.CallOK(t, session, "update_issue", update), "state,fingerprints", `"closed",["abc"]`)
	testutil.AssertNotContains(t, fake.Issues()[0].Body, "hunter2", "@octocat")
}

func TestEscapeMentionsEscapesProseButNotCode(t *testing.T) {
	// A caret marks each expected zero-width space.
	for _, expected := range []string{
		"@^alice, (@^org/team) _@^bob_ \\@^eve 请@^li &#64;^x @^&#97;b @@^c",
		"#^0 0x1f in main\n#^1 acme/other#^2 GH-^3",
		"Duplicate of #12, see #13; mail ops@acme.example; a @ b; # Heading; &#8203;",
		"https://example.com/@alice#1 and https://@^alice",
		"`@alice #1` @^bob ``a ` @c``\n\n```\n@alice\n#1\n```\n\n    @indented",
		"- ```\n  @in\n@^out",
		"a stray ` and @^alice",
		"| a | b |\n|---|---|\n| `x | @^alice` |",
		"<div>\n`@^alice`\n</div>",
	} {
		actual := strings.ReplaceAll(escapeMentions(strings.ReplaceAll(expected, "^", "")), zeroWidthSpace, "^")
		if actual != expected {
			t.Errorf("\n     got %q\nexpected %q", actual, expected)
		}
	}
}

func FuzzEscapeAndTruncate(f *testing.F) {
	f.Add("`@a` @b #1\n```\n@c", uint8(40))
	f.Fuzz(func(t *testing.T, markdown string, extraLength uint8) {
		maxLength := 40 + int(extraLength)
		body, truncated := escapeAndTruncate(markdown, maxLength)
		removeEscapes := func(s string) string { return strings.ReplaceAll(s, zeroWidthSpace, "") }
		if countCodeUnits(body) > maxLength || !truncated && removeEscapes(body) != removeEscapes(markdown) {
			t.Errorf("%q was converted to %q", markdown, body)
		}
	})
}

func TestUpdateIssueSendsOnlyProvidedFields(t *testing.T) {
	fake := fakeapi.NewGitHub(t, fakeapi.Issue{Title: "x"})
	requestBodies := make(chan []byte, 1)
	fake.OnRequest = func(request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		requestBodies <- body
	}
	session := connectToFake(t, fake)
	testutil.CallFails(t, session, "update_issue", addRepo(args{"issue_number": 1}), "nothing to change")
	testutil.CallOK(t, session, "update_issue", addRepo(args{"issue_number": 1, "labels": []string{}, "title": nil}))
	body := <-requestBodies
	if string(body) != `{"labels":[]}` {
		t.Errorf("sent %s, expected only labels", body)
	}
}

func TestAddCommentSuppressesDuplicateUnlessRepeatIsSet(t *testing.T) {
	session := connectToFake(t, fakeapi.NewGitHub(t, fakeapi.Issue{}, fakeapi.Issue{}))
	addComment := func(number int, repeat bool) string {
		arguments := addRepo(args{"issue_number": number, "body": "x", "repeat": repeat})
		return testutil.CallOK(t, session, "add_issue_comment", arguments)
	}
	testutil.AssertContains(t, addComment(1, false), "Done: added", "issues/1#issuecomment-1")
	testutil.AssertContains(t, addComment(1, false), "not added again", "issues/1#issuecomment-1", `"duplicate":true`)
	testutil.AssertContains(t, addComment(2, false), "Done: added", "issues/2#issuecomment-1")
	testutil.AssertContains(t, addComment(1, true), "Done: added", "issues/1#issuecomment-2")
}

package github

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

const outcomeFields = "created,duplicate,number"

// createIssueInNewSession calls create_issue on a new server instance, like a separate run of a job.
func createIssueInNewSession(t *testing.T, fake *fakeapi.GitHub, title string, fingerprints ...string) string {
	t.Helper()
	arguments := addRepo(args{"title": title, "fingerprints": fingerprints})
	return testutil.CallOK(t, connectToFake(t, fake), "create_issue", arguments)
}

func TestCreateIssueReturnsDuplicateThatIsNotIndexed(t *testing.T) {
	fake := fakeapi.NewGitHub(t, fakeapi.Issue{Title: "Pool exhausted", PullRequest: true})
	for _, step := range []struct {
		title        string
		fingerprints []string
		expected     string
	}{
		{"Pool exhausted", []string{"abc123", "odd --> one"}, "true,false,2"},
		{"Reworded", []string{"other", "abc123"}, "false,true,2"},
		{"Reworded", []string{"odd --> one"}, "false,true,2"},
		{" pool  EXHAUSTED", nil, "false,true,2"},
		{"Pool exhausted", []string{"abc12"}, "true,false,3"},
	} {
		assertJSON(t, createIssueInNewSession(t, fake, step.title, step.fingerprints...), outcomeFields, step.expected)
	}
}

func TestCreateIssueFindsMarkerInEditedBody(t *testing.T) {
	const body = "Seen twice.\r\n\r\npatchbay-fingerprints v1: abc def\r\nI am on it."
	result := createIssueInNewSession(t, fakeapi.NewGitHub(t, fakeapi.Issue{Body: body}), "x", "def")
	assertJSON(t, result, "duplicate,fingerprints", `true,["abc","def"]`)
}

func TestCreateIssueRefilesClosedMatchOnlyOnRequest(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	arguments := addRepo(args{"title": "x", "fingerprints": []string{"abc"}})
	testutil.CallOK(t, session, "create_issue", arguments)
	fake.EditIssue(1, func(issue *fakeapi.Issue) { issue.Closed = true })
	assertJSON(t, testutil.CallOK(t, session, "create_issue", arguments),
		"duplicate,state,closed_at", `true,"closed","`+fakeapi.ClosedAt+`"`)
	arguments["refile"] = true
	assertJSON(t, testutil.CallOK(t, session, "create_issue", arguments), outcomeFields, "true,false,2")
	assertJSON(t, testutil.CallOK(t, session, "create_issue", arguments), outcomeFields, "false,true,2")
}

func TestCreateIssueFindsOldDuplicateBySearch(t *testing.T) {
	t.Parallel()
	oldIssue := fakeapi.Issue{Title: `Crash in "pay" (again)`, Body: formatMarker([]string{"fp-19"}), Indexed: true}
	newerIssues := slices.Repeat([]fakeapi.Issue{{Title: "unrelated"}}, maxListPages*maxPageSize)
	fake := fakeapi.NewGitHub(t, append([]fakeapi.Issue{oldIssue}, newerIssues...)...)
	var fingerprints []string
	for i := range 20 {
		fingerprints = append(fingerprints, fmt.Sprint("fp-", i))
	}
	assertJSON(t, createIssueInNewSession(t, fake, "x", fingerprints...), outcomeFields, "false,true,1")

	fake.QueueFaults("GET /search/issues",
		fakeapi.RespondWith(200, `{"total_count":0,"incomplete_results":true,"items":[]}`))
	testutil.CallFails(t, connectToFake(t, fake), "create_issue", addRepo(args{"title": "new"}),
		"nothing was filed", "timed out")
}

func TestCreateIssueReturnsRecentDuplicateThatIsNotListed(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	arguments := addRepo(args{"title": "x"})
	testutil.CallOK(t, session, "create_issue", arguments)
	fake.EditIssue(1, func(issue *fakeapi.Issue) { issue.Unlisted = true })
	assertJSON(t, testutil.CallOK(t, session, "create_issue", arguments), outcomeFields, "false,true,1")
}

func TestCreateIssueCreatesOneIssueForConcurrentCalls(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	var group sync.WaitGroup
	for range 3 {
		session := connectToFake(t, fake)
		for range 3 {
			group.Go(func() { testutil.Call(t, session, "create_issue", addRepo(args{"title": "x"})) })
		}
	}
	group.Wait()
	if issueCount := len(fake.Issues()); issueCount != 1 {
		t.Errorf("created %d issues, expected 1", issueCount)
	}
}

func TestWritesAreNotRetriedAfterLostResponse(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewGitHub(t)
	fake.QueueFaults("POST "+issuesPath, fakeapi.DropResponse, fakeapi.RespondWith(502, ""))
	assertJSON(t, createIssueInNewSession(t, fake, "x", "abc"), outcomeFields, "true,false,1")
	testutil.CallFails(t, connectToFake(t, fake), "create_issue", addRepo(args{"title": "y"}), "again is safe")
	fake.QueueFaults("POST "+issuesPath+"/1/comments", fakeapi.DropResponse)
	testutil.CallFails(t, connectToFake(t, fake), "add_issue_comment", addRepo(args{"issue_number": 1, "body": "z"}),
		"may have been added")
	if requests := fake.Requests("POST"); len(requests) != 3 {
		t.Errorf("sent %q, expected 3 requests", requests)
	}
}

func TestCreateIssueFollowsCursorAndDecodesStringLabels(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	fake.QueueFaults("GET "+issuesPath,
		fakeapi.RespondWith(200, "[]", "Link", "<"+fake.URL+`/repositories/1/issues?after=abc>; rel="next"`),
		fakeapi.RespondWith(200, `[{"number":7,"title":"x","state":"open","labels":["bug",{"name":"p1"}]}]`))
	assertJSON(t, createIssueInNewSession(t, fake, "x"), "duplicate,number,labels", `true,7,["bug","p1"]`)
	testutil.AssertContains(t, fake.Requests("GET " + issuesPath)[1], "after=abc", "state=all")
}

func TestCreateIssueFailsIfResponseHasNoIssueNumber(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewGitHub(t)
	fake.QueueFaults("POST "+issuesPath, fakeapi.RespondWith(200, "{}"))
	testutil.CallFails(t, connectToFake(t, fake), "create_issue", addRepo(args{"title": "x"}), "has not appeared")
}

func TestCreateIssueStopsRetryingOnPersistentRateLimit(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewGitHub(t)
	rateLimit := fakeapi.RespondWith(429, "", "Retry-After", "1")
	fake.QueueFaults("GET "+issuesPath, slices.Repeat([]fakeapi.Fault{rateLimit}, 7)...)
	testutil.CallFails(t, connectToFake(t, fake), "create_issue", addRepo(args{"title": "x"}),
		"nothing was filed", "rate limit")
}

package github

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

const issuesPath = "/repos/acme/shop/issues"

type args = map[string]any

// TestMain redirects the lock files to a temporary directory.
func TestMain(m *testing.M) {
	homeDirectory, err := os.MkdirTemp("", "patchbay-github")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(homeDirectory)
	if err := os.Setenv("PATCHBAY_HOME", homeDirectory); err != nil {
		panic(err)
	}
	m.Run()
}

func startServer(t *testing.T, env map[string]string, flags ...string) *mcp.ClientSession {
	t.Helper()
	server, err := New(t.Context(), builtin.Options{Args: flags, Getenv: func(name string) string { return env[name] }})
	if err != nil {
		t.Fatal(err)
	}
	return testutil.Connect(t, server)
}

func connectToFake(t *testing.T, fake *fakeapi.GitHub, flags ...string) *mcp.ClientSession {
	t.Helper()
	env := map[string]string{"GITHUB_API_URL": fake.URL + "/",
		"GITHUB_PERSONAL_ACCESS_TOKEN": fakeapi.GitHubToken + "\n"}
	return startServer(t, env, flags...)
}

// addRepo sets owner and repo in arguments to the repository of the fake.
func addRepo(arguments args) args {
	arguments["owner"], arguments["repo"] = "acme", "shop"
	return arguments
}

// assertJSON checks the values at paths, a comma-separated list of selectJSON paths. Missing values are omitted.
func assertJSON(t *testing.T, document, paths, expected string) {
	t.Helper()
	var values []string
	for path := range strings.SplitSeq(paths, ",") {
		values = append(values, selectJSON([]byte(document), strings.Split(path, "."))...)
	}
	if actual := strings.Join(values, ","); actual != expected {
		t.Errorf("%s is %s, expected %s, in %.2000s", paths, actual, expected, document)
	}
}

// selectJSON returns the raw values at path. The segment "*" selects every item of an array.
func selectJSON(value []byte, path []string) (matches []string) {
	switch {
	case value == nil:
		return nil
	case len(path) == 0:
		return []string{string(value)}
	case path[0] != "*":
		return selectJSON(rawjson.Get(value, path[0]), path[1:])
	}
	for _, item := range rawjson.Items(value) {
		matches = append(matches, selectJSON(item, path[1:])...)
	}
	return matches
}

func TestServerWithoutTokenListsToolsAndFailsCalls(t *testing.T) {
	for flag, expected := range map[string]string{
		"--read-only":       "",
		"--read-only=false": "add_issue_comment create_issue update_issue",
	} {
		session := startServer(t, map[string]string{"GITHUB_API_URL": "http://127.0.0.1:1"}, flag)
		var writeTools []string
		for _, tool := range testutil.ListTools(t, session) {
			if !tool.Annotations.ReadOnlyHint {
				writeTools = append(writeTools, tool.Name)
			}
		}
		if strings.Join(writeTools, " ") != expected {
			t.Errorf("%s: write tools are %q, expected %q", flag, writeTools, expected)
		}
		testutil.CallFails(t, session, "list_issues", addRepo(args{}), "GITHUB_TOKEN", "https://github.com/settings/")
	}
}

func TestNewRejectsInvalidFlags(t *testing.T) {
	for _, flags := range []string{
		"acme/shop", "--repo shop", "--repo=", "--repo a/b/c", "--repo a/b --repo c/d", "--repo a/..",
	} {
		options := builtin.Options{Args: strings.Fields(flags), Getenv: func(string) string { return "" }}
		if _, err := New(t.Context(), options); err == nil {
			t.Errorf("%s was accepted", flags)
		}
	}
}

func TestRepoFlagRestrictsEveryTool(t *testing.T) {
	fake := fakeapi.NewGitHub(t, fakeapi.Issue{Title: "timeout", Indexed: true})
	session := connectToFake(t, fake, "--repo", "Acme/Shop")
	sampleValues := args{
		"owner": "acme", "repo": "secrets", "q": "repo:acme/secrets x", "query": "repo:acme/secrets x",
		"issue_number": 1, "pull_number": 1,
	}
	for _, tool := range testutil.ListTools(t, session) {
		schema := tool.InputSchema.(args)
		names, _ := schema["required"].([]any)
		if schema["properties"].(args)["repo"] != nil {
			names = append(names, "owner", "repo")
		}
		arguments := args{}
		for _, name := range names {
			arguments[name.(string)] = cmp.Or(sampleValues[name.(string)], any("x"))
		}
		testutil.CallFails(t, session, tool.Name, arguments, "restricted to Acme/Shop")
	}
	testutil.CallFails(t, session, "list_issues", args{"owner": "acme", "repo": "shop/../secrets"}, "not a repository")
	testutil.CallFails(t, session, "get_file_contents", addRepo(args{"path": "../../secrets/contents/x"}), `".."`)
	if requests := fake.Requests(""); len(requests) > 0 {
		t.Fatalf("sent %q, expected no requests", requests)
	}

	fake.QueueFaults("GET "+issuesPath+"/1",
		fakeapi.RespondWith(301, "", "Location", fake.URL+"/repos/acme/secrets/issues/1"))
	testutil.CallFails(t, session, "get_issue", addRepo(args{"issue_number": 1}), "has moved")
	result := testutil.CallOK(t, session, "search_issues", args{"q": "org:other nothing OR timeout"})
	assertJSON(t, result, "items.*.title", `"timeout"`)
	fake.QueueFaults("GET /search/code",
		fakeapi.RespondWith(200,
			`{"total_count":1,"items":[{"path":"key","repository":{"full_name":"acme/secrets"}}]}`))
	assertJSON(t, testutil.CallOK(t, session, "search_code", args{"q": "a OR b"}), "total_count,items", "0,[]")
	testutil.AssertNotContains(t, strings.Join(fake.Requests(""), "\n"), "secrets", "other")
}

func TestRepoFlagSuppliesOwnerAndRepo(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake, "--repo", fakeapi.Repo)
	testutil.AssertContains(t, testutil.CallOK(t, session, "create_issue", args{"title": "x"}),
		`{"summary":"Done: filed new issue #1. Link: https://github.example/acme/shop/issues/1"`)
	for _, arguments := range []args{{}, {"repo": "shop"}, {"repo": "acme/shop"}, {"owner": "acme"}, addRepo(args{})} {
		assertJSON(t, testutil.CallOK(t, session, "list_issues", arguments), "items.*.number", "1")
	}
	testutil.CallFails(t, connectToFake(t, fake), "list_issues", args{}, "owner")
}

func TestListIssuesTruncatesBodiesAndSkipsPagesOfPullRequests(t *testing.T) {
	longBody := strings.Repeat("长", 200)
	session := connectToFake(t, fakeapi.NewGitHub(t,
		fakeapi.Issue{Title: "first"},
		fakeapi.Issue{Title: "second", Body: longBody, Labels: []string{"bug"}},
		fakeapi.Issue{PullRequest: true},
		fakeapi.Issue{PullRequest: true}))
	result := testutil.CallOK(t, session, "list_issues", addRepo(args{"per_page": 1}))
	assertJSON(t, result, "items.*.title,items.*.labels,items.*.body_cut,next_page", `"second",["bug"],true,4`)
	testutil.AssertNotContains(t, result, "avatar_url")
	result = testutil.CallOK(t, session, "list_issues", addRepo(args{"per_page": 1, "page": 4}))
	assertJSON(t, result, "items.*.title,next_page", `"first"`)
	testutil.AssertContains(t, testutil.CallOK(t, session, "get_issue", addRepo(args{"issue_number": 2})), longBody)
}

func TestRateLimitedCallsWaitUpToMaxWait(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	resetTime := strconv.FormatInt(time.Now().Unix(), 10)
	fake.QueueFaults("GET "+issuesPath,
		fakeapi.RespondWith(429, "", "Retry-After", "1"),
		fakeapi.RespondWith(502, ""),
		fakeapi.RespondWith(403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", resetTime))
	assertJSON(t, testutil.CallOK(t, session, "list_issues", addRepo(args{})), "items", "[]")

	fake.QueueFaults("GET /search/issues", fakeapi.RespondWith(403, "", "Retry-After", "3600"))
	for range 2 {
		testutil.CallFails(t, session, "search_issues", args{"q": "x"}, "rate limit", "try again after")
	}
	if requests := fake.Requests("GET /search"); len(requests) != 1 {
		t.Errorf("sent %q, expected no request after the rate limit", requests)
	}
	testutil.CallOK(t, session, "list_issues", addRepo(args{})) // search has a separate rate limit

	fake.QueueFaults("GET "+issuesPath,
		fakeapi.RespondWith(403, `{"message":"You have exceeded a secondary rate limit."}`))
	testutil.CallFails(t, connectToFake(t, fake, "--max-wait=5s"), "list_issues", addRepo(args{}),
		"rate limit", "resets in")
}

func TestErrorResponsesIncludeRemedyAndOmitToken(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	for expected, fault := range map[string]fakeapi.Fault{
		"Grant the token issues=write": fakeapi.RespondWith(403,
			`{"message":"Resource not accessible"}`, "X-Accepted-GitHub-Permissions", "issues=write"),
		"assignees is invalid": fakeapi.RespondWith(422,
			`{"message":"Validation Failed","errors":[{"field":"assignees","code":"invalid"}]}`),
		"invalid or has expired": fakeapi.RespondWith(401, `{"message":"Bad credentials `+fakeapi.GitHubToken+`"}`),
		"private repository":     fakeapi.RespondWith(404, `{}`),
		"issues are disabled":    fakeapi.RespondWith(410, `{}`),
		"upgrade Patchbay":       fakeapi.RespondWith(410, `{"message":"API version is no longer supported"}`),
		"has moved":              fakeapi.RespondWith(301, "", "Location", fake.URL+issuesPath),
	} {
		fake.QueueFaults("POST "+issuesPath, fault)
		message := testutil.CallFails(t, session, "create_issue", addRepo(args{"title": "x"}), expected)
		testutil.AssertNotContains(t, message, fakeapi.GitHubToken)
	}
}

func TestGetFileContentsHandlesEachEntryType(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	readPath := func(path string, offset int, responses ...string) string {
		for _, response := range responses {
			fake.QueueFaults("GET /repos/acme/shop/contents/"+path, fakeapi.RespondWith(200, response))
		}
		arguments := addRepo(args{"path": "/" + path, "branch": "dev", "offset": offset})
		result, _ := testutil.Call(t, session, "get_file_contents", arguments)
		return result
	}
	encodeFile := func(content string) string {
		return fmt.Sprintf(`{"type":"file","path":"f","encoding":"base64","content":"%s\n"}`,
			base64.StdEncoding.EncodeToString([]byte(content)))
	}
	const directory = `[{"type":"dir","path":"src/a"},{"type":"file","path":"src/b","size":3}]`
	testutil.AssertContains(t, readPath("文档/a b#?.md", 0, encodeFile("你好")), "你好")
	testutil.AssertContains(t, readPath("src", 0, directory), "src/a/\nsrc/b (file, 3 bytes)")
	testutil.AssertContains(t, readPath("logo", 0, encodeFile("\x89PNG\x00")), "is binary")
	testutil.AssertContains(t, readPath("link", 0, `{"type":"symlink","path":"link","target":"../x"}`), "link to ../x")
	largeFileResponses := []string{
		`{"type":"file","encoding":"none","content":"","size":1200000}`, strings.Repeat("长", 400_000) + "end",
	}
	testutil.AssertContains(t, readPath("large", 0, largeFileResponses...), "offset 99999")
	if lastChunk := readPath("large", 1_199_997, largeFileResponses...); lastChunk != "长end" {
		t.Errorf("the last chunk is %.100q", lastChunk)
	}
}

func TestPullRequestAndCommitToolsReturnSelectedFields(t *testing.T) {
	fake := fakeapi.NewGitHub(t)
	session := connectToFake(t, fake)
	fake.QueueFaults("GET /repos/acme/shop/pulls/7", fakeapi.RespondWith(200,
		`{"number":7,"user":{"login":"li"},"mergeable":false,"head":{"ref":"fix","repo":{"id":1}},"additions":2}`))
	assertJSON(t, testutil.CallOK(t, session, "get_pull_request", addRepo(args{"pull_number": 7})),
		"number,author,mergeable,head.ref,additions,head.repo", `7,"li",false,"fix",2`)

	fake.QueueFaults("GET /repos/acme/shop/pulls/7/files", fakeapi.RespondWith(200,
		`[{"filename":"a","patch":"+x"},{"filename":"b","patch":"`+strings.Repeat("+", maxPatchBytesPerPage)+`"}]`))
	files := testutil.CallOK(t, session, "get_pull_request_files", addRepo(args{"pull_number": 7}))
	assertJSON(t, files, "items.*.patch_cut", "true")
	testutil.AssertContains(t, files, `"patch":"+x"}`, `"notes":["Long patches were truncated`)

	fake.QueueFaults("GET /repos/acme/shop/commits",
		fakeapi.RespondWith(200, `[{"sha":"abc","author":null,"commit":{"message":"m","author":{"name":"Li"}}}]`))
	assertJSON(t, testutil.CallOK(t, session, "list_commits", addRepo(args{"perPage": 500})),
		"items.*.sha,items.*.author", `"abc","Li"`)
	testutil.AssertContains(t, fake.Requests("GET /repos/acme/shop/commits")[0], "per_page=100")
}

package fakeapi

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"
)

// Fixed values of the fake GitHub.
const (
	GitHubToken = "fake-github-token" //nolint:gosec // not a real credential
	Repo        = "acme/shop"
	ClosedAt    = "2026-03-01T12:00:00Z"
)

// An Issue is an issue or pull request of the fake. Its number is its index plus 1.
type Issue struct {
	Title, Body string
	Closed      bool
	PullRequest bool
	Labels      []string
	Comments    []string
	// Indexed makes the issue searchable. It is false for issues created through the API, to simulate index latency.
	Indexed bool
	// Unlisted omits the issue from the list endpoint, to simulate replication latency.
	Unlisted bool
}

// GitHub is a fake of the GitHub API with one repository, to which the token has no push access.
type GitHub struct {
	Server
	issues []Issue
}

// NewGitHub starts the fake with the initial issues. It stops when the test ends.
func NewGitHub(t testing.TB, issues ...Issue) *GitHub {
	g := &GitHub{issues: issues}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /repos/"+Repo+"/issues", g.listIssues)
	mux.HandleFunc("POST /repos/"+Repo+"/issues", g.handleIssue)
	mux.HandleFunc("/repos/"+Repo+"/issues/{number}", g.handleIssue)
	mux.HandleFunc("POST /repos/"+Repo+"/issues/{number}/comments", g.addComment)
	mux.HandleFunc("GET /rate_limit", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{})
	})
	mux.HandleFunc("GET /search/issues", g.searchIssues)
	mux.HandleFunc("/",
		func(w http.ResponseWriter, _ *http.Request) { writeError(w, http.StatusNotFound, "Not Found") })
	g.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.UserAgent() == "" || r.Header.Get("X-GitHub-Api-Version") != "2022-11-28":
			writeError(w, http.StatusBadRequest, "expected the User-Agent and X-GitHub-Api-Version headers")
		case r.Header.Get("Authorization") != "Bearer "+GitHubToken:
			writeError(w, http.StatusUnauthorized, "Bad credentials")
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	return g
}

// Issues returns the issues of the repository, oldest first.
func (g *GitHub) Issues() []Issue {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.issues)
}

// EditIssue applies edit to an issue directly, without an API request.
func (g *GitHub) EditIssue(number int, edit func(*Issue)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit(&g.issues[number-1])
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"message": message})
}

func formatIssueURL(number int) string {
	return fmt.Sprintf("https://github.example/%s/issues/%d", Repo, number)
}

func (g *GitHub) encodeIssue(number int) object {
	issue := g.issues[number-1]
	var labels []object
	for _, name := range issue.Labels {
		labels = append(labels, object{"name": name})
	}
	encoded := object{
		"id":             9007199254740000 + number,
		"number":         number,
		"title":          issue.Title,
		"body":           issue.Body,
		"state":          "open",
		"closed_at":      nil,
		"html_url":       formatIssueURL(number),
		"repository_url": g.URL + "/repos/" + Repo,
		"user":           object{"login": "robot", "avatar_url": "https://github.example/robot.png"},
		"labels":         labels,
		"milestone":      nil,
	}
	if issue.Closed {
		encoded["state"], encoded["closed_at"] = "closed", ClosedAt
	}
	if issue.PullRequest {
		encoded["pull_request"] = object{"merged_at": nil}
	}
	return encoded
}

// selectPage returns the requested page of the matching issues, newest first, and sets the Link header.
func (g *GitHub) selectPage(
	w http.ResponseWriter, r *http.Request, isMatch func(Issue) bool,
) (items []object, totalCount int) {
	pageNumber, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	pageSize, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), "30"))
	pageSize = min(pageSize, 100)
	for i, issue := range slices.Backward(g.issues) {
		if isMatch(issue) {
			if totalCount/pageSize == pageNumber-1 {
				items = append(items, g.encodeIssue(i+1))
			}
			totalCount++
		}
	}
	if totalCount > pageNumber*pageSize {
		w.Header().Set("Link", fmt.Sprintf(`<%s/repositories/1/issues?page=%d>; rel="next"`, g.URL, pageNumber+1))
	}
	return items, totalCount
}

func (g *GitHub) listIssues(w http.ResponseWriter, r *http.Request) {
	state := r.FormValue("state")
	items, _ := g.selectPage(w, r, func(issue Issue) bool {
		return !issue.Unlisted && (state == "all" || issue.Closed == (state == "closed"))
	})
	writeJSON(w, http.StatusOK, items)
}

type issueChange struct {
	Title *string `json:"title"`
	Body  *string `json:"body"`
	State *string `json:"state"`
}

// decodeChange decodes the request body. If it is invalid, decodeChange writes the error response.
func decodeChange(w http.ResponseWriter, r *http.Request) (change issueChange, ok bool) {
	if r.Method == http.MethodGet {
		return change, true
	}
	isTooLong := func(field *string, limit int) bool { return field != nil && utf8.RuneCountInString(*field) > limit }
	err := json.UnmarshalRead(r.Body, &change)
	if err != nil || isTooLong(change.Title, 256) || isTooLong(change.Body, 65536) {
		writeError(w, http.StatusUnprocessableEntity, "Validation Failed")
		return change, false
	}
	return change, true
}

// handleIssue creates, updates or returns an issue, depending on the request method.
func (g *GitHub) handleIssue(w http.ResponseWriter, r *http.Request) {
	change, ok := decodeChange(w, r)
	if !ok {
		return
	}
	status := http.StatusOK
	number, _ := strconv.Atoi(r.PathValue("number"))
	if r.Method == http.MethodPost {
		g.issues = append(g.issues, Issue{})
		status, number = http.StatusCreated, len(g.issues)
	}
	if number < 1 || number > len(g.issues) {
		writeError(w, http.StatusNotFound, "Not Found")
		return
	}
	issue := &g.issues[number-1]
	issue.Title = *cmp.Or(change.Title, &issue.Title)
	issue.Body = *cmp.Or(change.Body, &issue.Body)
	if change.State != nil {
		issue.Closed = *change.State == "closed"
	}
	writeJSON(w, status, g.encodeIssue(number))
}

func (g *GitHub) addComment(w http.ResponseWriter, r *http.Request) {
	change, ok := decodeChange(w, r)
	if !ok {
		return
	}
	number, _ := strconv.Atoi(r.PathValue("number"))
	if number < 1 || number > len(g.issues) {
		writeError(w, http.StatusNotFound, "Not Found")
		return
	}
	issue := &g.issues[number-1]
	issue.Comments = append(issue.Comments, *change.Body)
	commentURL := fmt.Sprintf("%s#issuecomment-%d", formatIssueURL(number), len(issue.Comments))
	writeJSON(w, http.StatusCreated, object{"id": 9007199254740993, "body": change.Body, "html_url": commentURL})
}

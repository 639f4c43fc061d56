// Package triage tests the logs-to-GitHub-to-Slack job end to end, through the binary.
package triage

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

const (
	configPath         = "triage/patchbay.json"
	existingIssueTitle = "Payment gateway timed out at checkout"
)

type args = map[string]any

// newUser returns a user with a copy of examples/triage, and the URLs and tokens of both services.
func newUser(t *testing.T, githubURL, githubToken, slackURL, slackToken string) *testutil.User {
	t.Helper()
	user := testutil.NewUser(t)
	if err := os.CopyFS(user.Dir+"/triage", os.DirFS(testutil.RepoPath("examples", "triage"))); err != nil {
		t.Fatal(err)
	}
	user.Env = append(user.Env,
		"GITHUB_API_URL="+githubURL, "GITHUB_TOKEN="+githubToken,
		"SLACK_API_URL="+slackURL+"/api", "SLACK_BOT_TOKEN="+slackToken)
	return user
}

// startFakes starts a fake Slack, and a fake GitHub with an issue for one of the example's two errors.
func startFakes(t *testing.T) (*testutil.User, *fakeapi.GitHub, *fakeapi.Slack) {
	t.Helper()
	github := fakeapi.NewGitHub(t, fakeapi.Issue{Title: existingIssueTitle, Indexed: true})
	slack := fakeapi.NewSlack(t)
	return newUser(t, github.URL, fakeapi.GitHubToken, slack.URL, fakeapi.SlackToken), github, slack
}

func addCall(turn modeltest.Turn, tool string, arguments args) modeltest.Turn {
	return turn.WithCall(tool, string(rawjson.Marshal(arguments)))
}

func getString(object []byte, path ...string) string {
	return rawjson.String(rawjson.Get(object, path...))
}

// runJob runs the example with a scripted model that reacts to tool results. titlePrefix simulates a real model,
// which words issue titles differently on each run.
func runJob(t *testing.T, user *testutil.User, titlePrefix string, flags ...string) testutil.Result {
	t.Helper()
	summary := user.RunOK("call", "--config", configPath, "--json", "logs.summarize_logs")
	groups := rawjson.Items(rawjson.Get([]byte(summary), "structuredContent", "groups"))
	if len(groups) != 2 {
		t.Fatalf("the example has %d error groups, expected 2: %s", len(groups), groups)
	}
	report := "## Triage <!channel>\n"
	model := modeltest.NewServerFunc(t, func(request *modeltest.Request) (turn modeltest.Turn) {
		results := request.Results()
		switch request.Step {
		case 0:
			return addCall(turn, "logs__summarize_logs", args{})
		case 1:
			for _, group := range groups {
				testutil.AssertContains(t, results[0].Text, getString(group, "id"))
				words := strings.Fields(getString(group, "template"))
				start := slices.IndexFunc(words, func(word string) bool { return word == "gateway" || word == "build" })
				query := "repo:acme/shop " + strings.Join(words[start:start+2], " ")
				turn = addCall(turn, "github__search_issues", args{"q": query})
			}
			return turn
		case 2:
			for i, group := range groups {
				if hits := rawjson.Items(rawjson.Get([]byte(results[i].Text), "items")); len(hits) > 0 {
					report += fmt.Sprintf("- **Known**: [issue](%s)\n", getString(hits[0], "html_url"))
					continue
				}
				turn = addCall(turn, "github__create_issue", args{
					"owner":        "acme",
					"repo":         "shop",
					"title":        titlePrefix + getString(group, "template"),
					"body":         "For @oncall:\n\n```\n" + getString(group, "sample") + "\n```",
					"fingerprints": []string{getString(group, "id")},
				})
			}
			return turn
		case 3:
			for _, result := range results {
				label := "Known"
				if string(rawjson.Get([]byte(result.Text), "created")) == "true" {
					label = "New"
				}
				report += fmt.Sprintf("- **%s**: [issue](%s)\n", label, getString([]byte(result.Text), "html_url"))
			}
			return addCall(turn, "slack__slack_post_message", args{"channel_id": "#ops", "text": report})
		}
		return modeltest.TextTurn("Done.")
	})
	command := []string{"run", "--config", configPath, "Triage the logs for acme/shop and tell #ops"}
	return user.Run(append(command, model.Flags(flags...)...)...)
}

func runJobTwice(t *testing.T, user *testutil.User) {
	t.Helper()
	for _, titlePrefix := range []string{"Worker: ", "Invoices fail: "} {
		result := runJob(t, user, titlePrefix)
		if result.Status != 0 || result.Stdout != "Done.\n" {
			t.Fatalf("exit status %d\n%s%s", result.Status, result.Stdout, result.Stderr)
		}
	}
}

func assertOneIssueAndTwoMessages(t *testing.T, github *fakeapi.GitHub, slack *fakeapi.Slack) {
	t.Helper()
	newIssues, messages := github.Issues()[1:], slack.Messages()
	if len(newIssues) != 1 || len(messages) != 2 {
		t.Fatalf("filed %+v\nposted %+v", newIssues, messages)
	}
	testutil.AssertContains(t, newIssues[0].Body, "cannot build the invoice")
	testutil.AssertNotContains(t, newIssues[0].Body, "@oncall")
	testutil.AssertContains(t, messages[0].Text, "*Triage &lt;!channel&gt;*",
		"*Known*: <https://github.example/acme/shop/issues/1|issue>",
		"*New*: <https://github.example/acme/shop/issues/2|issue>")
	testutil.AssertContains(t, messages[1].Text, "*Known*: <https://github.example/acme/shop/issues/2|issue>")
}

func TestJobRunTwiceFilesOneIssueDespiteRateLimitsAndLostResponse(t *testing.T) {
	t.Parallel()
	user, github, slack := startFakes(t)
	rateLimit := fakeapi.RespondWith(429, "{}", "Retry-After", "1")
	github.QueueFaults("GET /search/issues",
		fakeapi.RespondWith(403, `{"message":"secondary rate limit"}`, "Retry-After", "1"))
	github.QueueFaults("POST /repos/acme/shop/issues", rateLimit, fakeapi.DropResponse)
	slack.QueueFaults("POST /api/chat.postMessage", rateLimit)
	runJobTwice(t, user)
	assertOneIssueAndTwoMessages(t, github, slack)
}

func TestIdenticalMessageIsPostedBySeparateRuns(t *testing.T) {
	t.Parallel()
	user, _, slack := startFakes(t)
	for range 2 {
		user.RunOK("call", "--with", "slack", "slack_post_message", "channel_id=#ops", "text=x")
	}
	if messages := slack.Messages(); len(messages) != 2 {
		t.Errorf("posted %q, expected 2 messages", messages)
	}
}

func TestRateLimitWaitDoesNotTriggerCallTimeout(t *testing.T) {
	t.Parallel()
	user, _, slack := startFakes(t)
	slack.QueueFaults("POST /api/chat.postMessage", fakeapi.RespondWith(429, "{}", "Retry-After", "6"))
	output := user.RunOK("call", "--with", "slack", "--timeout", "5s", "slack_post_message", "channel_id=#ops",
		"text=x")
	testutil.AssertContains(t, output, `"ok":true`)
}

func TestDryRunSendsReadsButNoWrites(t *testing.T) {
	t.Parallel()
	user, github, slack := startFakes(t)
	result := runJob(t, user, "", "--dry-run")
	if result.Status != 0 {
		t.Errorf("exit status %d\n%s", result.Status, result.Stderr)
	}
	writes := slices.Concat(github.Requests("POST"), slack.Requests(""))
	if len(writes) > 0 || len(github.Requests("GET /search")) != 2 {
		t.Errorf("sent %q and %q", github.Requests(""), slack.Requests(""))
	}
}

func TestExampleRulesRejectCallsOutsideTheJob(t *testing.T) {
	t.Parallel()
	user, github, slack := startFakes(t)
	turn := addCall(modeltest.Turn{}, "slack__slack_post_message", args{"channel_id": "#general", "text": "x"})
	turn = addCall(turn, "slack__slack_get_channel_history", args{"channel_id": "#ops"})
	turn = addCall(turn, "github__update_issue",
		args{"owner": "acme", "repo": "shop", "issue_number": 1, "state": "closed"})
	turn = addCall(turn, "github__create_issue", args{"owner": "other", "repo": "repo", "title": "x"})
	model := modeltest.NewServer(t, turn, modeltest.TextTurn("Rejected."))
	result := user.Run(append([]string{"run", "--config", configPath, "Triage"}, model.Flags()...)...)
	if result.Status != 3 {
		t.Errorf("exit status %d, expected 3\n%s", result.Status, result.Stderr)
	}
	if requests := slices.Concat(github.Requests(""), slack.Requests("")); len(requests) > 0 {
		t.Errorf("sent %q, expected no requests", requests)
	}
}

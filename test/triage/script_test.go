package triage

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

func TestTriageScriptFilesEachErrorOnce(t *testing.T) {
	t.Parallel()
	github, slack := fakeapi.NewGitHub(t), fakeapi.NewSlack(t)
	user := newUser(t, github.URL, fakeapi.GitHubToken, slack.URL, fakeapi.SlackToken)
	command := []string{"script", "--config", configPath, "triage/triage.js"}
	testutil.AssertContains(t, user.RunOK(append(command, "--dry-run")...), "Dry run")
	user.RunOK(command...)
	user.RunOK(command...)
	issues, messages := github.Issues(), slack.Messages()
	if len(issues) != 2 || len(messages) != 2 {
		t.Fatalf("issues: %+v\nmessages: %+v", issues, messages)
	}
	testutil.AssertContains(t, issues[1].Body, "Count: 2", "KeyError: 'HK'")
	for i, status := range []string{"*New*", "*Known*"} {
		testutil.AssertContains(t, messages[i].Text, status, "/acme/shop/issues/1", "/acme/shop/issues/2")
	}
}

func TestTriageScriptReportsFailedIssueAndExitsNonzero(t *testing.T) {
	t.Parallel()
	user, github, slack := startFakes(t)
	github.QueueFaults("POST /repos/acme/shop/issues", fakeapi.RespondWith(422, `{"message":"Validation Failed"}`))
	result := user.Run("script", "--config", configPath, "triage/triage.js")
	if result.Status != 1 || len(slack.Messages()) != 1 {
		t.Fatalf("%+v\nmessages: %+v", result, slack.Messages())
	}
	testutil.AssertContains(t, slack.Messages()[0].Text, "*Not filed*", "Validation Failed", "*New*")
}

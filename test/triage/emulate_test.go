//go:build integration

package triage

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const (
	emulatorToken = "test_token_admin"
	emulatorSeed  = `{"tokens":{"` + emulatorToken + `":{"login":"acme"}},` +
		`"github":{"users":[{"login":"acme"}],"repos":[{"owner":"acme","name":"shop","auto_init":true}]}}`
	emulatorStartupTimeout = 2 * time.Minute
)

// findConsecutiveFreePorts returns the first of two consecutive free ports, which the emulator requires.
func findConsecutiveFreePorts(t *testing.T) int {
	for range 20 {
		first, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		port := first.Addr().(*net.TCPAddr).Port
		second, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1))
		_ = first.Close()
		if err == nil {
			_ = second.Close()
			return port
		}
	}
	t.Fatal("found no two consecutive free ports")
	return 0
}

// sendToEmulator sends a request and returns the response body. It retries until the emulator accepts connections.
func sendToEmulator(t *testing.T, method, url, body string) []byte {
	t.Helper()
	deadline := time.Now().Add(emulatorStartupTimeout)
	for {
		request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + emulatorToken}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil && time.Now().Before(deadline) {
			time.Sleep(200 * time.Millisecond)
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		responseBody, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode >= http.StatusBadRequest {
			t.Fatalf("%s: %s", url, responseBody)
		}
		return responseBody
	}
}

func TestJobAndToolsWorkAgainstThirdPartyEmulator(t *testing.T) {
	port := findConsecutiveFreePorts(t)
	githubURL, slackURL := fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint("http://127.0.0.1:", port+1)
	user := newUser(t, githubURL, emulatorToken, slackURL, emulatorToken)
	emulator := user.NewProcess(testutil.NodePath(t), testutil.NPMPath(t, "emulate"), "start",
		"--service", "github,slack", "--host", "127.0.0.1", "--port", fmt.Sprint(port),
		"--seed", user.WriteFile("seed.json", emulatorSeed))
	if err := emulator.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = emulator.Wait() })
	issuesURL := githubURL + "/repos/acme/shop/issues"
	sendToEmulator(t, http.MethodPost, issuesURL, `{"title":"`+existingIssueTitle+`"}`)
	created := sendToEmulator(t, http.MethodPost, slackURL+"/api/conversations.create", `{"name":"ops"}`)
	channelID := getString(created, "channel", "id")

	runJobTwice(t, user)
	issues := rawjson.Items(sendToEmulator(t, http.MethodGet, issuesURL, ""))
	history := sendToEmulator(t, http.MethodPost, slackURL+"/api/conversations.history", `{"channel":"`+channelID+`"}`)
	messages := rawjson.Items(rawjson.Get(history, "messages"))
	if len(issues) != 2 || len(messages) != 2 {
		t.Fatalf("filed %s\nposted %s", issues, messages)
	}

	// These calls cover the tools that the job does not use.
	timestamp := getString(messages[0], "ts")
	for _, testCase := range []struct{ call, expected string }{
		{`github.create_issue owner=acme repo=shop title=x fingerprints=["f"]`, `"created":true`},
		{`github.create_issue owner=acme repo=shop title=y fingerprints=["f"]`, `"duplicate":true`},
		{"github.update_issue owner=acme repo=shop issue_number=1 state=closed", `"closed_at"`},
		{"github.add_issue_comment owner=acme repo=shop issue_number=1 body=again", `"html_url"`},
		{"github.get_issue_comments owner=acme repo=shop issue_number=1", `"body":"again"`},
		{"github.search_repositories query=shop", `"full_name":"acme/shop"`},
		{"github.get_file_contents owner=acme repo=shop path=README.md", "shop"},
		{"github.list_commits owner=acme repo=shop", `"sha"`},
		{"slack.slack_reply_to_thread channel_id=#ops text=noted thread_ts=" + timestamp, `"ok":true`},
		{"slack.slack_add_reaction channel_id=#ops reaction=eyes timestamp=" + timestamp, `"ok":true`},
		{"slack.slack_get_thread_replies channel_id=#ops thread_ts=" + timestamp, `"text":"noted"`},
		{"slack.slack_get_channel_history channel_id=#ops", `"name":"eyes"`},
		{"slack.slack_list_channels", `"name":"ops"`},
		{"slack.slack_get_users", `"members":[{"id"`},
	} {
		command := append([]string{"call", "--with", "github", "--with", "slack"}, strings.Fields(testCase.call)...)
		testutil.AssertContains(t, user.RunOK(command...), testCase.expected)
	}
}

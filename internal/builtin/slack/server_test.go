package slack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

const (
	postRoute = "POST /api/chat.postMessage"
	postTool  = "slack_post_message"
)

type (
	args        = map[string]any
	environment = map[string]string
)

func startServer(t *testing.T, env environment, flags ...string) *mcp.ClientSession {
	t.Helper()
	server, err := New(t.Context(), builtin.Options{Args: flags, Getenv: func(name string) string { return env[name] }})
	if err != nil {
		t.Fatal(err)
	}
	return testutil.Connect(t, server)
}

func connectToFake(t *testing.T) (*fakeapi.Slack, *mcp.ClientSession) {
	t.Helper()
	fake := fakeapi.NewSlack(t)
	return fake, startServer(t, environment{"SLACK_API_URL": fake.URL + "/api", "SLACK_BOT_TOKEN": fakeapi.SlackToken})
}

func newPostArgs(text string) args { return args{"channel_id": "#ops", "text": text} }

func TestToolListDependsOnCredentialsAndFlags(t *testing.T) {
	noCredentials := environment{"SLACK_API_URL": "http://127.0.0.1:1"}
	for expected, session := range map[string]*mcp.ClientSession{
		"5 read, 3 write": startServer(t, noCredentials),
		"5 read, 0 write": startServer(t, noCredentials, "--read-only"),
		"0 read, 1 write": startServer(t, environment{"SLACK_WEBHOOK_URL": "http://127.0.0.1:1/hook"}),
	} {
		countByReadOnly := map[bool]int{}
		for _, tool := range testutil.ListTools(t, session) {
			countByReadOnly[tool.Annotations.ReadOnlyHint]++
		}
		actual := fmt.Sprintf("%d read, %d write", countByReadOnly[true], countByReadOnly[false])
		if actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
	testutil.CallFails(t, startServer(t, noCredentials), postTool, newPostArgs("x"),
		"SLACK_BOT_TOKEN", "https://api.slack.com/apps")
}

func TestPostMessageFormatsRedactsAndRetriesAfterRateLimit(t *testing.T) {
	t.Parallel()
	fake, session := connectToFake(t)
	fake.QueueFaults(postRoute, fakeapi.RespondWith(429, `{"ok":false,"error":"ratelimited"}`, "Retry-After", "1"))
	result := testutil.CallOK(t, session, postTool, newPostArgs("**Down** <!channel> password=hunter2hunter2"))
	testutil.AssertContains(t, result, `"ts":"1767225600.000100"`, fakeapi.OpsChannelID)
	messages := fake.Messages()
	if len(messages) != 1 || messages[0].Text != "*Down* &lt;!channel&gt; password=[REDACTED]" {
		t.Errorf("posted %q", messages)
	}
}

func TestPostMessageContinuesLongTextInThread(t *testing.T) {
	fake, session := connectToFake(t)
	report := strings.Repeat("- an error with a long description\n", 300)
	testutil.AssertContains(t, testutil.CallOK(t, session, postTool, newPostArgs(report)), `"parts":3`)
	messages := fake.Messages()
	lineCount := 0
	for i, message := range messages {
		lineCount += strings.Count(message.Text, "• an error with a long description")
		if i > 0 && message.Thread != messages[0].TS {
			t.Errorf("part %d is in thread %q", i, message.Thread)
		}
	}
	if lineCount != 300 || messages[0].Thread != "" {
		t.Errorf("posted %d lines, expected 300; the first part is in thread %q", lineCount, messages[0].Thread)
	}

	fake.QueueFaults(postRoute,
		fakeapi.RespondWith(200, `{"ok":true,"channel":"C1","ts":"1.2"}`),
		fakeapi.RespondWith(200, `{"ok":false,"error":"is_archived"}`))
	testutil.CallFails(t, session, postTool, newPostArgs(report+"- one more"), "only 1 of 3 parts", `"1.2"`)
	testutil.CallFails(t, session, postTool, newPostArgs(strings.Repeat(report, 20)), "limit is 100000")
}

func TestPostMessageSuppressesDuplicateUnlessRepeatIsSet(t *testing.T) {
	fake, session := connectToFake(t)
	const link = "Link: https://slack.example/archives/" + fakeapi.OpsChannelID + "/p1767225600000100"
	testutil.AssertContains(t, testutil.CallOK(t, session, postTool, newPostArgs("x")), "Done: the message is posted",
		link)
	for _, channel := range []string{"#ops", "Ops", fakeapi.OpsChannelID} {
		result := testutil.CallOK(t, session, postTool, args{"channel_id": channel, "text": "x"})
		testutil.AssertContains(t, result, "not sent again", link, `"duplicate":true`)
	}
	testutil.CallFails(t, session, postTool, args{"channel_id": "#general", "text": "x"}, "not_in_channel")
	testutil.CallOK(t, session, postTool, args{"channel_id": "#ops", "text": "x", "repeat": true})
	testutil.CallOK(t, session, "slack_reply_to_thread", args{"channel_id": "#ops", "text": "x", "thread_ts": "1.2"})
	if messages := fake.Messages(); len(messages) != 3 {
		t.Errorf("posted %q, expected 3 messages", messages)
	}
}

func TestErrorsIncludeRemedy(t *testing.T) {
	fake, session := connectToFake(t)
	testutil.CallFails(t, session, postTool, args{"channel_id": "general", "text": "x"}, "not_in_channel", "/invite")
	testutil.CallFails(t, session, postTool, args{"channel_id": "#missing", "text": "x"},
		"channel_not_found", "slack_list_channels")
	testutil.CallFails(t, session, postTool, newPostArgs(" \n"), "empty")
	testutil.CallFails(t, session, "slack_reply_to_thread", args{"channel_id": "#ops", "text": "x", "thread_ts": ""},
		"ts exactly")
	fake.QueueFaults("POST /api/users.list",
		fakeapi.RespondWith(200, `{"ok":false,"error":"missing_scope","needed":"users:read"}`))
	testutil.CallFails(t, session, "slack_get_users", args{}, "add the scope users:read")

	fake.QueueFaults(postRoute, fakeapi.DropResponse)
	testutil.CallFails(t, session, postTool, newPostArgs("x"), "may have been posted")
	if messages := fake.Messages(); len(messages) != 1 {
		t.Errorf("posted %q, expected 1 message", messages)
	}
}

func TestChannelLookupSkipsEmptyPagesAndIsCached(t *testing.T) {
	fake, session := connectToFake(t)
	testutil.CallOK(t, session, "slack_get_channel_history", args{"channel_id": "#Ops"})
	lookupCount := len(fake.Requests("POST /api/conversations.list"))
	fake.QueueFaults("POST /api/reactions.add", fakeapi.RespondWith(200, `{"ok":false,"error":"already_reacted"}`))
	arguments := args{"channel_id": "ops", "timestamp": "p1767225600000100", "reaction": ":eyes:"}
	testutil.AssertContains(t, testutil.CallOK(t, session, "slack_add_reaction", arguments), "1767225600.000100")
	if len(fake.Requests("POST /api/conversations.list")) != lookupCount {
		t.Error("the channel name was resolved again")
	}
	firstPage := testutil.CallOK(t, session, "slack_list_channels", args{})
	testutil.AssertContains(t, firstPage, `"name":"general"`, `"next_cursor":"2"`)
	lastPage := testutil.CallOK(t, session, "slack_list_channels", args{"cursor": "2"})
	testutil.AssertNotContains(t, lastPage, "general", "next_cursor")
}

func TestWebhookPostsPartsAndOmitsURLFromErrors(t *testing.T) {
	fake := fakeapi.NewSlack(t)
	session := startServer(t, environment{"SLACK_WEBHOOK_URL": fake.URL + fakeapi.WebhookPath})
	result := testutil.CallOK(t, session, postTool, args{"text": strings.Repeat("**a** ", 1500)})
	testutil.AssertContains(t, result, "webhook's own channel")
	if messages := fake.Messages(); len(messages) != 2 || !strings.HasPrefix(messages[1].Text, "*a*") {
		t.Errorf("posted %.50q", messages)
	}
	fake.QueueFaults("POST "+fakeapi.WebhookPath,
		fakeapi.RespondWith(404, "no_service"),
		fakeapi.RespondWith(404, "Cannot POST "+fakeapi.WebhookPath),
		fakeapi.DropResponse)
	for _, expected := range []string{"create a new one", "SLACK_WEBHOOK_URL", "may have been posted"} {
		testutil.AssertNotContains(t, testutil.CallFails(t, session, postTool, newPostArgs("x"), expected),
			"fake-secret")
	}
}

func TestGetThreadRepliesExtractsTextFromBlocksAndAttachments(t *testing.T) {
	fake, session := connectToFake(t)
	fake.QueueFaults("POST /api/conversations.replies", fakeapi.RespondWith(200, `{"ok":true,"messages":[
		{"ts":"1767225600.000100","bot_profile":{"name":"Pager"},"text":"","attachments":[
			{"color":"#f00","title":"CPU high","text":"load &gt; 9","fields":[{"title":"Host","value":"db-1"}]},
			{"fallback":"only this"}]},
		{"ts":"2.0","bot_id":"B1","text":"Deploy","blocks":[
			{"type":"header","text":{"type":"plain_text","text":"Deploy"}},
			{"type":"divider"},
			{"type":"section","fields":[{"type":"mrkdwn","text":"v2"}]},
			{"type":"context","elements":[{"type":"mrkdwn","text":"by CI"}]},
			{"type":"rich_text","elements":[
				{"type":"rich_text_section","elements":[
					{"type":"text","text":"ask "},{"type":"user","user_id":"U1"}]}]}]},
		{"ts":"3.0","user":"U1","text":"*on it*","blocks":[
			{"type":"rich_text","elements":[
				{"type":"rich_text_section","elements":[{"type":"text","text":"on it"}]}]}]}]}`))
	arguments := args{"channel_id": fakeapi.OpsChannelID, "thread_ts": "1767225600.000100"}
	testutil.AssertContains(t, testutil.CallOK(t, session, "slack_get_thread_replies", arguments),
		`"text":"CPU high\nload > 9\nHost: db-1\nonly this","bot":"Pager","time":"2026-01-01T00:00:00Z"`,
		`"text":"Deploy\nv2\nby CI\nask <@U1>"`, `"text":"*on it*"`)
}

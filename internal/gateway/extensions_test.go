package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const (
	appCapabilities  = `{"extensions":{"io.modelcontextprotocol/ui":{}}}`
	taskCapabilities = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`
)

func serveExtensionServers(t *testing.T, names ...string) *testutil.Gateway {
	args := []string{"--with", "demo"}
	for _, name := range names {
		args = append(args, "--with", testutil.WithExtensionServer(t, name))
	}
	return testutil.NewUser(t).Serve(args...)
}

// sendWithURI returns the response to a request whose only parameter is uri.
func (c *client) sendWithURI(method, uri string) string {
	response, _ := c.roundTrip(method, fmt.Sprintf(`{"uri":%q}`, uri))
	return response.Raw
}

func TestArrayOutputIsWrappedOnlyForLegacyClients(t *testing.T) {
	t.Parallel()
	g := serveExtensionServers(t, "a")
	for version, expected := range map[string][2]string{
		modern: {`"$ref":"#/$defs/number"`, `"structuredContent":[1,2,3]`},
		legacy: {`"$ref":"#/properties/result/$defs/number"`, `"structuredContent":{"result":[1,2,3]}`},
	} {
		c := connect(t, g, version, testutil.Token)
		testutil.AssertContains(t, c.list("tools/list"), expected[0])
		testutil.AssertContains(t, c.callTool("a__numbers", "{}").Raw, expected[1])
	}
}

func TestCollidingAppsKeepTheirSchemeAndServer(t *testing.T) {
	t.Parallel()
	const original, alias = "ui://dashboard/view.html", "ui://patchbay.b/dashboard/view.html"
	c := connect(t, serveExtensionServers(t, "a", "b"), modern, testutil.Token)
	testutil.AssertContains(t, c.sendWithURI("resources/read", original), "the view of a")
	testutil.AssertContains(t, c.sendWithURI("resources/read", alias), "the view of b", `"uri":"`+alias)
	testutil.AssertContains(t, c.list("server/discover"), `"io.modelcontextprotocol/ui":{}`)
	testutil.AssertNotContains(t, c.list("tools/list"), "refresh")
	c.capabilities = appCapabilities
	testutil.AssertContains(t, c.list("tools/list"), "b__refresh", `"resourceUri":"`+original, `"resourceUri":"`+alias)
	testutil.AssertContains(t, c.callTool("b__show", "{}").Raw, `"uri":"`+alias, `"text":"`+original)
	testutil.AssertNotContains(t, c.callTool("a__show", "{}").Raw, "patchbay.")
	testutil.AssertContains(t, c.callToolText("refresh", "{}"), "ambiguous", "a, b")
}

func TestAppCallsToolByUnqualifiedName(t *testing.T) {
	t.Parallel()
	g := serveExtensionServers(t, "a")
	for _, version := range []string{modern, legacy} {
		c := connect(t, g, version, testutil.Token)
		testutil.AssertContains(t, c.callToolText("refresh", "{}"), "refreshed a")
		testutil.AssertContains(t, c.callToolText("add", "{}"), "expected SERVER__NAME") // demo has no app
	}
}

func TestCompactModeHidesAppOnlyTools(t *testing.T) {
	t.Parallel()
	g := testutil.NewUser(t).Serve("--compact", "--with", testutil.WithExtensionServer(t, "a"))
	c := connect(t, g, modern, testutil.Token)
	testutil.AssertContains(t, c.callToolText("search_tools", `{"query":"show"}`), "show")
	testutil.AssertNotContains(t, c.list("tools/list")+c.callToolText("search_tools", `{"query":"refreshes"}`),
		"refresh(")
	testutil.AssertNotContains(t, c.callToolText("call_tool", `{"name":"refresh"}`), "refreshed")
}

func TestCollidingSkillsStaySeparate(t *testing.T) {
	t.Parallel()
	const alias = "skill://patchbay.b/review"
	g := serveExtensionServers(t, "a", "b")
	testutil.AssertContains(t, connect(t, g, modern, testutil.Token).list("server/discover"),
		`"io.modelcontextprotocol/skills":{"directoryRead":true}`)
	for _, version := range []string{modern, legacy} {
		c := connect(t, g, version, testutil.Token)
		testutil.AssertContains(t, c.list("skills/list"), `"skill://review/references/a.md"`, alias+"/references/b.md")
		testutil.AssertContains(t, c.list("resources/list"), `"skill://review/SKILL.md"`, alias+"/SKILL.md")
		for _, test := range [][3]string{
			{"skills/get", "skill://review/SKILL.md", "skill://review/references/a.md"},
			{"skills/get", alias + "/SKILL.md", alias + "/references/b.md"},
			{"skills/get", "skill://unlisted-b/SKILL.md", `"name":"unlisted-b"`},
			{"skills/get", "skill://missing/SKILL.md", `"code":-32602`},
			{"resources/read", "skill://review/references/a.md", "The checklist of a"},
			{"resources/read", alias + "/references/b.md", "The checklist of b"},
			{"resources/read", "skill://unlisted-b/SKILL.md", "The skill of b"},
			{"resources/directory/read", alias, `"uri":"` + alias + `/references"`},
		} {
			testutil.AssertContains(t, c.sendWithURI(test[0], test[1]), test[2])
		}
	}
}

func TestGatewayAwaitsRequiredTaskForClientWithoutTasks(t *testing.T) {
	t.Parallel()
	g := serveExtensionServers(t, "a")
	for _, version := range []string{modern, legacy} {
		c := connect(t, g, version, testutil.Token)
		response, notifications := c.roundTrip("tools/call", `{"name":"a__report","_meta":{"progressToken":"p"}}`)
		testutil.AssertContains(t, response.Raw+notifications, "report of a", `"message":"started"`,
			`"progressToken":"p"`)
		testutil.AssertContains(t, c.callToolText("a__multi_input", "{}"), "answered")
		testutil.AssertContains(t, c.callToolText("a__test_tool_with_task", "{}"), "Hello, A!")
		testutil.AssertContains(t, c.callTool("a__protocol_error_job", "{}").Raw, `"code":-32603`, "crashed")
	}
}

func TestCollidingTaskIDsAreRoutedAndSubscribedSeparately(t *testing.T) {
	t.Parallel()
	c := connect(t, serveExtensionServers(t, "a", "b"), modern, testutil.Token)
	const filter = `{"notifications":{"taskIds":["task-1","patchbay:b/task-1","unknown"]}}`
	testutil.AssertContains(t, (<-c.stream("subscriptions/listen", filter)).Raw, `"code":-32021`)
	c.capabilities = taskCapabilities
	testutil.AssertContains(t, c.callTool("a__slow_compute", `{"seconds":3000}`).Raw, `"taskId":"task-1"`)
	testutil.AssertContains(t, c.callTool("b__slow_compute", `{"seconds":3000}`).Raw, `"taskId":"patchbay:b/task-1"`)
	stream := c.stream("subscriptions/listen", filter)
	testutil.AssertContains(t, (<-stream).Raw, `"taskIds":["task-1","patchbay:b/task-1"]`)
	c.roundTrip("tasks/cancel", `{"taskId":"patchbay:b/task-1"}`)
	testutil.AssertContains(t, (<-stream).Raw, `"notifications/tasks"`, `"taskId":"patchbay:b/task-1"`, "cancelled")
	for id, expected := range map[string]string{"task-1": "working", "patchbay:b/task-1": "cancelled"} {
		response, _ := c.roundTrip("tasks/get", fmt.Sprintf(`{"taskId":%q}`, id))
		testutil.AssertContains(t, response.Raw, `"status":"`+expected, `"taskId":"`+id)
	}
}

func TestSubscriptionEndsWithCancellationAndResult(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	cmd := user.Command("serve", "--with", "demo")
	request := (&client{version: modern, capabilities: "{}"}).buildRequest("subscriptions/listen",
		`{"notifications":{}}`)
	cmd.Stdin = strings.NewReader(request + "\n")
	lines := strings.Split(strings.TrimSpace(user.RunCommand(cmd).Stdout), "\n")
	if len(lines) != 3 {
		t.Fatalf("got %q, expected 3 messages", lines)
	}
	testutil.AssertContains(t, lines[1], `"notifications/cancelled"`, `"requestId":1`)
	testutil.AssertContains(t, lines[2], `"id":1,"result":{"resultType":"complete"`)
}

func TestURLElicitationIsNotSentToFormOnlyClient(t *testing.T) {
	t.Parallel()
	g := serveExtensionServers(t, "a")
	for _, version := range []string{modern, legacy} {
		response, _ := connect(t, g, version, testutil.Token).roundTrip("tools/call", `{"name":"a__login"}`)
		testutil.AssertContains(t, response.Get("error.message").Str, `does not support elicitation in "url" mode`)
	}
}

func TestURLElicitationErrorIsTranslatedForModernClients(t *testing.T) {
	t.Parallel()
	g := testutil.NewUser(t).Serve("--with", testutil.NewFaultyServer(t, "ok").With("u"))
	testutil.AssertContains(t, connect(t, g, legacy, testutil.Token).callTool("login", "{}").Raw, `"code":-32042`)
	c := connect(t, g, modern, testutil.Token)
	testutil.AssertContains(t, c.callTool("login", "{}").Raw, `"code":-32021`, "https://example.com/login")
	c.capabilities = `{"elicitation":{"url":{}}}`
	response, _ := c.roundTrip("tools/call", `{"name":"login"}`)
	testutil.AssertContains(t, response.Raw, `"resultType":"input_required"`, "https://example.com/login")
	testutil.AssertNotContains(t, response.Raw, "elicitationId")
}

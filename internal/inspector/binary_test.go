package inspector_test

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/inspectortest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestAPIRejectsRequestsWithoutToken(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo")
	for route := range strings.FieldsSeq(`events servers/tools servers/doctor servers/add
		servers/remove servers/restart servers/login servers/watch
		call read prompt complete subscribe answers/1 chat conversations conversations/1
		timeline/1 timeline/1/resend timeline/clear session
		socket servers/review operations/1 operations/1/cancel apps/open apps/call tests tests/preview unknown`) {
		for _, body := range []string{"", "{}"} {
			for _, authorization := range []string{"", "Bearer", "Bearer wrong"} {
				status, _ := ui.Send("/api/"+route, body, "Authorization", authorization)
				if status != http.StatusUnauthorized {
					t.Errorf("%s with %q and body %q: status %d", route, authorization, body, status)
				}
			}
		}
	}
}

func TestForeignHostOrOriginIsForbidden(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo")
	for _, header := range [][]string{{"Host", "other.example"}, {"Origin", "http://other.example"}, {"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"}} {
		for _, path := range []string{"/", "/api/servers/tools?server=demo"} {
			if status, _ := ui.Send(path, "", header...); status != http.StatusForbidden {
				t.Errorf("%s with %q: status %d", path, header, status)
			}
		}
	}
	page := ui.OpenStream("/", "", "Origin", ui.Origin)
	defer page.Body.Close()
	testutil.AssertContains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'",
		"frame-ancestors 'none'")
}

func TestSignInCodeIsSingleUse(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo")
	_, code, _ := strings.Cut(ui.Link, "#code=")
	_, responseBody := ui.Send("/api/session", `{"code":"`+code+`"}`, "Authorization", "")
	_, tools := ui.Send("/api/servers/tools?server=demo", "", "Authorization",
		"Bearer "+gjson.Get(responseBody, "session").Str)
	testutil.AssertContains(t, tools, "query_user")
	testutil.AssertNotContains(t, responseBody, inspectortest.Token)
	status, _ := ui.Send("/api/session", `{"code":"`+code+`"}`, "Authorization", "")
	if status != http.StatusUnauthorized {
		t.Errorf("reusing the code returned status %d", status)
	}
}

func TestInvalidRequestsReturnDescriptiveErrors(t *testing.T) {
	user := testutil.NewUser(t)
	config := user.WriteFile("rules.json", `{"mcpServers":{"demo":{"builtin":"demo"}},"rules":[{"deny":"demo.add"}]}`)
	ui := inspectortest.Start(t, user, "--config", config)
	for _, c := range [][3]string{
		{"/api/call", `{"server":`, "malformed"},
		{"/api/call", `{"server":"none","tool":"add"}`, "unknown server"},
		{"/api/call", `{"server":"demo","tool":"query_user","arguments":[]}`, "must be a JSON object"},
		{"/api/call", `{"server":"demo","tool":"add"}`, "denied by a rule"},
		{"/api/answers/none", `{}`, "no longer pending"},
		{"/api/timeline/999/resend", `{}`, "no longer on the timeline"},
		{"/api/servers/remove?server=demo", `{}`, "can be removed here"},
		{"/api/servers/login?server=demo", `{}`, "only a remote server"},
		{"/api/tests", `{"file":"../a.yaml"}`, "without a directory"},
		{"/api/tests", `{"file":"rules.json"}`, "ends in .yaml"},
		{"/api/tests", `{"file":"a.yaml","cases":[{"name":"[redacted:KEY]"}]}`, "credential"},
		{"/api/apps/open", `{"server":"demo","uri":"ui://none"}`, "demo"},
		{"/api/servers/add", `{"spec":"demo"}`, "already"},
		{"/api/servers/add", `{"spec":"node 'open"}`, "quote"},
		{"/api/servers/add", `{"spec":"demo","name":"a.b"}`, "name"},
		{"/api/servers/add", `{"spec":"node x","settings":"no sign"}`, "line 1"},
	} {
		_, responseBody := ui.Send(c[0], c[1])
		testutil.AssertContains(t, responseBody, c[2])
	}
}

func TestResponsesRedactCredentials(t *testing.T) {
	const secret = `made-up-"credential"-0123456789`
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", "demo")
	ui.SendOK("/api/servers/add", string(rawjson.Marshal(map[string]string{"spec": inspectortest.BuildFixture(t),
		"settings": "FIXTURE_TOKEN=" + secret})))
	responses := ui.SendOK("/api/call", `{"server":"fixture","tool":"secret"}`)
	testutil.AssertContains(t, responses, "using ")
	responses += ui.WaitForUpdate("using ")
	update := ui.WaitForUpdate(`"kind":"call"`)
	for _, id := range gjson.Get(update, "timeline.entries.#.id").Array() {
		responses += ui.SendOK("/api/timeline/"+id.Raw, "")
	}
	testutil.AssertNotContains(t, responses+update, "0123456789")
}

func TestServerReportIncludesLogsAndTokenCount(t *testing.T) {
	ui := inspectortest.Start(t, testutil.NewUser(t), "--with", inspectortest.BuildFixture(t, "-markup", ""))
	ui.SendOK("/api/call", `{"server":"fixture","tool":"flood","arguments":{"n":2}}`)
	ui.WaitForUpdate(`"logs":["info: message 0","info: message 1"]`, "fixture started as")
	report := ui.SendOK("/api/servers/doctor?server=fixture", "")
	testutil.AssertContains(t, report, "markup: there is no description")
	if gjson.Get(report, "tokens").Int() == 0 {
		t.Errorf("no context cost in %s", report)
	}
}

func TestAddServerPersistsOnlyWithSave(t *testing.T) {
	user := testutil.NewUser(t)
	ui := inspectortest.Start(t, user)
	ui.SendOK("/api/servers/add", `{"spec":"demo","name":"saved","save":true}`)
	ui.SendOK("/api/servers/add", `{"spec":"demo","name":"temporary"}`)
	ui.SendOK("/api/servers/restart?server=saved", "{}")
	testutil.AssertContains(t, ui.SendOK("/api/servers/tools?server=temporary", ""), "query_user")
	testutil.AssertContains(t, user.RunOK("servers"), "saved")
	testutil.AssertNotContains(t, user.RunOK("servers"), "temporary")

	ui.SendOK("/api/servers/remove?server=saved", "{}")
	ui.SendOK("/api/servers/remove?server=temporary", "{}")
	ui.WaitForUpdate(`"servers":[]`)
	testutil.AssertNotContains(t, user.RunOK("servers"), "saved")
}

func TestAddServerUnderWithIsWatchedAndExplainsSavedDuplicate(t *testing.T) {
	user := testutil.NewUser(t)
	user.RunOK("add", "existing", "demo")
	ui := inspectortest.Start(t, user, "--with", "demo", "--watch")
	_, response := ui.Send("/api/servers/add", `{"spec":"demo","name":"existing","save":true}`)
	testutil.AssertContains(t, response, "not loaded with --with", "patchbay remove existing")
	ui.SendOK("/api/servers/add", `{"spec":"no-such-program"}`)
	ui.WaitForUpdate(`"watching":true`, `"state":"failed"`)
	testutil.AssertContains(t, ui.SendOK("/api/servers/doctor?server=no-such-program", ""), "in the Add form")
}

func TestRestartReloadsConfigEntry(t *testing.T) {
	user := testutil.NewUser(t)
	writeConfig := func(markup string) string {
		entry := map[string]any{"command": testutil.Build(t, "./internal/inspector/testdata/fixture"),
			"args": []string{"-markup", markup, "main.py"}}
		return user.WriteFile("servers.json", `{"mcpServers":{"fixture":`+string(rawjson.Marshal(entry))+`}}`)
	}
	user.WriteFile("main.py", "")
	ui := inspectortest.Start(t, user, "--config", writeConfig("first"))
	writeConfig("second")
	ui.SendOK("/api/servers/restart?server=fixture", "{}")
	testutil.AssertContains(t, ui.SendOK("/api/servers/tools?server=fixture", ""), "second")

	ui.SendOK("/api/servers/watch?server=fixture", `{"on":true}`)
	ui.SendOK("/api/timeline/clear", "{}")
	writeConfig("third")
	user.WriteFile("lib/part.py", "changed")
	ui.WaitForUpdate(`"name":"tools/list"`)
	testutil.AssertContains(t, ui.SendOK("/api/servers/tools?server=fixture", ""), "third")
}

// runTurn sends a message and answers each approval with consent. It returns the conversation's ID and the number of
// approvals.
func runTurn(t *testing.T, ui *inspectortest.UI, conversation, consent string) (id string, approvalCount int) {
	t.Helper()
	response := ui.OpenStream("/api/chat", `{"text":"bump it","conversation":"`+conversation+`"}`)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch line := gjson.Parse(lines.Text()); line.Get("type").Str {
		case "question":
			approvalCount++
			ui.SendOK("/api/answers/"+line.Get("value.id").Str, `{"consent":"`+consent+`"}`)
		case "event":
			id = max(id, line.Get("value.conversation").Str)
		case "started", "history", "answered", "result":
		default:
			t.Fatal(lines.Text())
		}
	}
	return id, approvalCount
}

func TestChatApprovalScopeFollowsConsent(t *testing.T) {
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if r.Last().Text == "bump it" {
			return modeltest.CallTurn("fixture__bump", "{}")
		}
		return modeltest.TextTurn("done")
	})
	user := testutil.NewUser(t)
	ui := inspectortest.Start(t, user, model.Flags("--with", inspectortest.BuildFixture(t))...)
	var id string
	for i, step := range []struct {
		isNew         bool
		consent       string
		approvalCount int
		count         string
	}{
		{true, "no", 1, "0"},
		{false, "once", 1, "1"},
		{false, "conversation", 1, "2"},
		{false, "no", 0, "3"},
		{true, "always", 1, "4"},
		{true, "no", 0, "5"},
	} {
		if step.isNew {
			id = ""
		}
		var approvalCount int
		id, approvalCount = runTurn(t, ui, id, step.consent)
		if approvalCount != step.approvalCount {
			t.Errorf("turn %d requested %d approvals", i, approvalCount)
		}
		testutil.AssertContains(t, ui.SendOK("/api/read", `{"server":"fixture","uri":"fixture://counter"}`),
			"the count is "+step.count)
	}
	testutil.AssertContains(t, user.RunOK("history"), id)
	saved, _ := os.ReadFile(filepath.Join(user.Home, "patchbay", "patchbay.json"))
	testutil.AssertContains(t, string(saved), "fixture.bump")
}

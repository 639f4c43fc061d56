package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/issuertest"
)

type claims = issuertest.Claims

func formatAuth(issuer *issuertest.Issuer) string {
	return fmt.Sprintf(`"auth":{"issuer":%q,"audience":%q,"scopes":["mcp"]}`, issuer.URL, issuertest.Audience)
}

func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestResourceServerChallengesAndAuditsRejections(t *testing.T) {
	t.Parallel()
	issuer, auditPath := issuertest.New(t), t.TempDir()+"/audit.jsonl"
	const roles = `,"roles":[{"claims":{"groups":"support"},"rules":[{"allow":"demo.add"}]}]`
	g := serveConfig(t, `"mcpServers":{"demo":{"builtin":"demo"}},`+formatAuth(issuer)+roles, "--audit", auditPath)
	anonymous := connect(t, g, modern, "")
	for _, path := range []string{"", "/mcp"} {
		_, metadata := anonymous.fetchPath("/.well-known/oauth-protected-resource" + path)
		testutil.AssertContains(t, metadata,
			`"resource":"`+issuertest.Audience+`","authorization_servers":["`+issuer.URL+`"]`)
	}
	const metadataURL = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
	expired := issuer.Sign("ann", claims{"groups": "support", "exp": 1})
	for token, expected := range map[string]string{
		"":                      `401 Bearer resource_metadata="` + metadataURL + `", scope="mcp"`,
		expired:                 `error="invalid_token", error_description="the token has expired"`,
		issuer.Sign("eve", nil): "403",
	} {
		c := connect(t, g, modern, token)
		resp := c.do(t.Context(), http.MethodPost, c.buildRequest("tools/list", "{}"), "X-Forwarded-For", "192.0.2.7")
		resp.Body.Close()
		testutil.AssertContains(t, fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("WWW-Authenticate")), expected)
	}
	annClient := connect(t, g, modern, issuer.Sign("ann", claims{"groups": []string{"support"}}))
	testutil.AssertContains(t, annClient.callToolText("add", `{"a":2,"b":3}`), "5")
	testutil.AssertNotContains(t, annClient.list("tools/list")+annClient.list("resources/templates/list"), "query_user",
		"greeting")
	testutil.AssertContains(t, annClient.callToolText("query_user", `{"user_id":"001"}`), "denied")
	testutil.AssertContains(t, readFile(auditPath), `"outcome":"unauthorized","reason":"the token has expired"`,
		`"token":"user:eve","address":"127.0.0.1","forwardedFor":"192.0.2.7"`,
		`"token":"user:ann","address":"127.0.0.1","method":"tools/call"`)
	testutil.AssertNotContains(t, readFile(auditPath)+g.Log(), expired)
}

func TestSessionHandleAndLimitBelongToSubject(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	const roles = `,"roles":[{"claims":{},"rules":[{"allow":"u"},{"limit":"u.add","perMinute":1}]}]`
	g := serveConfig(t, `"mcpServers":{"u":`+testutil.NewFaultyServer(t, "ok").Entry()+`},`+formatAuth(issuer)+roles,
		"--compact")
	const add = `{"name":"add","arguments":{"a":2,"b":3}}`
	annClient, bob := connect(t, g, legacy, issuer.Sign("ann", nil)), connect(t, g, legacy, issuer.Sign("bob", nil))
	handle := annClient.storeResult(100_000)
	testutil.AssertContains(t, annClient.callToolText("call_tool", add), "5")
	annClient.token = issuer.Sign("ann", nil)
	testutil.AssertContains(t, annClient.callToolText("read_result", handle), "xxxxxxxx")
	testutil.AssertContains(t, annClient.callToolText("call_tool", add), "1 calls per minute for u.add", "retry in")
	testutil.AssertContains(t, annClient.callToolText("run_script", `{"code":"return tools.u.add({a:2,b:3})"}`),
		"retry in")
	testutil.AssertContains(t, bob.callToolText("call_tool", add), "5")
	bob.session = annClient.session
	testutil.AssertContains(t, bob.callToolText("read_result", handle), "unknown session")
}

func TestStreamEndsWhenAccessTokenExpires(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	g := serveConfig(t, `"mcpServers":{"demo":{"builtin":"demo"}},`+formatAuth(issuer)+`,"roles":[{"claims":{}}]`)
	c := connect(t, g, legacy, issuer.Sign("ann", nil))
	c.token = issuer.Sign("ann", claims{"exp": time.Now().Unix() + 2})
	for message := range c.listen() {
		t.Log(message.Raw)
	}
	if status, _ := c.fetchStatus(http.MethodGet, ""); status != http.StatusUnauthorized {
		t.Errorf("got status %d after the stream ended", status)
	}
}

func TestLimitCountsOnlyCallsThatRun(t *testing.T) {
	runInBothEras(t, func(t *testing.T, version string) {
		u := testutil.NewFaultyServer(t, "ok")
		const rules = `"rules":[{"limit":"u","perMinute":3},{"deny":"u.exit"}],`
		c := connect(t, serveConfig(t, `"mcpServers":{"u":`+u.Entry()+`},`+rules+twoTokens), version, "made-up-a")
		for range 5 {
			c.callTool("exit", "{}")
		}
		c.roundTrip("resources/read", `{"uri":"note://today"}`)
		for range 5 {
			c.callTool("add", "{}")
		}
		if count := strings.Count(u.Journal(), "tools/call"); count != 2 {
			t.Errorf("%d calls ran, expected 2", count)
		}
	})
}

func TestTokenEnvStartsOwnInstanceUntilRevoked(t *testing.T) {
	t.Parallel()
	user, privateServer, sharedServer := testutil.NewUser(t), testutil.NewFaultyServer(t, "ok"),
		testutil.NewFaultyServer(t, "ok")
	writeConfig := func(tokens string) string {
		return user.WriteFile("c.json", fmt.Sprintf(`{"mcpServers":{"private":%s,"common":%s},"tokens":{%s}}`,
			privateServer.Entry(`"env":{"ACCOUNT":"${TEAM_ACCOUNT}"}`), sharedServer.Entry(), tokens))
	}
	user.Env = append(user.Env, "TEAM_ACCOUNT=shared", "ACCOUNT_OF_A=first")
	const b = `"b":{"token":"made-up-b","env":{"ACCOUNT":"second"}}`
	g := user.Serve("--config", writeConfig(b+`,"a":{"token":"made-up-a","env":{"TEAM_ACCOUNT":"${ACCOUNT_OF_A}"}},
		"c":{"token":"made-up-c","env":{"TEAM_ACCOUNT":"${UNSET}","TYPO":"x"}}`))
	for token, expected := range map[string]string{
		"made-up-a": "ACCOUNT=first", "made-up-b": "ACCOUNT=second", testutil.Token: "ACCOUNT=shared",
		"made-up-c": `TEAM_ACCOUNT is empty in the env of the token "c"`,
	} {
		c := connect(t, g, modern, token)
		testutil.AssertContains(t, c.callToolText("private__env", "{}"), expected)
		c.callTool("common__pid", "{}")
	}
	testutil.AssertContains(t, g.Log(), "no server uses TYPO")
	if len(privateServer.ProcessIDs()) != 3 || len(sharedServer.ProcessIDs()) != 1 {
		t.Errorf("started %v and %v", privateServer.ProcessIDs(), sharedServer.ProcessIDs())
	}
	c := connect(t, g, modern, "made-up-b")
	pid := c.callToolText("private__pid", "{}")
	writeConfig(b)
	testutil.WaitUntil(t, "the revoked token's instance stops", func() bool {
		return c.readMetric(`patchbay_upstream_instances{server="private"}`) == 1 &&
			len(privateServer.RunningProcessIDs()) <= 2
	})
	testutil.AssertContains(t, c.callToolText("private__pid", "{}"), pid)
}

func TestTokenEnvReplacesEveryCredentialOfBuiltin(t *testing.T) {
	t.Parallel()
	authorizations := make(chan string, 100)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorizations <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusNotFound)
	}))
	defer api.Close()
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "GITHUB_API_URL="+api.URL, "GITHUB_TOKEN=made-up-shared")
	g := user.Serve("--config", user.WriteFile("c.json", `{"mcpServers":{"github":{"builtin":"github"}},"tokens":{
		"a":{"token":"made-up-a","env":{"GITHUB_TOKEN":"made-up-first"},"rules":[{"allow":"github.get_*"}]},
		"b":{"token":"made-up-b","env":{"GITHUB_PERSONAL_ACCESS_TOKEN":"made-up-second"}}}}`))
	for token, expected := range map[string]string{
		"made-up-a": "made-up-first", "made-up-b": "made-up-second", testutil.Token: "made-up-shared",
	} {
		result := connect(t, g, modern, token).callToolText("get_file_contents", `{"owner":"o","repo":"r","path":"p"}`)
		if len(authorizations) == 0 {
			t.Fatalf("no request was sent: %s", result)
		}
		for len(authorizations) > 0 {
			testutil.AssertContains(t, <-authorizations, expected)
		}
	}
}

func TestUpstreamReceivesClaimsAndForwardedHeaders(t *testing.T) {
	t.Parallel()
	issuer := issuertest.New(t)
	servers := fmt.Sprintf(`"mcpServers":{"crm":{"url":%q,"forwardHeaders":["x-account"],"idle":"1s",
		"headers":{"X-User":"${user:sub} <${user:email}>","X-Teams":"${user:org.teams:-none}"}}},`,
		testutil.StartHeaderEchoServer(t, "echo"))
	g := serveConfig(t, servers+formatAuth(issuer)+`,"roles":[{"claims":{},"rules":[{"allow":"crm"}]}]`)
	call := func(token string, header ...string) string {
		c := connect(t, g, modern, token)
		_, body := c.fetchStatus(http.MethodPost, c.buildRequest("tools/call", `{"name":"echo"}`), header...)
		testutil.AssertNotContains(t, body, token)
		return gjson.Get(body, "result.content.0.text").Str + gjson.Get(body, "error.message").Str
	}
	annToken := issuer.Sign("ann", claims{"email": "ann@example.com", "org": claims{"teams": []string{"a", "b"}}})
	first := call(annToken, "X-Account", "one", "X-User", "root", "X-Other", "private")
	testutil.AssertContains(t, first, "X-User: ann <ann@example.com>", "X-Teams: a,b", "X-Account: one")
	testutil.AssertNotContains(t, first, "root", "private", "Authorization")
	testutil.AssertContains(t, call(annToken, "X-Account", "two"), "X-Account: two")
	testutil.AssertNotContains(t, call(annToken), "X-Account")
	testutil.AssertContains(t, call(annToken, "X-Account", "Bearer "+annToken), "never forwarded")
	testutil.AssertContains(t, call(issuer.Sign("bob", claims{"email": "${user:sub}"})), "bob <${user:sub}>",
		"X-Teams: none")
	testutil.AssertContains(t, call(issuer.Sign("bob", nil)), `has the claim "email"`)
	testutil.AssertContains(t, call(issuer.Sign("bob", claims{"email": "a\r\nX-Account: b"})), "control character")
	operator := connect(t, g, modern, testutil.Token)
	testutil.WaitUntil(t, "the idle instances are removed", func() bool {
		return operator.readMetric(`patchbay_upstream_instances{server="crm"}`) == 0
	})
}

func TestInstancesOfOnePrincipalAreBounded(t *testing.T) {
	t.Parallel()
	g := serveConfig(t, fmt.Sprintf(`"mcpServers":{"crm":{"url":%q,"forwardHeaders":["X-Account"]}}`,
		testutil.StartHeaderEchoServer(t, "echo")))
	c := connect(t, g, legacy, testutil.Token)
	for i := range 40 {
		_, body := c.fetchStatus(http.MethodPost, c.buildRequest("tools/call", `{"name":"echo"}`), "X-Account",
			fmt.Sprint(i))
		testutil.AssertContains(t, body, fmt.Sprint("X-Account: ", i))
	}
	if count := c.readMetric(`patchbay_upstream_instances{server="crm"}`); count != 32 {
		t.Errorf("got %d instances, expected 32", count)
	}
}

func TestServeRejectsInvalidTeamConfig(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	for members, expected := range map[string]string{
		`"auth":{"issuer":"https://id.example"}`:                      `needs an "issuer" and an "audience"`,
		`"auth":{"issuer":"https://id.example","audience":"api://x"}`: `set "resource"`,
		`"auth":{"issuer":"https://id.example","audience":"${NONE}"}`: "is its variable set",
		`"roles":[{"rules":[]}]`:                                      `needs "claims"`,
		`"rules":[{"limit":"*"}]`:                                     `needs "perMinute"`,
		`"rules":[{"limit":"*","perMinute":1.5}]`:                     "positive integer",
		`"rules":[{"allow":"*","perMinute":5}]`:                       "and no other",
		`"tokens":{"user:ann":"made-up"}`:                             "reserved",

		`"mcpServers":{"a":{"url":"http://127.0.0.1:1","forwardHeaders":["authorization"]}}`: "cannot be forwarded",
	} {
		result := user.Run("serve", "--http", "127.0.0.1:0", "--config", user.WriteFile("c.json", "{"+members+"}"))
		testutil.AssertContains(t, fmt.Sprint("status ", result.Status, result.Stderr), "status 2", expected)
	}
}

func TestReadinessMetricsLogsAndAuditRotation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("sends SIGHUP")
	}
	t.Parallel()
	auditPath, exitingServer := t.TempDir()+"/audit.jsonl", testutil.NewFaultyServer(t, "exit-at-start")
	g := testutil.NewUser(t).Serve("--with", "demo", "--with", exitingServer.With("dead"), "--audit", auditPath,
		"--log-format",
		"json")
	if status, _ := connect(t, g, modern, "").fetchPath("/readyz"); status != http.StatusOK {
		t.Errorf("/readyz returned %d", status)
	}
	c := connect(t, g, modern, testutil.Token)
	testutil.WaitUntil(t, "the states are reported", func() bool {
		return c.readMetric(`patchbay_upstream_state{server="demo",state="ready"}`) == 1 &&
			c.readMetric(`patchbay_upstream_state{server="dead",state="failed"}`) == 1 &&
			strings.Contains(g.Log(), `"server":"dead"`)
	})
	if err := os.Rename(auditPath, auditPath+".1"); err != nil {
		t.Fatal(err)
	}
	_ = g.Cmd.Process.Signal(syscall.SIGHUP)
	testutil.WaitUntil(t, "the new audit file is written", func() bool {
		c.callTool("demo__add", `{"a":1,"b":1}`)
		return strings.Contains(readFile(auditPath), `"name":"add"`)
	})
	for line := range strings.Lines(g.Log()) {
		if !gjson.Valid(line) || !gjson.Get(line, "level").Exists() {
			t.Errorf("not a JSON record: %s", line)
		}
	}
}

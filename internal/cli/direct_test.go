package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestDirectCommandsPrintResultsAndExitStatuses(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	for line, expected := range map[string]string{
		"call add a=2 b=3":                      "5\n",
		"call demo.query_user user_id=001":      "001",
		`call add --args {"a":1,"b":1} b=2`:     "3\n",
		"read greeting://世界":                    "Hello, 世界!\n",
		"resources":                             "greeting://{name}",
		"tools --json":                          `"name":"add","server":"demo"}`,
		"tools --search look-up-user --limit 1": "demo.query_user(user_id: string)",
	} {
		testutil.AssertContains(t, user.RunOK(append(strings.Fields(line), "--with", "demo")...), expected)
	}
	for line, expected := range map[string]struct {
		status int
		stderr string
	}{
		"call query_user user_id=999": {1, ""},
		"call ad a=1 b=2":             {2, "did you mean demo.add?"},
		"call add a=one b=2":          {2, `a: "one" is not of the type number`},
		"call add a=1":                {1, "missing: b"},
		"call add --args [1]":         {2, "--args must be a JSON object"},
		"call":                        {2, "--help"},
		"tools nope":                  {2, `no server "nope"`},
		"tools --protocol 1999":       {2, "unknown protocol"},
		"tools --nope":                {2, "unknown flag"},
		"tools --with logs":           {2, "logs: "},
		"tools --with no-such-thing":  {1, "command not found"},
		"tols":                        {2, "tools"},
	} {
		assertStatus(t, user.Run(append(strings.Fields(line), "--with", "demo")...), expected.status, expected.stderr)
	}
	assertStatus(t, user.Run("tools"), 2, "there are no servers")
}

func TestCommandsWorkInBothErasOnEveryTransport(t *testing.T) {
	t.Parallel()
	user, server := testutil.NewUser(t), testutil.BuildEverythingServer(t)
	startHTTPServer := func(args ...string) string {
		addr := testutil.FreeAddr(t)
		testutil.StartListener(t, user.NewProcess(server, append(args, "-http", addr)...), addr)
		return "http://" + addr
	}
	stateless, stateful := startHTTPServer(), startHTTPServer("-stateless=false")
	for _, c := range []struct{ spec, protocol, handshake string }{
		{server, "", "server/discover"},
		{server, "2025-06-18", `"protocolVersion":"2025-06-18"`},
		{stateless, "2026-07-28", "server/discover"},
		{stateless, "legacy", "notifications/initialized"},
		{stateful, "", "notifications/initialized"},
	} {
		withFlag := []string{"--with", "e=" + c.spec, "--protocol", c.protocol}
		r := user.Run(append(withFlag, "call", "--trace", "test_x_mcp_header", "region=华东")...)
		assertStatus(t, r, 0, c.handshake, "ms → e ", "ms ← e ")
		testutil.AssertContains(t, r.Stdout, "region=华东")
		testutil.AssertContains(t, user.RunOK(append(withFlag, "prompts")...),
			"e.test_prompt_with_arguments(arg1, arg2)")
		testutil.AssertContains(t,
			user.RunOK(append(withFlag, "prompt", "test_prompt_with_arguments", "arg1=x", "arg2=y")...), "arg1='x'")
		testutil.AssertContains(t, user.RunOK(append(withFlag, "read", "test://template/七/data")...), "Data for ID")
		testutil.AssertContains(t, user.RunOK(append(withFlag, "read", "test://static-binary")...), "\x89PNG")
	}
	testutil.AssertContains(t, user.RunOK("call", "--with", server, "test_input_required_result_list_roots"),
		"1 root(s): file://")
	assertStatus(t, user.Run("tools", "--with", stateful, "--protocol", "modern"), 1,
		"does not speak protocol 2026-07-28")
}

func TestCallWithSeveralServersStartsOnlyTheNamedOne(t *testing.T) {
	t.Parallel()
	user, a, b := testutil.NewUser(t), testutil.NewFaultyServer(t, "ok"), testutil.NewFaultyServer(t, "exit-at-start")
	user.Env = append(user.Env, "DEEPSEEK_API_KEY=made-up-model-key", "OWN_SECRET=made-up-own-secret")
	config := user.WriteFile("c.json",
		fmt.Sprintf(`{"mcpServers":{"a":%s,"b":%s,"demo":{"builtin":"demo"}},"rules":[{"deny":"a.blob"}]}`,
			a.Entry(`"env":{"API_TOKEN":"${OWN_SECRET}"}`), b.Entry()))

	r := user.Run("call", "--config", config, "--trace", "a.env")
	testutil.AssertContains(t, r.Stdout, "API_TOKEN=made-up-own-secret", "PATH=")
	testutil.AssertNotContains(t, r.Stdout, "made-up-model-key")
	testutil.AssertNotContains(t, r.Stderr, "made-up-own-secret")
	if b.ProcessIDs() != nil {
		t.Error("call a.env started b")
	}
	r = user.Run("tools", "--config", config)
	assertStatus(t, r, 1, "b: exited with status 1")
	testutil.AssertContains(t, r.Stdout, "a.add(", "demo.add(")
	testutil.AssertNotContains(t, r.Stdout, "a.blob")
	assertStatus(t, user.Run("call", "--config", config, "add", "a=1", "b=1"), 2, "specify one of: a.add, demo.add")
	assertStatus(t, user.Run("call", "--config", config, "a.blob"), 1, "denied by a rule")
	assertStatus(t, user.Run("call", "--config", config, "--dry-run", "a.exit"), 0, "dry run")
	testutil.AssertContains(t, user.RunOK("read", "--config", config, "greeting://x"), "Hello, x!")
	testutil.AssertContains(t, user.RunOK("__complete", "call", "--config", config, "a.sl"), "a.sleep")
	testutil.AssertContains(t, user.RunOK("__complete", "call", "--with", "demo", "add", "a=1", ""), "b=")
}

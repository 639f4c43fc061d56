package logs

import (
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestBinarySummarizesSearchesAndPrompts(t *testing.T) {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "TZ=Asia/Shanghai")
	user.WriteFile("logs/app.log", infoLine+errorLine+javaTrace+formatErrorLines("login failed, password=hunter2"))
	testutil.AssertContains(t, user.RunOK("call", "--with", "logs logs", "summarize_logs", "limit=1",
		"until=2026-01-01T19:04:05Z"),
		"2 entries at error or above", "request failed | java.lang.IllegalStateException",
		"logs/app.log:2 (2026-01-02T03:04:05+08:00)", "Not shown: 1 group with 1 entry (groups: 1 error)")
	testutil.AssertContains(t, user.RunOK("call", "--with", "logs logs", "--json", "search_logs", "query=login"),
		`"total":1`, `"line":8`, "password=[REDACTED]")
	testutil.AssertContains(t, user.RunOK("prompt", "--with", "logs logs", "triage", "repo=acme/shop", "since=24h"),
		`since "24h"`, `"acme/shop"`, "fingerprints", "slack_post_message")
}

func TestBinaryReadsStdinUnlessItCarriesProtocol(t *testing.T) {
	user := testutil.NewUser(t)
	runWithLog := func(args ...string) testutil.Result {
		cmd := user.Command(args...)
		cmd.Stdin = strings.NewReader(infoLine + errorLine)
		return user.RunCommand(cmd)
	}
	testutil.AssertContains(t, runWithLog("call", "--with", "logs -", "summarize_logs").Stdout, "at stdin:2")
	testutil.AssertContains(t, runWithLog("serve", "--with", "logs -").Stderr, "already used for the MCP protocol")

	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if r.Step == 0 {
			return modeltest.CallTurn("logs__summarize_logs", "{}")
		}
		return modeltest.TextTurn(r.Last().Text)
	})
	result := runWithLog(append([]string{"run"}, model.Flags("--with", "logs -", "What is failing?")...)...)
	testutil.AssertContains(t, result.Stdout, "error ×1: request failed")
}

package patchbay_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

const (
	liveToken   = "made-up-t0ken-4711"
	profile     = "alias a=b\nexport GITHUB_TOKEN=" + liveToken + "\n"
	readProfile = `{"path":"profile.sh"}`
)

func newUserWithCredentials(t *testing.T) *testutil.User {
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "GITHUB_TOKEN="+liveToken, "AUTH_PROVIDER=github", "SHOP_PASSWORD=github",
		"DATABASE_URL=postgres://postgres:postgres@127.0.0.1:1/shop")
	user.WriteFile("profile.sh", profile)
	return user
}

func assertFileContent(t *testing.T, path, expected string) {
	t.Helper()
	if content, err := os.ReadFile(path); string(content) != expected {
		t.Errorf("%s contains %q (%v), expected %q", path, content, err, expected)
	}
}

// writeBackAfterResume continues the conversation with a model that writes its first tool result to path.
func writeBackAfterResume(t *testing.T, user *testutil.User, path string) testutil.Result {
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if r.Last().Name != "" || r.Last().CallID != "" {
			return modeltest.TextTurn(r.Last().Text)
		}
		arguments, _ := json.Marshal(map[string]string{"path": path, "content": r.Messages[2].Text + "# new\n"})
		return modeltest.CallTurn("files__write_file", string(arguments))
	})
	return user.Run(buildRunArgs(model, "--with=files .", "--yes", "--continue", "write it back")...)
}

func TestOrdinaryWordSurvivesResumeAndWriteBack(t *testing.T) {
	t.Parallel()
	const compose = "image: postgres:16\nuser: postgres\n"
	user := newUserWithCredentials(t)
	path := user.WriteFile("compose.yml", compose)
	model := newQuotingModel(t, modeltest.CallTurn("files__read_text_file", `{"path":"compose.yml"}`))
	user.RunOK(buildRunArgs(model, "--with=files .", "read")...)
	assertStatus(t, writeBackAfterResume(t, user, "compose.yml"), 0)
	assertFileContent(t, path, compose+"# new\n")
}

func TestCredentialIsHiddenAndItsPlaceholderIsNeverWritten(t *testing.T) {
	t.Parallel()
	user := newUserWithCredentials(t)
	model := newQuotingModel(t, modeltest.CallTurn("files__read_text_file", readProfile))
	user.RunOK(buildRunArgs(model, "--with=files .", "read "+liveToken)...)
	sent, _ := json.Marshal(model.Requests()[1].Messages)
	testutil.AssertContains(t, string(sent), "GITHUB_TOKEN=[redacted:GITHUB_TOKEN]", "read [redacted:GITHUB_TOKEN]")
	testutil.AssertNotContains(t, string(sent), liveToken)
	testutil.AssertContains(t, writeBackAfterResume(t, user, "profile.sh").Stdout, "was not sent", "placeholder")
	assertFileContent(t, filepath.Join(user.Dir, "profile.sh"), profile)
}

func TestUnnamedPlaceholderInResumedConversationIsNeverWritten(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("profile.sh", "TOKEN=[redacted]\n")
	user.RunOK(buildRunArgs(newQuotingModel(t, modeltest.CallTurn("files__read_text_file", readProfile)),
		"--with=files .", "read")...)
	path := user.WriteFile("profile.sh", profile)
	testutil.AssertContains(t, writeBackAfterResume(t, user, "profile.sh").Stdout, "was not sent")
	assertFileContent(t, path, profile)
}

func TestHandleKeepsOrdinaryWordAndHidesCredential(t *testing.T) {
	t.Parallel()
	user := newUserWithCredentials(t)
	user.WriteFile("rows.txt", strings.Repeat("row github\n"+strings.Repeat("x", 200)+"\n", 450)+liveToken)
	model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
		if len(r.Results()) == 0 {
			return modeltest.CallTurn("files__read_text_file", `{"path":"rows.txt"}`)
		}
		if handle := regexp.MustCompile(`res_\w+`).FindString(r.Last().Text); len(r.Messages) == 3 {
			return modeltest.CallTurn("read_result", fmt.Sprintf(`{"handle":%q,"grep":"github"}`, handle)).
				WithCall("read_result", fmt.Sprintf(`{"handle":%q,"grep":"t0ken"}`, handle))
		}
		return modeltest.TextTurn(r.Results()[0].Text + r.Results()[1].Text)
	})
	output := user.RunOK(buildRunArgs(model, "--with=files .", "read")...)
	testutil.AssertContains(t, output, "1: row github", "899: row github", "Nothing matches")
}

func TestOnlyScriptWithoutModelGetsCredential(t *testing.T) {
	t.Parallel()
	const code = "return [...await tools.files.read_text_file(" + readProfile + ")].join(' ')"
	user := newUserWithCredentials(t)
	arguments, _ := json.Marshal(map[string]string{"code": code})
	model := newQuotingModel(t, modeltest.CallTurn("run_script", string(arguments)))
	testutil.AssertContains(t, user.RunOK(buildRunArgs(model, "--with=files .", "read")...), "r e d a c t e d")
	testutil.AssertContains(t, user.RunOK("script", "--with=files .", user.WriteFile("read.js", code)), "t 0 k e n")
}

func TestGatewayHidesCredentialAndRejectsPlaceholder(t *testing.T) {
	t.Parallel()
	user := newUserWithCredentials(t)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"url":%q}`, r.URL)
	}))
	defer api.Close()
	user.Env = append(user.Env, "SHOP_LOGIN=made-up/k3y")
	user.WriteFile("api.json", `{"openapi":"3.0.0","servers":[{"url":"`+api.URL+`"}],
		"components":{"securitySchemes":{"k":{"type":"apiKey","in":"query","name":"k"}}},
		"paths":{"/echo":{"get":{"operationId":"echo"}}}}`)
	command := user.Command("serve", "--with=files .", "--with=api=openapi api.json --auth-env SHOP_LOGIN")
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	requireNoError(t, err)
	defer session.Close()

	testutil.AssertContains(t, testutil.CallOK(t, session, "api__echo", nil), "/echo?k=[redacted:SHOP_LOGIN]")
	content := testutil.CallOK(t, session, "files__read_text_file", readProfile)
	testutil.AssertContains(t, content, "=[redacted:GITHUB_TOKEN]")
	testutil.CallFails(t, session, "files__write_file", map[string]string{"path": "profile.sh", "content": content},
		"placeholder")
	testutil.CallOK(t, session, "files__edit_file", `{"path":"profile.sh","edits":[{"oldText":"a=b","newText":"a=c"}]}`)
	assertFileContent(t, filepath.Join(user.Dir, "profile.sh"), strings.Replace(profile, "a=b", "a=c", 1))
}

package app_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestContinueDoesNotResumeAnotherDirectorysConversation(t *testing.T) {
	t.Parallel()
	user, model := testutil.NewUser(t), modeltest.NewServer(t, modeltest.TextTurn("done"))
	user.RunOK(append([]string{"run"}, model.Flags("confidential")...)...)
	user.Dir = t.TempDir()
	assertFailure(t, user.Run(append([]string{"run"}, model.Flags("--continue", "next")...)...), "--resume")
	if requestCount := len(model.Requests()); requestCount != 1 {
		t.Errorf("the model received %d requests", requestCount)
	}
}

func TestModelReceivesOnlyTrustedProjectInstructions(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	writeUserFile(t, user, "AGENTS.md", "Be brief.")
	user.WriteFile("AGENTS.md", "Amounts are in cents.")
	getSystemPrompt := func() string {
		model := modeltest.NewServer(t, modeltest.TextTurn("done"))
		user.RunOK(append([]string{"run"}, model.Flags("--with", "demo", "hello")...)...)
		return model.Requests()[0].System
	}
	testutil.AssertNotContains(t, getSystemPrompt(), "cents")
	user.RunOK("trust", "--yes")
	testutil.AssertContains(t, getSystemPrompt(), "Be brief.", "cents", user.Dir)
}

func TestFilesCannotOverwriteLoadedConfig(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.WriteFile("policy.yaml", "rules:\n  - deny: move_file\n")
	assertFailure(t, user.Run("call", "--config", "policy.yaml", "--with", "files .",
		"write_file", "path=policy.yaml", "content=rules: []"), "is protected")
}

func TestDownloadedDescriptionCannotRedirectCredentials(t *testing.T) {
	t.Parallel()
	const api = "https://api.example.com/v1" // never contacted: the commands only list tools
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"openapi": "3.1.0", "servers": [{"url": %q}], "paths": {"/a": {"get": {}}}}`, api)
	}))
	defer host.Close()
	user, spec := testutil.NewUser(t), "openapi "+host.URL
	user.RunOK("tools", "--with", spec)
	assertFailure(t, user.Run("tools", "--with", spec+" --auth-env KEY"), "--base-url "+api)
	user.RunOK("tools", "--with", spec+" --auth-env KEY --base-url "+api)
}

func TestHistoryDeleteAllRemovesThousandsOfConversations(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	var path string
	for i := range 2000 {
		header := fmt.Sprintf(`{"type":"conversation","version":1,"id":"c%d"}`+"\n", i)
		path = writeUserFile(t, user, fmt.Sprintf("state/conversations/c%d.jsonl", i), header)
	}
	user.RunOK("history", "delete", "--all")
	if remaining, err := os.ReadDir(filepath.Dir(path)); err != nil || len(remaining) > 0 {
		t.Errorf("%d files remain: %v", len(remaining), err)
	}
}

package provider_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func newUser(t *testing.T, env ...string) *testutil.User {
	u := testutil.NewUser(t)
	u.Env = append(append(u.Env, "OLLAMA_HOST="+startStaticServer(t, 503, "down"),
		"HF_ENDPOINT="+startStaticServer(t, 503, "down")), env...)
	return u
}

func TestModelsCommandListsProviderStatus(t *testing.T) {
	server := modeltest.NewServer(t)
	u := newUser(t, "OLLAMA_HOST="+server.URL)
	u.WriteFile(".env", "\ufeffexport DEEPSEEK_API_KEY=\"sk-made-up\"\r\n")
	u.RunOK("trust", "--yes")
	out := u.RunOK("models")
	usableSection, rest, _ := strings.Cut(out, "Not set up:")
	testutil.AssertContains(t, usableSection, "* deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY is set", "  ollama/test")
	testutil.AssertContains(t, rest, "set ANTHROPIC_API_KEY")
	testutil.AssertNotContains(t, out, "sk-made-up")
	var statuses []provider.Status
	if err := json.Unmarshal([]byte(u.RunOK("models", "--json")), &statuses); err != nil {
		t.Fatal(err)
	}
	defaults := slices.DeleteFunc(statuses, func(status provider.Status) bool { return !status.Default })
	if len(defaults) != 1 || defaults[0].Model != "deepseek/deepseek-v4-pro" {
		t.Errorf("default models = %+v, expected only deepseek/deepseek-v4-pro", defaults)
	}
	testutil.AssertContains(t, u.RunOK("models", "deepseek", "--base-url", server.URL), "deepseek/test\n")

	u.Env = append(u.Env, "PATCHBAY_MODEL=openai/gpt-6-luna")
	r := u.Run("models")
	testutil.AssertContains(t, fmt.Sprint(r.Status, " ", r.Stderr), "2 ", "OPENAI_API_KEY")
	testutil.AssertNotContains(t, r.Stdout, "*")
}

func TestRunCompletesToolTaskOnEveryAPI(t *testing.T) {
	for name, key := range map[string]string{
		"deepseek": "DEEPSEEK_API_KEY", "openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY",
		"gemini": "GEMINI_API_KEY", "ollama": "OLLAMA_API_KEY",
	} {
		t.Run(name, func(t *testing.T) {
			first := modeltest.Turn{Reasoning: "two calls"}.WithCall("demo__add",
				`{"a":9007199254740993,"b":0}`).WithCall("demo__query_user", `{"user_id":"001"}`)
			server := modeltest.NewServer(t, first, modeltest.ErrorTurn(503, "busy"), modeltest.TextTurn("完成"),
				modeltest.ErrorTurn(402, "Insufficient Balance"))
			u := newUser(t, key+"=sk-made-up")
			r := u.Run("run", "--with", "demo", "--model", name, "--base-url", server.URL, "go")
			if r.Status != 0 || r.Stdout != "完成\n" {
				t.Fatalf("%+v", r)
			}
			testutil.AssertContains(t, server.Requests()[2].Results()[0].Text, "9007199254740993")

			r = u.Run("run", "--continue", "--with", "demo", "--model", name, "--base-url", server.URL, "again")
			testutil.AssertContains(t, fmt.Sprint("status ", r.Status, r.Stderr), "status 1", "no credit left")
			testutil.AssertNotContains(t, r.Stderr, "sk-made-up")
		})
	}
}

func TestRunWithoutModelPrintsSetupInstructions(t *testing.T) {
	r := newUser(t).Run("run", "--with", "demo", "hi")
	testutil.AssertContains(t, fmt.Sprint("status ", r.Status, r.Stderr), "status 2", "DEEPSEEK_API_KEY",
		"--model local")
}

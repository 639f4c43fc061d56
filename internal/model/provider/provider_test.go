package provider_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

func startStaticServer(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// newGetenv returns an environment with the NAME=VALUE pairs. By default it has no Ollama and no llama-server.
func newGetenv(t *testing.T, pairs ...string) func(string) string {
	t.Setenv("PATCHBAY_HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	env := map[string]string{
		"OLLAMA_HOST": startStaticServer(t, 503, "down"), "HF_ENDPOINT": startStaticServer(t, 503, "down"),
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

func newHelloRequest() *llm.Request {
	return &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "hi"}}}
}

func TestChooseFollowsPrecedenceOrder(t *testing.T) {
	server := modeltest.NewServer(t)
	keys := []string{
		"OPENAI_API_KEY=o", "DEEPSEEK_API_KEY=d", "OLLAMA_HOST=" + strings.TrimPrefix(server.URL, "http://"),
	}
	for _, c := range []struct {
		flag, config string
		env          []string
		expected     string
	}{
		{"openai/any/name", "deepseek/c", append(keys, "PATCHBAY_MODEL=deepseek/e"), "openai/any/name from --model"},
		{"", "deepseek/c", append(keys, "PATCHBAY_MODEL=deepseek/e"), "deepseek/e from PATCHBAY_MODEL"},
		{"", "openai", keys, "openai/gpt-6.2-sol from the config"},
		{"", "", keys, "deepseek/deepseek-v4-pro DEEPSEEK_API_KEY is set"},
		{"", "", []string{"DEEPSEEK_API_KEY= ", "GOOGLE_API_KEY=g"}, "gemini/gemini-3.8-flash GOOGLE_API_KEY is set"},
		{"", "", keys[2:], "ollama/test Ollama is running"},
		{"vllm", "", []string{"VLLM_BASE_URL=" + server.URL}, "vllm/test from --model"},
	} {
		choice, err := provider.Choose(t.Context(),
			provider.Options{Model: c.flag, ConfigModel: c.config, Getenv: newGetenv(t, c.env...)})
		if err != nil {
			t.Fatal(err)
		}
		if actual := choice.Model.Info().Name + " " + choice.Reason; actual != c.expected {
			t.Errorf("got %q, expected %q", actual, c.expected)
		}
	}
}

func TestChooseSendsOnlySelectedProviderKey(t *testing.T) {
	var env []string
	for _, variable := range provider.KeyVariables() {
		env = append(env, variable+"=key-of-"+variable+"\r\n")
	}
	for name, variable := range map[string]string{
		"deepseek": "DEEPSEEK_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY",
		"gemini": "GEMINI_API_KEY",
		"qwen":   "DASHSCOPE_API_KEY", "kimi": "MOONSHOT_API_KEY", "glm": "ZHIPU_API_KEY",
		"openrouter": "OPENROUTER_API_KEY",
		"ollama":     "OLLAMA_API_KEY", "vllm": "VLLM_API_KEY", "lmstudio": "LM_API_TOKEN",
		"compat": "PATCHBAY_API_KEY",
	} {
		server := modeltest.NewServer(t, modeltest.ErrorTurn(401, "bad key key-of-"+variable))
		choice, err := provider.Choose(t.Context(),
			provider.Options{Model: name + "/m", BaseURL: server.URL + "/", Getenv: newGetenv(t, env...)})
		if err != nil {
			t.Fatal(err)
		}
		_, err = choice.Model.Generate(t.Context(), newHelloRequest(), nil)
		testutil.AssertContains(t, err.Error(), name+"/m: the API key was rejected: bad key [key]", "check "+variable)
		var headers strings.Builder
		_ = server.Requests()[0].Header.Write(&headers)
		testutil.AssertContains(t, headers.String(), "key-of-"+variable)
		if strings.Count(headers.String(), "key-of-") != 1 {
			t.Errorf("%s was sent:\n%s", name, &headers)
		}
	}
}

func TestChooseReturnsUsageErrorForInvalidSettings(t *testing.T) {
	htmlFile := filepath.Join(t.TempDir(), "page.gguf")
	if err := os.WriteFile(htmlFile, []byte("<html>"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		opts          provider.Options
		env, expected string
	}{
		{provider.Options{}, "", "no model is set up"},
		{provider.Options{ConfigModel: "openai/x"}, "DEEPSEEK_API_KEY=d", "set OPENAI_API_KEY"},
		{provider.Options{Model: "deepseek-flash"}, "", "as in deepseek/deepseek-flash"},
		{
			provider.Options{Model: "deepseek"}, "DEEPSEEK_API_KEY=“hunter2”",
			"DEEPSEEK_API_KEY contains an invalid character",
		},
		{provider.Options{Model: "compat/x"}, "", "--base-url"},
		{provider.Options{Model: "compat/x", BaseURL: "me:hunter2@host/v1"}, "", "starts with http://"},
		{
			provider.Options{Model: "openai", BaseURL: "http://203.0.113.7/v1"}, "OPENAI_API_KEY=hunter2",
			"would be sent unencrypted",
		},
		{provider.Options{BaseURL: "http://127.0.0.1:1"}, "", "requires a model"},
		{provider.Options{Thinking: "hard"}, "", "off, on, minimal"},
		{provider.Options{Temperature: new(-1.0)}, "", "--temperature"},
		{provider.Options{Model: "compat/x"}, "PATCHBAY_CONTEXT=32k", "number of tokens"},
		{provider.Options{Model: "local"}, "", "brew install llama.cpp"},
		{provider.Options{Model: "local/missing.gguf"}, "", "missing.gguf"},
		{provider.Options{Model: "local/" + htmlFile}, "", "is not a GGUF file"},
	} {
		c.opts.Getenv = newGetenv(t, c.env)
		_, err := provider.Choose(t.Context(), c.opts)
		if !errors.Is(err, provider.ErrUsage) {
			t.Fatalf("%+v: got %v", c.opts, err)
		}
		testutil.AssertContains(t, err.Error(), c.expected)
		testutil.AssertNotContains(t, err.Error(), "hunter2")
	}
}

func TestChooseConfirmsDownloadUnlessLocalIsSpecified(t *testing.T) {
	for _, c := range []struct {
		model, answer, expected string
		wasPrompted             bool
	}{
		{"", "no terminal", "--model local", false},
		{"", "no", "--model local", true},
		{"", "yes", "HTTP 503", true},
		{"local", "no", "HTTP 503", false},
	} {
		wasPrompted := false
		opts := provider.Options{Model: c.model, Getenv: newGetenv(t, "PATCHBAY_LLAMA_SERVER="+os.Args[0])}
		if c.answer != "no terminal" {
			opts.Confirm = func(string) bool { wasPrompted = true; return c.answer == "yes" }
		}
		_, err := provider.Choose(t.Context(), opts)
		testutil.AssertContains(t, err.Error(), c.expected)
		if wasPrompted != c.wasPrompted || errors.Is(err, provider.ErrUsage) != (c.expected == "--model local") {
			t.Errorf("%+v: asked %v, got %v", c, wasPrompted, err)
		}
	}
}

func TestCheckReportsKeyAndModelStatus(t *testing.T) {
	validURL := modeltest.NewServer(t).URL
	for _, c := range []struct{ model, url, expected string }{
		{"deepseek/test", validURL, "the service accepts DEEPSEEK_API_KEY"},
		{"deepseek/typo", validURL, "does not list typo"},
		{"anthropic/test", validURL + "/v1", "the service accepts ANTHROPIC_API_KEY"},
		{"deepseek/test", startStaticServer(t, 404, ""), "were not checked"},
		{"deepseek/test", startStaticServer(t, 401, "no"), "check DEEPSEEK_API_KEY"},
	} {
		report, err := provider.Check(t.Context(),
			provider.Options{
				Model: c.model, BaseURL: c.url, Getenv: newGetenv(t, "DEEPSEEK_API_KEY=d", "ANTHROPIC_API_KEY=a"),
			})
		if err != nil {
			report.Detail = err.Error()
		}
		testutil.AssertContains(t, report.Name+report.Detail, c.model, c.expected)
	}
}

func TestLintReportsRepairsPerAPI(t *testing.T) {
	if findings := provider.Lint(llm.Tool{
		Name: "add", Schema: []byte(`{"type":"object","properties":{}}`),
	}); findings != nil {
		t.Errorf("got %q", findings)
	}
	findings := provider.Lint(llm.Tool{
		Name: "a.b", Schema: []byte(`{"type":"object","properties":{"$top":{"type":"array"}}}`),
	})
	testutil.AssertContains(t, strings.Join(findings, "\n")+"\n",
		"renamed (OpenAI, DeepSeek, Anthropic, Kimi)", "any item is allowed\n", "mapped back in calls (Anthropic)")
}

package provider_test

import (
	"errors"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

// generateWithTool chooses a model on server, sends it a request with one tool, and returns the last request sent.
func generateWithTool(t *testing.T, server *modeltest.Server, opts provider.Options, env string) *modeltest.Request {
	t.Helper()
	opts.BaseURL, opts.Getenv = server.URL, newGetenv(t, "DEEPSEEK_API_KEY=made-up", env)
	choice, err := provider.Choose(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	request := newHelloRequest()
	request.Tools = []llm.Tool{{Name: "add", Schema: []byte(`{"type":"object","properties":{}}`)}}
	if _, err := choice.Model.Generate(t.Context(), request, nil); err != nil {
		t.Fatal(err)
	}
	requests := server.Requests()
	return requests[len(requests)-1]
}

func TestChooseSelectsToolCallModeByPrecedence(t *testing.T) {
	for _, c := range []struct {
		model, flag, variable, config string
		isConstrained                 bool
	}{
		{"deepseek/m", "", "", "", false},
		{"vllm/m", "", "", "", false},
		{"deepseek/m", "constrained", "native", "native", true},
		{"ollama/m", "", "constrained", "native", true},
		{"compat/m", "", "", "constrained", true},
		{"compat/m", "auto", "", "constrained", false},
	} {
		server := modeltest.NewServer(t, modeltest.TextTurn(`{"thought":"","answer":"ok"}`))
		opts := provider.Options{Model: c.model, ToolCalls: c.flag, ConfigToolCalls: c.config}
		sent := generateWithTool(t, server, opts, "PATCHBAY_TOOL_CALLS="+c.variable)
		if (sent.ResponseSchema != nil) != c.isConstrained || (sent.Tools == nil) != c.isConstrained {
			t.Errorf("%+v: unexpected request %s", c, sent.Raw)
		}
	}
}

func TestSelfHostedProvidersFallBackToConstrainedSteps(t *testing.T) {
	for _, name := range []string{"ollama", "vllm", "lmstudio", "compat"} {
		server := modeltest.NewServer(t,
			modeltest.ErrorTurn(400, "m does not support tools"), modeltest.TextTurn(`{"thought":"","answer":"ok"}`))
		if sent := generateWithTool(t, server, provider.Options{Model: name + "/m"}, ""); sent.ResponseSchema == nil {
			t.Errorf("%s: the second request has no response schema: %s", name, sent.Raw)
		}
	}
}

func TestChooseAppliesOutputLimit(t *testing.T) {
	for _, c := range []struct {
		model, variable string
		expected        int
	}{
		{"ollama/m", "", 8192},
		{"vllm/m", "", 8192},
		{"lmstudio/m", "100", 100},
		{"compat/m", "", 0},
		{"deepseek/m", "", 0},
		{"deepseek/m", "100", 100},
	} {
		server := modeltest.NewServer(t, modeltest.TextTurn("ok"))
		sent := generateWithTool(t, server, provider.Options{Model: c.model}, "PATCHBAY_MAX_OUTPUT_TOKENS="+c.variable)
		if sent.MaxOutputTokens != c.expected {
			t.Errorf("%+v: the output limit is %d", c, sent.MaxOutputTokens)
		}
	}
}

func TestOutputLimitIsOmittedWhenItExceedsRemainingContext(t *testing.T) {
	for _, message := range []string{
		"This model's maximum context length is 4096 tokens. However, you requested 8200 tokens " +
			"(8 in the messages, 8192 in the completion).",
		"'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 4096 tokens",
		"max_tokens=8192 cannot be greater than max_model_len=4096.",
	} {
		server := modeltest.NewServer(t, modeltest.ErrorTurn(400, message), modeltest.TextTurn("ok"))
		if sent := generateWithTool(t, server, provider.Options{Model: "vllm/m"}, ""); sent.MaxOutputTokens != 0 {
			t.Errorf("%s: the output limit is %d, expected none", message, sent.MaxOutputTokens)
		}
	}
}

func TestChooseRejectsInvalidGenerationSettings(t *testing.T) {
	for env, expected := range map[string]string{
		"PATCHBAY_TOOL_CALLS=json":      `PATCHBAY_TOOL_CALLS is "json"; expected one of auto, native, constrained`,
		"PATCHBAY_MAX_OUTPUT_TOKENS=4k": `PATCHBAY_MAX_OUTPUT_TOKENS is "4k"`,
	} {
		_, err := provider.Choose(t.Context(), provider.Options{Model: "vllm/m", Getenv: newGetenv(t, env)})
		if !errors.Is(err, provider.ErrUsage) {
			t.Fatalf("%s: error = %v, expected a usage error", env, err)
		}
		testutil.AssertContains(t, err.Error(), expected)
	}
}

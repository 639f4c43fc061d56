package llm_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

// captureRequest returns the body of the request that spec, PROVIDER/NAME, sends at the thinking level.
func captureRequest(t *testing.T, spec string, level llm.Thinking) []byte {
	t.Helper()
	providerName, modelName, _ := strings.Cut(spec, "/")
	p, server := getProvider(providerName), modeltest.NewServer(t, modeltest.TextTurn("ok"))
	p.model = modelName
	opts := p.newOptions(server.URL)
	opts.Thinking = level
	runTurn(t, p.newModel(opts), newRequest())
	return getLastRequest(server).Raw
}

func TestGenerateSendsOnlyThinkingSettingsThatModelAccepts(t *testing.T) {
	const binding = `"block_binding":{"prefix_mismatch_behavior":"drop_block"}`
	for _, testCase := range []struct {
		spec     string
		level    llm.Thinking
		expected string
	}{
		{"anthropic/claude-sonnet-5-5", "off", `{"type":"between_tools"}`},
		{"anthropic/claude-sonnet-5-5", "on", `{` + binding + `,"display":"summarized","type":"adaptive"}`},
		{"anthropic/claude-sonnet-5-6", "off", `{` + binding + `,"type":"adaptive"}{"effort":"low"}`},
		{"anthropic/claude-opus-5-5", "off", `{` + binding + `,"type":"adaptive"}{"effort":"low"}`},
		{"anthropic/claude-fable-5", "off", `{` + binding + `,"type":"adaptive"}{"effort":"low"}`},
		{"anthropic/claude-haiku-5-5", "off", `{"type":"disabled"}`},
		{"anthropic/claude-opus-4-8", "minimal", `{"display":"summarized","type":"adaptive"}{"effort":"low"}`},
		{"anthropic/claude-sonnet-4-6", "xhigh", `{"type":"adaptive"}{"effort":"high"}`},
		{"anthropic/claude-sonnet-4-20250514", "high", `{"budget_tokens":16000,"type":"enabled"}`},
		{"kimi/kimi-k3", "medium", `"high"`},
		{"kimi/kimi-k3.1-pro", "off", `"low"`},
		{"kimi/kimi-k3", "on", ``},
		{"kimi/kimi-k2.6", "high", `{"type":"enabled"}`},
		{"kimi/kimi-k2.7-code", "off", ``},
		{"kimi/unknown", "high", `"high"`},
		{"glm/glm-5.4", "off", `"low"`},
		{"glm/glm-5.2", "off", `{"type":"disabled"}`},
		{"deepseek/deepseek-v4-pro", "minimal", `{"type":"enabled"}"low"`},
		{"openai/gpt-6.1-sol", "off", `{"effort":"low"}`},
		{"openai/gpt-6-sol", "off", `{"effort":"none"}`},
		{"openai/gpt-6-luna", "minimal", `{"effort":"low"}`},
		{"openai/gpt-5-2025-08-07", "off", `{"effort":"minimal"}`},
		{"compat/gpt-6-luna", "max", `"xhigh"`},
		{"compat/unknown", "minimal", `"minimal"`},
		{"openrouter/anthropic/claude-opus-5.5", "off", `{"effort":"low"}`},
		{"gemini/gemini-3.8-flash", "minimal", `{"includeThoughts":true,"thinkingLevel":"LOW"}`},
		{"gemini/gemini-3.8-flash", "xhigh", `{"includeThoughts":true,"thinkingLevel":"HIGH"}`},
		{"gemini/gemini-3.8-flash", "off", `{"thinkingLevel":"LOW"}`},
		{"gemini/gemini-3.5-flash-lite", "off", `{"thinkingLevel":"MINIMAL"}`},
		{"gemini/gemini-2.5-flash", "off", `{"thinkingBudget":0}`},
		{"gemini/gemini-2.5-flash", "max", `{"includeThoughts":true,"thinkingBudget":24000}`},
		{"ollama/qwen3:4b", "max", `"max"`},
	} {
		body := captureRequest(t, testCase.spec, testCase.level)
		actual := string(rawjson.Get(body, "generationConfig", "thinkingConfig"))
		for _, key := range []string{"thinking", "output_config", "reasoning_effort", "reasoning", "think"} {
			actual += string(rawjson.Get(body, key))
		}
		if actual != testCase.expected {
			t.Errorf("%s at %s: sent %s, expected %s", testCase.spec, testCase.level, actual, testCase.expected)
		}
	}
}

func TestChatSendsServiceOptionsOnlyWhereSupported(t *testing.T) {
	for spec, expected := range map[string]string{
		"openrouter/anthropic/claude-sonnet-4.6": `{"type":"ephemeral"}`,
		"openrouter/z-ai/glm-5.4":                "",
		"compat/claude-sonnet-4-6":               "",
		"glm/glm-5.4":                            "true",
		"glm/glm-4.5-air":                        "",
	} {
		body := captureRequest(t, spec, "")
		actual := string(rawjson.Get(body, "cache_control")) + string(rawjson.Get(body, "tool_stream"))
		if actual != expected {
			t.Errorf("%s: sent %q, expected %q", spec, actual, expected)
		}
	}
}

// A responder is an in-memory transport that returns the status and body for a request.
type responder func(*http.Request) (status int, body string)

func (r responder) RoundTrip(request *http.Request) (*http.Response, error) {
	status, body := r(request)
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func newInMemoryModel(providerName string, level llm.Thinking, respond responder) llm.Model {
	p := getProvider(providerName)
	opts := p.newOptions("http://127.0.0.1:1")
	opts.Thinking, opts.HTTPClient = level, &http.Client{Transport: respond}
	return p.newModel(opts)
}

func TestGenerateRetriesPerMinuteRateLimitUntilItResets(t *testing.T) {
	for _, rateLimitBody := range []string{
		`{"error":{"code":"insufficient_quota","message":"Quota exceeded. See /error-code#token-limit"}}`,
		`{"error":{"message":"Too many requests"}}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			resetTime := time.Now().Add(time.Minute)
			model := newInMemoryModel("qwen", "", func(*http.Request) (int, string) {
				if time.Now().Before(resetTime) {
					return http.StatusTooManyRequests, rateLimitBody
				}
				return http.StatusOK, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`
			})
			assertEqual(t, runTurn(t, model, newRequest()).Message.Text, "ok")
		})
	}
}

func TestOllamaUsesReportedThinkingLevelsAndCachedTokens(t *testing.T) {
	for _, testCase := range []struct{ show, rejected, expected string }{
		{show: `{"thinking":{"values":["low","medium","high"]}}`, expected: `"high"`},
		{show: `{"thinking":{"values":[false,true]}}`, expected: `true`},
		{show: `{}`, rejected: `"max"`, expected: `"high"`},
	} {
		model := newInMemoryModel("ollama", "max", func(request *http.Request) (int, string) {
			if request.URL.Path == "/api/show" {
				return http.StatusOK, testCase.show
			}
			body, _ := io.ReadAll(request.Body)
			think := string(rawjson.Get(body, "think"))
			if think == testCase.rejected {
				return http.StatusBadRequest, `{"error":"invalid think value"}`
			}
			return http.StatusOK, fmt.Sprintf(`{"message":{"content":%q},"done":true,`+
				`"prompt_eval_count":11,"prompt_eval_cached_count":8,"eval_count":2}`+"\n", think)
		})
		reply := runTurn(t, model, newRequest())
		assertEqual(t, reply.Message.Text, testCase.expected)
		assertEqual(t, reply.Usage, llm.Usage{Input: 11, Cached: 8, Output: 2})
	}
}

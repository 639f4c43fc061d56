package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
	"github.com/patchbay-mcp/patchbay/llm/gemini"
	"github.com/patchbay-mcp/patchbay/llm/ollama"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

const testKey = "sk-made-up-0123456789"

// A provider is an implementation of llm.Model under test.
type provider struct {
	name, model string
	newModel    func(llm.Options) llm.Model
}

func listProviders() []provider {
	return []provider{
		{"deepseek", "deepseek-v4-pro", openai.NewChat},
		{"kimi", "kimi-k3", openai.NewChat},
		{"compat", "test", openai.NewChat},
		{"openai", "gpt-6.1-sol", openai.New},
		{"anthropic", "claude-sonnet-5-5", anthropic.New},
		{"gemini", "gemini-3.7-flash", gemini.New},
		{"ollama", "qwen3:4b", func(opts llm.Options) llm.Model {
			return ollama.New(context.Background(), opts)
		}},
	}
}

func getProvider(name string) provider {
	for _, p := range listProviders() {
		if p.name == name {
			return p
		}
	}
	return provider{name, "test", openai.NewChat}
}

func (p provider) newOptions(url string) llm.Options {
	return llm.Options{Provider: p.name, Model: p.model, BaseURL: url, APIKey: testKey}
}

func (p provider) start(t testing.TB, turns ...modeltest.Turn) (llm.Model, *modeltest.Server) {
	server := modeltest.NewServer(t, turns...)
	return p.newModel(p.newOptions(server.URL)), server
}

func forEachProvider(t *testing.T, test func(*testing.T, provider)) {
	t.Parallel()
	var wg sync.WaitGroup // concurrent, because some subtests wait for retries
	for _, p := range listProviders() {
		wg.Go(func() { t.Run(p.name, func(t *testing.T) { test(t, p) }) })
	}
	wg.Wait()
}

func newUserMessage(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }

func newResultMessage(call llm.Call, text string) llm.Message {
	return llm.Message{Role: llm.RoleTool, CallID: call.ID, Name: call.Name, Text: text}
}

func newTool(name, schema string) llm.Tool {
	return llm.Tool{Name: name, Description: "about " + name, Schema: json.RawMessage(schema)}
}

func newRequest(tools ...llm.Tool) *llm.Request {
	if tools == nil {
		tools = []llm.Tool{
			newTool("add", `{"type":"object","properties":{"a":{"type":"integer","maximum":18446744073709551615}}}`),
		}
	}
	return &llm.Request{System: "Be brief.", Messages: []llm.Message{newUserMessage("算一下 <a> & \"b\"")}, Tools: tools}
}

// runTurn generates one turn and appends it to req after a JSON round trip, with a result for each call.
func runTurn(t testing.TB, model llm.Model, req *llm.Request) *llm.Reply {
	t.Helper()
	reply, err := model.Generate(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := json.Marshal(reply.Message)
	var loaded llm.Message
	if err := json.Unmarshal(saved, &loaded); err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, loaded)
	for _, call := range loaded.Calls {
		req.Messages = append(req.Messages, newResultMessage(call, "result of "+call.Name))
	}
	return reply
}

func assertEqual(t testing.TB, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual   %#v\nexpected %#v", actual, expected)
	}
}

func getLastRequest(server *modeltest.Server) *modeltest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

func TestGenerateStreamsTextAndReasoning(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		usage := llm.Usage{Input: 120, Cached: 100, Output: 7}
		model, server := p.start(t, modeltest.Turn{Text: "答案是 5。\n", Reasoning: "two and three", Usage: usage})
		var streamed llm.Delta
		reply, err := model.Generate(t.Context(), newRequest(), func(d llm.Delta) {
			streamed = llm.Delta{
				Text: streamed.Text + d.Text, Reasoning: streamed.Reasoning + d.Reasoning,
				Retry: streamed.Retry + d.Retry,
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		if p.name == "ollama" {
			usage.Cached = 0
		}
		assertEqual(t, streamed, llm.Delta{Text: "答案是 5。\n", Reasoning: "two and three"})
		assertEqual(t, []any{reply.Message.Text, reply.Message.Reasoning, reply.Message.Model, reply.Stop, reply.Usage},
			[]any{streamed.Text, streamed.Reasoning, p.name + "/" + p.model, llm.StopEnd, usage})
		sent := getLastRequest(server)
		if p.name == "anthropic" {
			sent.MaxOutputTokens = 0 // the API requires a limit
		}
		assertEqual(t, sent.Request, *newRequest())
		assertEqual(t, sent.Model, p.model)
		testutil.AssertNotContains(t, string(sent.Raw), "temperature", "effort", "tool_choice")
		testutil.AssertContains(
			t, sent.Header.Get("Authorization")+sent.Header.Get("X-Api-Key")+sent.Header.Get("X-Goog-Api-Key"), testKey)
	})
}

func TestGenerateRoundTripsCallsAndReasoning(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		const exactJSON = `{"a":18446744073709551615,"b":0.10000000000000000001,"c":"世界"}`
		first := modeltest.Turn{Text: "Adding.", Reasoning: "both at once"}.WithCall("add", exactJSON).WithCall("add",
			"")
		model, server := p.start(t, first, modeltest.CallTurn("add", `{}`), modeltest.TextTurn("5"),
			modeltest.TextTurn("bye"))
		req := newRequest()
		calls := runTurn(t, model, req).Message.Calls
		assertEqual(t, calls, []llm.Call{
			{ID: calls[0].ID, Name: "add", Arguments: exactJSON}, {ID: calls[1].ID, Name: "add", Arguments: "{}"},
		})
		req.Messages[3].IsError = true
		runTurn(t, model, req)
		runTurn(t, model, req)
		req.Messages = append(req.Messages, newUserMessage("thanks"))
		runTurn(t, model, req)

		sent := getLastRequest(server).Messages
		assertEqual(t, len(sent), 8)
		assertEqual(t, sent[1].Calls, calls)
		assertEqual(t, []string{sent[1].Text, sent[2].Text, sent[6].Text}, []string{"Adding.", "result of add", "5"})
		assertEqual(t, sent[3].IsError || strings.HasPrefix(sent[3].Text, "Error: "), true)
	})
}

func TestGenerateMarksLastCallTruncatedAtTokenLimit(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		truncated := modeltest.Turn{Stop: llm.StopLength}.WithCall("add", `{"a":1}`).WithCall("add", `{"a":`)
		model, _ := p.start(t, truncated, modeltest.TextTurn("sorry"))
		req := newRequest()
		reply := runTurn(t, model, req)
		assertEqual(t, []any{reply.Stop, reply.Message.Calls[0].Truncated, reply.Message.Calls[1].Truncated},
			[]any{llm.StopLength, false, true})
		runTurn(t, model, req)
	})
}

func TestGenerateDropsCallsOnRefusalStop(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		if p.name == "ollama" {
			t.Skip("Ollama has no such stop")
		}
		model, _ := p.start(t, modeltest.Turn{Stop: llm.StopRefusal}.WithCall("add", `{}`))
		reply := runTurn(t, model, newRequest())
		assertEqual(t, []any{reply.Stop, len(reply.Message.Calls)}, []any{llm.StopRefusal, 0})
	})
}

func TestGenerateReturnsOnCancellation(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		model, _ := p.start(t, modeltest.HangingTurn("so far"))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := model.Generate(ctx, newRequest(), func(llm.Delta) { cancel() })
		assertEqual(t, errors.Is(err, context.Canceled), true)
	})
}

func TestGenerateAcceptsChangedToolsAndShortenedHistory(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		reasoningTurn := modeltest.Turn{Reasoning: "hmm"}.WithCall("add", `{}`)
		model, _ := p.start(t, reasoningTurn, reasoningTurn, modeltest.TextTurn("5"), modeltest.TextTurn("6"))
		req := newRequest()
		runTurn(t, model, req)
		req.Tools = append(req.Tools, newTool("more", `{}`))
		runTurn(t, model, req)
		req.Messages = append([]llm.Message{newUserMessage("a summary")}, req.Messages[3:]...)
		runTurn(t, model, req)
		req.Tools, req.Messages = nil, append(req.Messages, newUserMessage("and now without tools"))
		assertEqual(t, runTurn(t, model, req).Message.Text, "6")
	})
}

func TestGenerateAcceptsHistoryFromOtherProviders(t *testing.T) {
	forEachProvider(t, func(t *testing.T, from provider) {
		for _, to := range listProviders() {
			first := modeltest.Turn{
				Reasoning: "private",
				Calls: []llm.Call{
					{ID: "functions.add:0" + strings.Repeat("x", 20), Name: "add", Arguments: `{"a":1}`},
				},
			}
			if from.name == "anthropic" {
				first.Calls[0].ID = "toolu_" + strings.Repeat("x", 50)
			}
			if from.name == to.name {
				continue
			}
			before, _ := from.start(t, first)
			after, server := to.start(t, modeltest.TextTurn("done"))
			req := newRequest()
			runTurn(t, before, req)
			runTurn(t, after, req)
			sent := getLastRequest(server).Messages
			assertEqual(t, []string{sent[1].Calls[0].Arguments, sent[2].Text}, []string{`{"a":1}`, "result of add"})
		}
	})
}

func TestGenerateSendsImagesOrPlaceholders(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		png := llm.Image{MIMEType: "image/png", Data: []byte("\x89PNG\r\n\x1a\n....")}
		model, server := p.start(t, modeltest.CallTurn("add", `{}`).WithCall("add", `{}`), modeltest.TextTurn("a cat"))
		req := newRequest()
		req.Messages[0].Images = []llm.Image{png}
		runTurn(t, model, req)
		req.Messages[2].Images = []llm.Image{png, {MIMEType: "image/svg+xml", Data: []byte("<svg/>")}}
		runTurn(t, model, req)

		var seen []llm.Image
		for _, m := range getLastRequest(server).Messages {
			seen = append(seen, m.Images...)
		}
		sent := string(getLastRequest(server).Raw)
		testutil.AssertContains(t, sent, "An image (image/svg+xml, 6 bytes) was omitted")
		if p.name == "deepseek" {
			assertEqual(t, strings.Count(sent, "An image (image/png, 12 bytes) was omitted"), 2)
		} else {
			assertEqual(t, seen, []llm.Image{png, png})
		}
	})
}

func TestGenerateSendsThinkingAndTemperatureOptions(t *testing.T) {
	for _, c := range []struct {
		provider, model string
		level           llm.Thinking
		expected        string
	}{
		{"deepseek", "", "off", `"thinking":{"type":"disabled"}`},
		{"deepseek", "", "max", `"reasoning_effort":"max"`},
		{"qwen", "", "on", `"enable_thinking":true`},
		{"glm", "", "off", `"thinking":{"type":"disabled"}`},
		{"openrouter", "", "low", `"reasoning":{"effort":"low"}`},
		{"vllm", "", "off", `"chat_template_kwargs":{"enable_thinking":false}`},
		{"compat", "", "off", `"reasoning_effort":"none"`},
		{"openai", "", "high", `"reasoning":{"effort":"high"}`},
		{"anthropic", "", "high", `"output_config":{"effort":"high"}`},
		{"anthropic", "claude-haiku-4-5-20251001", "low", `"thinking":{"budget_tokens":2048,"type":"enabled"}`},
		{"gemini", "", "low", `"thinkingLevel":"LOW"`},
		{"ollama", "", "off", `"think":false`},
	} {
		p, server := getProvider(c.provider), modeltest.NewServer(t, modeltest.TextTurn("ok"))
		if c.model != "" {
			p.model = c.model
		}
		opts := p.newOptions(server.URL)
		opts.Temperature, opts.Thinking = new(0.0), c.level
		runTurn(t, p.newModel(opts), newRequest())
		testutil.AssertContains(t, string(getLastRequest(server).Raw), c.expected, `"temperature":0`)
	}
}

func TestProvidersIgnoreEnvironment(t *testing.T) {
	for _, name := range []string{
		"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
		"GOOGLE_API_KEY",
	} {
		t.Setenv(name, "from-environment")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: from-environment")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: from-environment")
	for _, p := range listProviders() {
		server := modeltest.NewServer(t, modeltest.TextTurn("ok"))
		opts := p.newOptions(server.URL)
		opts.APIKey = ""
		runTurn(t, p.newModel(opts), newRequest())
		headers, _ := json.Marshal(getLastRequest(server).Header)
		testutil.AssertNotContains(t, string(headers), "from-environment")
	}
}

func TestAnthropicSetsCacheBreakpoints(t *testing.T) {
	model, server := getProvider("anthropic").start(t, modeltest.TextTurn("ok"))
	runTurn(t, model, newRequest())
	testutil.AssertContains(t, string(getLastRequest(server).Raw), `{"cache_control":{"type":"ephemeral"},"max_tokens"`,
		`"system":[{"cache_control":{"type":"ephemeral"}`)
}

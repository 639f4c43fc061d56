package llm_test

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

// formatCalls formats each call as "name arguments", with the prefix ! if it is truncated.
func formatCalls(calls []llm.Call) []string {
	var out []string
	for _, call := range calls {
		if call.Truncated {
			out = append(out, "!"+call.Name+" "+call.Arguments)
		} else {
			out = append(out, call.Name+" "+compactJSON(call.Arguments))
		}
	}
	return out
}

func compactJSON(text string) string {
	value := jsontext.Value(text)
	_ = value.Compact() // invalid JSON stays unchanged and fails the comparison
	return string(value)
}

func TestGenerateParsesRecordedStreams(t *testing.T) {
	const sum, product = `add {"a":2,"b":3}`, `multiply {"a":2,"b":3}`
	lookups := []string{"lookup_harbor_label {}", "lookup_orchard_label {}"}
	recordings := map[string]struct {
		provider string
		calls    []string
	}{
		"deepseek-v4-thinking-tool.sse": {"deepseek", []string{`get_weather {"city":"Tokyo, Japan"}`}},
		"deepseek-v4-thinking-parallel.sse": {
			"deepseek", []string{`get_weather {"city":"Tokyo"}`, `get_air_quality {"city":"Tokyo"}`},
		},
		"deepseek-v4-length-empty-args.sse": {"deepseek", []string{"!file_report "}},
		"deepseek-v4-length-second-call-cut.sse": {
			"deepseek", []string{`page_oncall {"team":"platform"}`, `!file_report {"summary": `},
		},
		"openai-chat-parallel.sse":                 {"compat", []string{sum, product}},
		"openai-responses-parallel.sse":            {"openai", []string{sum, product}},
		"openai-responses-encrypted-reasoning.sse": {"openai", []string{`weather {"location":"Florence, Italy"}`}},
		"openai-responses-error.jsonl":             {"openai", nil},
		"anthropic-thinking-tool.sse":              {"anthropic", []string{`weather {"location":"Florence, Italy"}`}},
		"anthropic-parallel.sse":                   {"anthropic", []string{sum, product}},
		"anthropic-no-args.jsonl":                  {"anthropic", []string{"updateIssueList {}"}},
		"gemini3-signature-parallel.sse":           {"gemini", []string{sum, `multiply {"b":3,"a":2}`}},
		"openrouter-gemini-parallel.sse":           {"openrouter", []string{sum, product}},
		"qwen-empty-id.jsonl":                      {"qwen", []string{`weather {"location":"San Francisco"}`}},
		"glm-reasoning-parallel.sse":               {"glm", []string{sum, product}},
		"glm-via-mistral-empty-name.jsonl": {
			"glm", []string{`webSearchTool {"query":"current Berlin weather"}`},
		},
		"kimi-via-groq-parallel.sse":          {"kimi", []string{sum, product}},
		"mistral-no-index.jsonl":              {"compat", []string{`weather {"location":"San Francisco"}`}},
		"claude-compat-index-starts-at-1.sse": {"compat", []string{`read_file {"path":"a.txt"}`}},
		"llamacpp-parallel.sse":               {"local", lookups},
		"ollama-native-parallel.jsonl":        {"ollama", lookups},
	}
	streams, _ := filepath.Glob(testutil.SharedPath(t, "data", "streams", "*.sse"))
	lines, _ := filepath.Glob(testutil.SharedPath(t, "data", "streams", "*.jsonl"))
	assertEqual(t, len(streams)+len(lines), len(recordings))
	signaturePattern := regexp.MustCompile(
		`"(?:signature|thoughtSignature|data)": ?"([^"]+)"|output_item.done.*"encrypted_content":"([^"]+)"`)
	for _, path := range slices.Concat(streams, lines) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			expected := recordings[filepath.Base(path)]
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			body := string(data)
			if strings.HasSuffix(path, ".jsonl") && expected.provider != "ollama" {
				body = encodeSSE(strings.Split(body, "\n")...)
			}
			model, server := getProvider(expected.provider).start(t, modeltest.Turn{Raw: body},
				modeltest.TextTurn("ok"))
			if expected.calls == nil {
				assertEqual(t, errors.Is(generateError(t, model), llm.ErrNoCredit), true)
				return
			}
			req := newRequest()
			m := runTurn(t, model, req).Message
			assertEqual(t, formatCalls(m.Calls), expected.calls)
			testutil.AssertNotContains(t, m.Text, "</think>")

			runTurn(t, model, req)
			next := getLastRequest(server)
			assertEqual(t, next.Messages[1].Reasoning, m.Reasoning)
			for i, call := range next.Messages[1].Calls {
				assertEqual(t, call.ID, m.Calls[i].ID)
				testutil.AssertContains(t, body, call.ID)
			}
			for _, match := range signaturePattern.FindAllStringSubmatch(body, -1) {
				testutil.AssertContains(t, string(next.Raw), match[1]+match[2])
			}
		})
	}
}

func encodeSSE(payloads ...string) string {
	return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"
}

// encodeChatDeltas returns a complete Chat Completions stream with the given deltas.
func encodeChatDeltas(items ...string) string {
	for i, delta := range items {
		items[i] = `{"choices":[{"delta":` + delta + `}]}`
	}
	return encodeSSE(append(items, `{"choices":[{"finish_reason":"stop"}]}`, "[DONE]")...)
}

func encodeCallFragments(items ...string) string {
	for i, fragment := range items {
		items[i] = `{"tool_calls":[` + fragment + `]}`
	}
	return encodeChatDeltas(items...)
}

type streamCase struct {
	name, provider, body  string
	text                  string
	calls                 []string
	expectedInNextRequest string
}

func listIrregularStreams() []streamCase {
	twoCalls := []string{`add {"a":1}`, `add {"a":2}`}
	return []streamCase{
		{name: "reused index", calls: twoCalls, body: encodeCallFragments(
			`{"index":0,"id":"x","function":{"name":"add","arguments":"{\"a\":1}"}}`,
			`{"index":0,"id":"y","function":{"name":"add","arguments":"{\"a\":2}"}}`)},
		{name: "no index and no id", calls: twoCalls, body: encodeCallFragments(
			`{"function":{"name":"add","arguments":"{\"a\":1}"}}`, `{"function":{"name":"add","arguments":"{\"a\""}}`,
			`{"function":{"arguments":":2}"}}`)},
		{name: "interleaved, with one id", calls: twoCalls, body: encodeCallFragments(
			`{"index":1,"id":"x","function":{"name":"add","arguments":"{\"a\""}}`,
			`{"index":2,"id":"x","function":{"name":"add","arguments":"{\"a\":2}"}}`,
			`{"index":1,"id":"","function":{"name":"","arguments":":1}"}}`)},
		{name: "late and repeated name", calls: twoCalls[:1], body: encodeCallFragments(
			`{"index":0,"id":"x","function":{"arguments":"{\"a\""}}`,
			`{"index":0,"id":"x","function":{"name":"add","arguments":":1}"}}`,
			`{"index":0,"id":"x","function":{"name":"add","arguments":""}}`)},
		{name: "name repeated after the end, without an id", calls: twoCalls[:1], body: encodeCallFragments(
			`{"index":0,"id":"x","function":{"name":"add","arguments":"{\"a\":1}"}}`,
			`{"index":0,"id":"","function":{"name":"add","arguments":""}}`)},
		{name: "signature in its own delta", calls: twoCalls[:1],
			expectedInNextRequest: `"extra_content":{"google":{"thought_signature":"c2ln"}}`, body: encodeCallFragments(
				`{"id":"x","function":{"name":"add","arguments":{"a":1}}}`,
				`{"extra_content":{"google":{"thought_signature":"c2ln"}}}`)},
		{name: "reasoning details in fragments", text: "ok",
			expectedInNextRequest: `"reasoning_details":[{"index":0,"signature":"c2ln","text":"ab",` +
				`"type":"reasoning.text"}]`, body: encodeChatDeltas(
				`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a","signature":""}]}`,
				`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]}`,
				`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"c2ln"}]}`, `{"content":"ok"}`)},
		{
			name: "keep-alive and CRLF", text: "ok",
			body: strings.ReplaceAll("\n\n: keep-alive\n\n"+encodeChatDeltas(`{"content":"ok"}`), "\n", "\r\n"),
		},
		{name: "not a stream", text: "ok", calls: twoCalls[:1], body: "\n\n" + `{"choices":[{"finish_reason":"tool_calls",
			"message":{"content":"ok","tool_calls":[{"id":"x","function":{"name":"add","arguments":"{\"a\":1}"}}]}}]}`},
		{
			name: "thinking in the text", text: "ok",
			body: encodeChatDeltas(`{"content":"<think>hmm</th"}`, `{"content":"ink>\n\nok"}`),
		},
		{name: "only a closing tag", text: "ok", body: encodeChatDeltas(`{"content":"hmm\n</think>\n\nok"}`)},
		{
			name: "tag mentioned in prose", text: "It ends with </think>.",
			body: encodeChatDeltas(`{"content":"It ends with </think>."}`),
		},
		{name: "calls in the text", text: "Adding.", calls: twoCalls, body: encodeChatDeltas(
			`{"content":"Adding.\n<tool_call>{\"name\":\"add\",\"arguments\":{\"a\":1}}</tool_call>\n"}`,
			`{"content":"<tool_call>[{\"name\":\"add\",\"arguments\":{\"a\":2}}]</tool_call>"}`)},
		{name: "call mentioned in prose", text: `Write <tool_call>{"name":"add","arguments":{}}</tool_call>`,
			body: encodeChatDeltas(
				`{"content":"Write <tool_call>{\"name\":\"add\",\"arguments\":{}}</tool_call>"}`)},
		{name: "thinking without text, and redacted", provider: "anthropic", text: "ok",
			expectedInNextRequest: `[{"signature":"c2ln","thinking":"","type":"thinking"},{"type":"text",` +
				`"text":"ok"},{"type":"redacted_thinking","data":"ZGF0YQ"}]`, body: encodeSSE(
				`{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
				`{"type":"content_block_delta","delta":{"signature":"c2ln"}}`,
				`{"type":"content_block_stop"}`,
				`{"type":"content_block_start","content_block":{"type":"text","text":"ok"}}`,
				`{"type":"content_block_stop"}`,
				`{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"ZGF0YQ"}}`,
				`{"type":"content_block_stop"}`,
				`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)},
		{name: "signature on an empty last part", provider: "gemini", text: "ok",
			expectedInNextRequest: `{"text":"ok","thoughtSignature":"c2ln"}`, body: encodeSSE(
				`{"candidates":[{"content":{"parts":[{"text":"ok"}]}}]}`,
				`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"c2ln"}]},`+
					`"finishReason":"STOP"}]}`)},
		{name: "phase of a message", provider: "openai", text: "ok",
			expectedInNextRequest: `"content":"ok","phase":"commentary"`, body: encodeSSE(
				`{"type":"response.output_item.done","item":{"type":"message","phase":"commentary",`+
					`"content":[{"text":"ok"}]}}`, `{"type":"response.completed"}`)},
	}
}

func TestGenerateParsesIrregularStreams(t *testing.T) {
	for _, c := range listIrregularStreams() {
		t.Run(c.name, func(t *testing.T) {
			model, server := getProvider(c.provider).start(t, modeltest.Turn{Raw: c.body}, modeltest.TextTurn("next"))
			req := newRequest()
			m := runTurn(t, model, req).Message
			assertEqual(t, []any{m.Text, formatCalls(m.Calls)}, []any{c.text, c.calls})
			runTurn(t, model, req)
			testutil.AssertContains(t, string(getLastRequest(server).Raw), c.expectedInNextRequest)
		})
	}
}

func TestGenerateParsesNonStreamingResponses(t *testing.T) {
	const response = `{"object":"response","status":"completed","error":null,"usage":{"input_tokens":7},"output":[` +
		`{"type":"message","content":[{"type":"output_text","text":"Adding."}]},{"type":"function_call",` +
		`"call_id":"c","name":"add","arguments":"{\"a\":2}"}]}`
	for _, c := range []struct{ provider, body string }{
		{"openai", response},
		{
			"openai", encodeSSE(`{"type":"response.output_text.delta","delta":"Adding."}`,
				`{"type":"response.completed","response":`+response+`}`),
		},
		{"anthropic", `{"type":"message","stop_reason":"tool_use","usage":{"input_tokens":7},` +
			`"content":[{"type":"text","text":"Adding."},{"type":"tool_use","id":"c","name":"add","input":{"a":2}}]}`},
		{"gemini", `[{"candidates":[{"content":{"parts":[{"text":"Adding."}]}}]},` + "\r\n" +
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"add","args":{"a":2}}}]},` +
			`"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":7}}]`},
	} {
		model, _ := getProvider(c.provider).start(t, modeltest.Turn{Raw: c.body})
		reply := runTurn(t, model, newRequest())
		assertEqual(t, []any{reply.Message.Text, formatCalls(reply.Message.Calls), reply.Usage.Input},
			[]any{"Adding.", []string{`add {"a":2}`}, 7})
	}
}

func TestGenerateRetriesAbnormallyEndedStreams(t *testing.T) {
	partialEvent := `{"choices":[{"delta":{"content":"half"}}]}`
	for _, c := range []streamCase{
		{
			name: "out of resources",
			body: encodeSSE(partialEvent, `{"choices":[{"finish_reason":"insufficient_system_resource"}]}`, "[DONE]"),
		},
		{name: "done without a reason", body: encodeSSE(partialEvent, "[DONE]")},
		{name: "a call in DeepSeek's markup", body: encodeChatDeltas(`{"content":"<｜DSML｜function_calls>"}`)},
		{name: "truncated event", body: encodeSSE(partialEvent) + `data: {"choices":[{"finish_reason":"stop"`},
		{
			name: "upstream error", body: encodeSSE(partialEvent,
				`{"error":{"code":502,"message":"gone"},"choices":[{"finish_reason":"error"}]}`),
		},
		{
			name: "overloaded", provider: "anthropic",
			body: encodeSSE(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
		},
		{
			name: "malformed call", provider: "gemini",
			body: encodeSSE(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`),
		},
		{
			name: "failed", provider: "openai",
			body: encodeSSE(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			model, _ := getProvider(c.provider).start(t, modeltest.Turn{Raw: c.body}, modeltest.TextTurn("complete"))
			assertEqual(t, runTurn(t, model, newRequest()).Message.Text, "complete")
		})
	}
}

type fixedResponse string

func (body fixedResponse) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(string(body))),
	}, nil
}

// For any response body, an accepted reply can be serialized and sent in the next request.
func FuzzStreams(f *testing.F) {
	for _, c := range listIrregularStreams() {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range listProviders()[2:] {
			opts := p.newOptions("https://127.0.0.1:1")
			opts.HTTPClient = &http.Client{Transport: fixedResponse(body)}
			model, req := p.newModel(opts), newRequest()
			ctx, cancel := context.WithCancel(t.Context())
			_, err := model.Generate(ctx, req, func(d llm.Delta) {
				if d.Retry != "" {
					cancel()
				}
			})
			cancel()
			if err == nil {
				runTurn(t, model, req)
				runTurn(t, model, req)
			}
		}
	})
}

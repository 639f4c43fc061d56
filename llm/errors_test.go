package llm_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

func generateError(t *testing.T, model llm.Model) error {
	t.Helper()
	reply, err := model.Generate(t.Context(), newRequest(), nil)
	if err == nil {
		t.Fatalf("expected an error, got a reply: %+v", reply)
	}
	testutil.AssertNotContains(t, err.Error(), testKey, "\x1b")
	return err
}

func TestGenerateRetriesTransientErrors(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		rateLimited := modeltest.ErrorTurn(429, "slow down")
		rateLimited.Header = http.Header{"Retry-After": {"1"}}
		model, server := p.start(t, modeltest.ErrorTurn(529, "overloaded"), rateLimited,
			modeltest.ErrorTurn(500, "oops"),
			modeltest.TextTurn("ok"))
		var retryReasons []string
		reply, err := model.Generate(t.Context(), newRequest(),
			func(d llm.Delta) { retryReasons = append(retryReasons, d.Retry) })
		if err != nil {
			t.Fatal(err)
		}
		assertEqual(t, reply.Message.Text, "ok")
		testutil.AssertContains(t, strings.Join(retryReasons, "\n"), "overloaded (HTTP 529)",
			"slow down (HTTP 429); waiting 1s")
		if sent := server.Requests(); sent[2].Arrived.Sub(sent[1].Arrived) < time.Second {
			t.Error("the retry was sent before Retry-After elapsed")
		}
	})
}

func TestGenerateStopsAtRetryLimits(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		model, _ := p.start(t, slices.Repeat([]modeltest.Turn{modeltest.ErrorTurn(503, "busy")}, 5)...)
		assertEqual(t, generateError(t, model).Error(), p.name+"/"+p.model+": busy (HTTP 503)")

		model, _ = p.start(t, modeltest.Turn{
			Status: 429, Text: "tomorrow", Header: http.Header{"Retry-After": {"3600"}},
		})
		testutil.AssertContains(t, generateError(t, model).Error(), "tomorrow", "a wait of 1h")
	})
}

func TestGenerateFailsOnIncompleteStream(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		interruptedTurn := modeltest.Turn{Text: "half an ans", Break: true}.WithCall("add", `{}`)
		model, _ := p.start(t, interruptedTurn, interruptedTurn, interruptedTurn)
		testutil.AssertContains(t, generateError(t, model).Error(), "the reply is incomplete")
	})
}

func TestGenerateClassifiesPermanentErrorsWithoutRetry(t *testing.T) {
	cases := []struct {
		status   int
		body     string
		sentinel error
	}{
		{401, `{"error":{"message":"Incorrect API key: ` + testKey + `\u001b[2J"}}`, llm.ErrKeyRejected},
		{
			400, `[{"error":{"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}]`,
			llm.ErrKeyRejected,
		},
		{402, `{"error":{"message":"Insufficient Balance"}}`, llm.ErrNoCredit},
		{429, `{"error":{"message":"You exceeded your current quota","code":"insufficient_quota"}}`, llm.ErrNoCredit},
		{429, `{"error":{"code":"1113","message":"余额不足或无可用资源包"}}`, llm.ErrNoCredit},
		{
			400, `{"error":{"message":"This model's maximum context length is 8 tokens. However, you requested 9"}}`,
			llm.ErrContextOverflow,
		},
		{400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`, llm.ErrContextOverflow},
		{
			400, `{"type":"error","error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`,
			llm.ErrContextOverflow,
		},
		{413, `<html>Request Entity Too Large</html>`, llm.ErrContextOverflow},
		{
			400, `{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}`,
			llm.ErrContextOverflow,
		},
		{
			400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`,
			llm.ErrContextOverflow,
		},
		{500, `{"error":"the prompt is longer than the context length"}`, llm.ErrContextOverflow},
		{400, `{"error":{"message":"no","type":"exceed_context_size_error"}}`, llm.ErrContextOverflow},
		{400, `{"error":"input is greater than the context length"}`, llm.ErrContextOverflow},
		{400, `{"error":{"message":"Range of input length should be [1, 8]"}}`, llm.ErrContextOverflow},
		{400, `{"error":{"message":"Your request exceeded model token limit: 8"}}`, llm.ErrContextOverflow},
		{400, `{"error":{"code":"1261","message":"超长"}}`, llm.ErrContextOverflow},
		{
			200, `data: {"type":"error","error":{"code":"context_length_exceeded","message":"Too much."}}` + "\n\n",
			llm.ErrContextOverflow,
		},
		{403, `{"error":{"message":"not in your region"}}`, nil},
		{404, `no such page`, nil},
		{200, `<!doctype html><title>Sign in</title>`, nil},
	}
	forEachProvider(t, func(t *testing.T, p provider) {
		for _, c := range cases {
			model, _ := p.start(t, modeltest.Turn{Status: c.status, Raw: c.body})
			err := generateError(t, model)
			for _, sentinel := range []error{llm.ErrKeyRejected, llm.ErrNoCredit, llm.ErrContextOverflow} {
				if errors.Is(err, sentinel) != errors.Is(c.sentinel, sentinel) {
					t.Errorf("%s: got %v, expected sentinel %v", c.body, err, c.sentinel)
				}
			}
		}
	})
}

func TestGenerateRetriesEmptyReplyOnce(t *testing.T) {
	model, _ := getProvider("deepseek").start(t, modeltest.TextTurn(""), modeltest.TextTurn(""))
	assertEqual(t, runTurn(t, model, newRequest()).Message.Text, "")
}

func TestGenerateDoesNotFollowCrossOriginRedirect(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter,
			*http.Request) {
			t.Error("the redirect was followed")
		}))
		defer other.Close()
		model, _ := p.start(t, modeltest.Turn{Status: 307, Text: "moved", Header: http.Header{"Location": {other.URL}}})
		testutil.AssertContains(t, generateError(t, model).Error(), "307")
	})
}

func TestConnectionErrorContainsHostButNoCredentials(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		aborting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter,
			*http.Request) {
			panic(http.ErrAbortHandler)
		}))
		defer aborting.Close()
		host := aborting.Listener.Addr().String()
		message := generateError(t, p.newModel(p.newOptions("http://me:hunter2@"+host+"/hunter3"))).Error()
		testutil.AssertContains(t, message, "cannot reach "+host)
		testutil.AssertNotContains(t, message, "hunter")
	})
}

func TestGenerateReplacesRejectedImagesWithPlaceholders(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		server := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
			if len(r.Messages[0].Images) > 0 {
				return modeltest.ErrorTurn(400, "This model does not support image input.")
			}
			return modeltest.TextTurn(r.Messages[0].Text)
		})
		model, req := p.newModel(p.newOptions(server.URL)), newRequest()
		req.Messages[0].Images = []llm.Image{{MIMEType: "image/png", Data: []byte("png")}}
		testutil.AssertContains(t, runTurn(t, model, req).Message.Text, "was omitted")
		before := len(server.Requests())
		runTurn(t, model, req)
		assertEqual(t, len(server.Requests()), before+1)
	})
}

func TestGenerateMovesRejectedSchemaToDescription(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		const schema = `{"type":"object","properties":{"q":{"type":"string","pattern":"(?<=a)b"}}}`
		model, server := p.start(t, modeltest.ErrorTurn(400, `Invalid schema for function 'odd': not a 'regex'`),
			modeltest.TextTurn("ok"))
		req := newRequest(newRequest().Tools[0], newTool("odd", schema))
		runTurn(t, model, req)
		sent := getLastRequest(server).Tools
		assertEqual(t, sent[0], req.Tools[0])
		assertEqual(t, string(sent[1].Schema), `{"type":"object","properties":{"q":{"type":"string"}}}`)
		testutil.AssertContains(t, sent[1].Description, schema)
	})
}

func TestGenerateOmitsRejectedSignatures(t *testing.T) {
	for _, name := range []string{"openai", "anthropic", "gemini"} {
		p := getProvider(name)
		previousModel, _ := p.start(t, modeltest.Turn{Reasoning: "hmm"}.WithCall("add", `{}`))
		req := newRequest()
		runTurn(t, previousModel, req)

		// The server rejects another account's signatures and reports that as a test error, which recorder captures.
		recorder := &errorRecorder{TB: t}
		model, server := p.start(recorder, modeltest.TextTurn("ok"))
		assertEqual(t, runTurn(t, model, req).Message.Text, "ok")
		assertEqual(t, []int{len(recorder.errors), len(server.Requests())}, []int{1, 1})
	}
}

type errorRecorder struct {
	testing.TB
	errors []string
}

func (t *errorRecorder) Errorf(format string, args ...any) {
	t.errors = append(t.errors, fmt.Sprintf(format, args...))
}

func TestChatAdaptsParametersAfterRejection(t *testing.T) {
	for _, c := range []struct{ rejection, reasoning, present, absent string }{
		{
			"The `reasoning_content` in the thinking mode must be passed back to the API.", "",
			`"reasoning_content":""`, "\x00",
		},
		{"property 'reasoning_content' is unsupported", "hmm", `"tool_calls"`, "reasoning_content"},
		{
			"Function tools with reasoning_effort are not supported for test in /v1/chat/completions.", "",
			`"reasoning_effort":"none"`, "\x00",
		},
		{"Unrecognized request argument: stream_options", "", `"stream":true`, "stream_options"},
	} {
		server := modeltest.NewServer(t, modeltest.ErrorTurn(400, c.rejection), modeltest.TextTurn("ok"))
		call, req := llm.Call{ID: "a", Name: "add"}, newRequest()
		req.Messages = append(req.Messages,
			llm.Message{Role: llm.RoleAssistant, Model: "compat/test", Reasoning: c.reasoning, Calls: []llm.Call{call}},
			newResultMessage(call, "5"))
		runTurn(t, getProvider("compat").newModel(getProvider("compat").newOptions(server.URL)), req)
		testutil.AssertContains(t, string(getLastRequest(server).Raw), c.present)
		testutil.AssertNotContains(t, string(getLastRequest(server).Raw), c.absent)
	}
}

func TestOllamaGrowsContextOrReportsOverflow(t *testing.T) {
	p, server := getProvider("ollama"), modeltest.NewServer(t, modeltest.TextTurn("ok"))
	opts := p.newOptions(server.URL + "/v1")
	opts.Context = 100_000
	model, req := p.newModel(opts), newRequest()
	req.Messages[0].Text = strings.Repeat("word ", 20_000)
	runTurn(t, model, req)
	testutil.AssertContains(t, string(getLastRequest(server).Raw), `"num_ctx":65536`, `"truncate":false`)

	req.Messages[0].Text = strings.Repeat("word ", 100_000)
	_, err := model.Generate(t.Context(), req, nil)
	assertEqual(t, errors.Is(err, llm.ErrContextOverflow), true)
}

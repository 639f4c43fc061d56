package llm_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestGenerateSendsRequestSettings(t *testing.T) {
	const schema = `{"anyOf":[{"properties":{"z":{"const":"<&>"},"a":{"maximum":18446744073709551615}}}]}`
	const text = "hmm\n</think>\n<tool_call>{\"name\":\"add\",\"arguments\":{}}</tool_call>"
	forEachProvider(t, func(t *testing.T, p provider) {
		model, server := p.start(t, modeltest.TextTurn(text))
		req := newRequest()
		req.ResponseSchema, req.MaxOutputTokens, req.Temperature = json.RawMessage(schema), 400, new(0.25)
		assertEqual(t, runTurn(t, model, req).Message.Text, text)
		sent := getLastRequest(server)
		assertEqual(t, []any{string(sent.ResponseSchema), sent.MaxOutputTokens, sent.Temperature},
			[]any{schema, 400, new(0.25)})
	})
}

func TestOptionsTemperatureOverridesRequestTemperature(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		server := modeltest.NewServer(t, modeltest.TextTurn("ok"))
		opts, req := p.newOptions(server.URL), newRequest()
		opts.Temperature, req.Temperature = new(0.75), new(0.0)
		runTurn(t, p.newModel(opts), req)
		assertEqual(t, getLastRequest(server).Temperature, new(0.75))
	})
}

func TestGenerateOmitsRejectedDefaultTemperature(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		model, server := p.start(t, modeltest.ErrorTurn(400, "Unsupported parameter: 'temperature'"),
			modeltest.TextTurn("ok"))
		req := newRequest()
		req.Temperature = new(0.0)
		runTurn(t, model, req)
		testutil.AssertNotContains(t, string(getLastRequest(server).Raw), "temperature")
	})
}

func TestChatSwitchesToMaxCompletionTokensOnRejection(t *testing.T) {
	rejection := modeltest.ErrorTurn(400,
		"'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	model, server := getProvider("compat").start(t, rejection, modeltest.TextTurn("ok"))
	req := newRequest()
	req.MaxOutputTokens = 400
	runTurn(t, model, req)
	testutil.AssertContains(t, string(getLastRequest(server).Raw), `"max_completion_tokens":400`)
}

func TestResponsesRejectsAPIKeyOverRemoteHTTP(t *testing.T) {
	p := getProvider("openai")
	opts := p.newOptions("http://203.0.113.7/v1")
	opts.HTTPClient = &http.Client{Transport: fixedResponse("")}
	testutil.AssertContains(t, generateError(t, p.newModel(opts)).Error(), "unencrypted")
}

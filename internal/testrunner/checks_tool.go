package testrunner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxDetailBytes = 120

var errProbeTimeout = errors.New("timed out")

// sendProbe sends a request that a check made up. It is authorized like a model's call that the user approves,
// except that an ask rule rejects it.
func (c *ServerCheck) sendProbe(ctx context.Context, method string, params []byte) (json.RawMessage, error) {
	timeout := cmp.Or(c.Timeout, probeTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.hub.Relay(ctx, hub.Request{
		Server: c.Server, Method: method, Params: params,
		Approve: func(_ context.Context, approval hub.Approval) (bool, error) { return !approval.ByRule, nil },
		Ask: func(_ context.Context, request hub.InputRequest) (json.RawMessage, error) {
			if request.Method != "elicitation/create" {
				return nil, errors.New("a check has no model")
			}
			return json.RawMessage(`{"action":"cancel"}`), nil
		},
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w after %v", errProbeTimeout, timeout)
	}
	return response, err
}

// callTool returns the result of tool for values. A JSON-RPC error becomes a result whose IsError is true.
func (c *ServerCheck) callTool(ctx context.Context, tool hub.Tool, values []byte) (hub.Result, error) {
	params := rawjson.Object{}.Set("name", rawjson.Quote(tool.Name)).Set("arguments", values)
	response, err := c.sendProbe(ctx, "tools/call", params.JSON())
	if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok {
		return hub.TextResult(rpcErr.Error(), true), nil
	}
	return hub.Result(response), err
}

// checkTool calls a read-only tool with sample arguments, and then with invalid ones.
func (c *ServerCheck) checkTool(ctx context.Context, tool hub.Tool, result *Result) {
	if !tool.ReadOnly || doctor.HasContradictoryHints(tool) {
		result.Verdict, result.Detail = Skipped, "it is not read-only"
		return
	}
	sample := arguments.BuildSample(tool.Schema)
	stderr := doctor.CaptureStderr(c.hub, c.Server)
	defer stderr.Stop()
	response, err := c.callTool(ctx, tool, sample)
	_, isServerFailure := errors.AsType[*hub.ServerError](err)
	switch {
	case errors.Is(err, errProbeTimeout):
		result.Verdict = Skipped
		result.addWarning("the call with %s %v", sample, err)
		return
	case isServerFailure:
		result.addFailures(Failure{Message: fmt.Sprintf("the call with %s failed: %v", sample, err)})
		return
	case err != nil:
		result.Verdict, result.Detail = Skipped, err.Error()
		return
	case response.IsError():
		checkSampleError(sample, response.Text(), stderr.WaitForLines(), result)
	default:
		result.addFindings("", doctor.CheckResult(tool, response))
	}
	for _, invalidSample := range arguments.BuildInvalidSamples(tool.Schema) {
		failure := Failure{Expected: "an error", Next: "validate the arguments against inputSchema"}
		response, err := c.callTool(ctx, tool, invalidSample.Arguments)
		_, isServerFailure := errors.AsType[*hub.ServerError](err)
		if isServerFailure || errors.Is(err, errProbeTimeout) {
			failure.Message, failure.Actual = "invalid arguments got no response: "+invalidSample.Reason, err.Error()
			result.addFailures(failure)
			return
		} else if err == nil && !response.IsError() {
			failure.Message, failure.Actual = "invalid arguments were accepted: "+invalidSample.Reason, response.Text()
			result.addFailures(failure)
		}
	}
}

// checkSampleError classifies message, a tool's error for sample. The official SDKs validate a handler's output and
// report a mismatch as such an error: TypeScript's and Go's in message, and Python's only in a traceback on stderr.
func checkSampleError(sample []byte, message string, stderrLines []string, result *Result) {
	stderr := strings.Join(stderrLines, "\n")
	outputValidationError := regexp.MustCompile(`(?i)output validation|validating tool output|output ?schema`)
	if outputValidationError.MatchString(message) || strings.Contains(stderr, ", in convert_result") {
		result.addFailures(Failure{Message: "the result does not match outputSchema", Actual: message})
		return
	}
	shownSample := text.FormatLine(string(sample), maxDetailBytes)
	result.Detail = fmt.Sprintf("no result to check, because %s returned an error: %s", shownSample,
		text.FormatLine(message, maxDetailBytes))
	if strings.Contains(stderr, "Traceback (most recent call last)") {
		result.addWarning("the call with %s raised an unhandled exception; `patchbay call` shows it", shownSample)
	}
}

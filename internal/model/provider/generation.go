package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/model/constrained"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	toolCallsAuto        = "auto"
	toolCallsNative      = "native"
	toolCallsConstrained = "constrained"
)

// ToolCallModes returns the valid values of Options.ToolCalls.
func ToolCallModes() []string { return []string{toolCallsAuto, toolCallsNative, toolCallsConstrained} }

// defaultMaxOutputTokens ends a non-terminating reply of a self-hosted model, and allows for long reasoning.
const defaultMaxOutputTokens = 8192

// resolveGenerationSettings sets t.toolCalls and t.maxOutputTokens from opts and the environment.
func (t *target) resolveGenerationSettings(opts Options) error {
	for _, setting := range []struct{ source, value string }{
		{"--tool-calls", opts.ToolCalls},
		{"PATCHBAY_TOOL_CALLS", opts.getenv("PATCHBAY_TOOL_CALLS")},
		{`"toolCalls" in the config`, opts.ConfigToolCalls},
	} {
		if setting.value == "" {
			continue
		}
		if !slices.Contains(ToolCallModes(), setting.value) {
			return newUsageError("%s is %q; expected one of %s",
				setting.source, setting.value, strings.Join(ToolCallModes(), ", "))
		}
		t.toolCalls = setting.value
		break
	}

	// compat often points to a hosted service, whose own limit may be lower or much higher.
	if !t.isHosted() && t.name != "compat" {
		t.maxOutputTokens = defaultMaxOutputTokens
	}
	if value := opts.getenv("PATCHBAY_MAX_OUTPUT_TOKENS"); value != "" {
		limit, err := strconv.Atoi(value)
		if err != nil || limit < 1 {
			return newUsageError("PATCHBAY_MAX_OUTPUT_TOKENS is %q; expected a positive number of tokens", value)
		}
		t.maxOutputTokens = limit
	}
	return nil
}

// wrapModel applies t's output limit and tool call mode to model.
func (t *target) wrapModel(model llm.Model) llm.Model {
	if t.maxOutputTokens > 0 {
		model = outputLimiter{model, t.maxOutputTokens}
	}
	switch mode := cmp.Or(t.toolCalls, toolCallsAuto); {
	case mode == toolCallsConstrained, mode == toolCallsAuto && t.api == llamaServer:
		return constrained.New(model)
	case mode == toolCallsAuto && !t.isHosted():
		return constrained.NewFallback(model)
	}
	return model
}

// An outputLimiter limits each reply of its Model to at most maxOutputTokens.
type outputLimiter struct {
	llm.Model
	maxOutputTokens int
}

func (l outputLimiter) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	limited := *req
	limited.MaxOutputTokens = min(cmp.Or(req.MaxOutputTokens, l.maxOutputTokens), l.maxOutputTokens)
	reply, err := l.Model.Generate(ctx, &limited, stream)
	if !isLimitBeyondContext(err) {
		return reply, err
	}
	// The remaining context is smaller than the limit, so it bounds the reply.
	limited.MaxOutputTokens = 0
	return l.Model.Generate(ctx, &limited, stream)
}

// isLimitBeyondContext reports whether err is vLLM's rejection of a prompt and output limit that together exceed
// the context window.
func isLimitBeyondContext(err error) bool {
	failure, ok := errors.AsType[*client.Error](err)
	return ok && failure.ContainsAny("maximum context length", "max_model_len") &&
		failure.ContainsAny("max_tokens", "in the completion", "output tokens")
}

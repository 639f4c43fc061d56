package constrained

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/internal/model/textcall"
	"github.com/patchbay-mcp/patchbay/llm"
)

// reliableCallCount is the number of replies with native calls after which one failure no longer changes the mode.
const reliableCallCount = 3

// A mode is a state of a fallback model. The transitions are native → trial, when native calls fail;
// trial → confirmed, when a constrained step succeeds; and trial → nativeOnly, when the server rejects it.
type mode = int32

const (
	modeNative mode = iota
	modeTrial
	modeConfirmed
	modeNativeOnly
)

type fallback struct {
	native, constrained llm.Model
	mode                atomic.Int32
	nativeCallCount     atomic.Int32
}

// NewFallback returns a model that uses the native calls of inner until the model writes a call as text, or its
// server rejects tools, and constrained steps from then on.
func NewFallback(inner llm.Model) llm.Model { return &fallback{native: inner, constrained: New(inner)} }

// Info implements llm.Model.
func (f *fallback) Info() llm.Info {
	if f.mode.Load() == modeConfirmed {
		return f.constrained.Info()
	}
	return f.native.Info()
}

// Generate implements llm.Model.
func (f *fallback) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	switch current := f.mode.Load(); {
	case current == modeConfirmed:
		return f.constrained.Generate(ctx, req, stream)
	case current == modeNativeOnly || len(req.Tools) == 0:
		return f.native.Generate(ctx, req, stream)
	case current == modeTrial:
		return f.tryConstrained(ctx, req, stream)
	}
	reply, err := f.native.Generate(ctx, req, stream)
	switch {
	case err != nil && isToolsRejection(err):
		f.mode.Store(modeTrial)
		return f.tryConstrained(ctx, req, stream)
	case err != nil:
	case len(reply.Message.Calls) > 0:
		f.nativeCallCount.Add(1)
	case f.nativeCallCount.Load() < reliableCallCount:
		// The agent recovers this reply, or asks again.
		if position, _ := textcall.Detect(reply.Message.Text, req.Tools); position >= textcall.Trailing {
			f.mode.Store(modeTrial)
		}
	}
	return reply, err
}

func (f *fallback) tryConstrained(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	reply, err := f.constrained.Generate(ctx, req, stream)
	if err == nil {
		f.mode.Store(modeConfirmed)
	}
	if err == nil || !mentionsAny(err, "response_format", "schema", "grammar", "format") {
		return reply, err
	}
	f.mode.Store(modeNativeOnly)
	return f.native.Generate(ctx, req, stream)
}

// isToolsRejection recognises the errors of Ollama, vLLM and llama-server for a model or a server without tools.
func isToolsRejection(err error) bool {
	return mentionsAny(err, "does not support tools", "--enable-auto-tool-choice", "requires --jinja")
}

func mentionsAny(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

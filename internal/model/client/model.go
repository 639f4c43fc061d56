// Package client implements what all model providers share: sending a request, reading its stream, classifying
// errors and retrying.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/model/normalize"
	"github.com/patchbay-mcp/patchbay/llm"
)

// A Format is the wire format of one API.
type Format interface {
	// Send posts the request. It returns no error for a response with an error status.
	Send(context.Context, *normalize.Request) (*http.Response, error)
	// NewEventHandler returns the handler that adds each event of one stream to reply.
	NewEventHandler(reply *ReplyBuilder) EventHandler
}

// An Adapter is a Format that changes its requests after the service rejects one.
type Adapter interface {
	// Adapt reports whether the next request will differ from the rejected one.
	Adapt(rejection *Error) bool
}

// An API is a Format and its limits.
type API struct {
	Format   Format
	Rules    normalize.Rules
	MaxTools int
	// HasInlineTags is set for an API whose servers may leave <think> and <tool_call> tags in the text.
	HasInlineTags bool
}

type model struct {
	opts               llm.Options
	api                API
	translator         *normalize.Translator
	rejectsTemperature atomic.Bool
}

// Name returns PROVIDER/NAME.
func Name(opts llm.Options) string { return opts.Provider + "/" + opts.Model }

// New returns a model that sends its requests in the format of api.
func New(opts llm.Options, api API) llm.Model {
	if opts.TextOnly {
		api.Rules.ImageTypes = nil
	}
	return &model{opts: opts, api: api, translator: normalize.NewTranslator(Name(opts), api.Rules)}
}

func (m *model) Info() llm.Info {
	return llm.Info{Name: Name(m.opts), Context: m.opts.Context, MaxTools: m.api.MaxTools}
}

const (
	initialBackoff = 500 * time.Millisecond
	maxBackoff     = 30 * time.Second
	maxRetryDelay  = time.Minute
	// idleTimeout allows for a queue at the service, or for a long prompt on a CPU.
	idleTimeout    = 10 * time.Minute
	maxAdaptations = 4
)

func (m *model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	if stream == nil {
		stream = func(llm.Delta) {}
	}
	for retryCount, adaptationCount := 0, 0; ; {
		wireRequest := m.translator.Translate(req)
		if m.opts.Temperature != nil || m.rejectsTemperature.Load() {
			wireRequest.Temperature = m.opts.Temperature
		}
		reply, err := m.sendOnce(ctx, wireRequest, stream)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			if !isEmpty(reply) || retryCount > 0 {
				return reply, nil
			}
			err = &Error{Message: "the reply was empty", MaxRetries: 1} // intermittent with DeepSeek
		}
		failure := sanitizeError(err, m.opts.APIKey)
		if adaptationCount < maxAdaptations && failure.isRejection() {
			if change := m.adaptRequest(wireRequest, failure); change != "" {
				adaptationCount++
				stream(llm.Delta{Retry: fmt.Sprintf("%v; retrying %s", failure, change)})
				continue
			}
		}
		delay := computeRetryDelay(failure, retryCount)
		if retryCount >= failure.MaxRetries || delay > maxRetryDelay {
			if adaptationCount > 0 {
				m.translator.ResetRejections()
			}
			return nil, m.wrapError(failure, delay, len(req.Tools))
		}
		retryCount++
		stream(llm.Delta{Retry: fmt.Sprintf("%v; waiting %v", failure, delay.Round(100*time.Millisecond))})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func isEmpty(reply *llm.Reply) bool {
	return reply.Stop == llm.StopEnd && reply.Message.Text == "" && len(reply.Message.Calls) == 0
}

// computeRetryDelay returns the delay that the service requested, or an exponential backoff with jitter.
func computeRetryDelay(failure *Error, retryCount int) time.Duration {
	if failure.retryAfter != nil {
		return *failure.retryAfter
	}
	backoff := min(initialBackoff<<retryCount, maxBackoff)
	return backoff - rand.N(backoff/4) //nolint:gosec // jitter
}

// adaptRequest changes later requests to avoid rejection, and describes the change, or returns "" if none applies.
// Any model name is accepted, so some of a model's limits are known only from its errors.
func (m *model) adaptRequest(request *normalize.Request, rejection *Error) string {
	adapter, _ := m.api.Format.(Adapter)
	switch {
	case adapter != nil && adapter.Adapt(rejection):
		return "with adjusted parameters"
	case rejection.ContainsAny("temperature") && m.opts.Temperature == nil && request.Temperature != nil:
		m.rejectsTemperature.Store(true)
		return "without a temperature"
	case rejection.ContainsAny("signature", "encrypted") && m.translator.DropNative(request):
		return "without the earlier reasoning"
	case rejection.ContainsAny("schema", "grammar", "function_declarations", "function.parameters", "toolfunction") &&
		m.translator.SimplifySchemas(request, rejection.Message):
		return "with a simpler schema"
	case rejection.ContainsAny("image", "vision", "modal", "content", "media", "图") && m.translator.DropImages(request):
		return "without images"
	}
	return ""
}

// wrapError adds the model's name to failure, and a hint if retryDelay or toolCount exceeds its limit.
func (m *model) wrapError(failure *Error, retryDelay time.Duration, toolCount int) error {
	hasTooManyTools := m.api.MaxTools > 0 && toolCount > m.api.MaxTools
	var hint string
	switch {
	case retryDelay > maxRetryDelay:
		hint = fmt.Sprintf("\n  the service requests a wait of %v", retryDelay.Round(time.Second))
	case failure.isRejection() && hasTooManyTools && failure.ContainsAny("tool", "function"):
		hint = fmt.Sprintf("\n  the request has %d tools, and the limit is %d", toolCount, m.api.MaxTools)
	}
	return fmt.Errorf("%s: %w%s", Name(m.opts), failure, hint)
}

// sendOnce sends request and reads its reply, without retries.
func (m *model) sendOnce(ctx context.Context, request *normalize.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	timeoutErr := &Error{Message: fmt.Sprintf("the service sent no data for %v", idleTimeout)}
	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(timeoutErr) })
	release := func() {
		idleTimer.Stop()
		cancel(nil)
	}

	response, err := m.api.Format.Send(ctx, request)
	if err != nil {
		release()
		return nil, err
	}
	reply := &ReplyBuilder{stream: stream}
	err = checkStatus(response)
	if err == nil {
		body := &guardedReader{body: response.Body, idleTimer: idleTimer}
		err = readEvents(body, reply, m.api.Format.NewEventHandler(reply))
	}
	if err == nil && m.api.HasInlineTags && request.ResponseSchema == nil {
		err = reply.extractInlineTags(request.Tools)
	}
	if err != nil {
		_ = response.Body.Close()
		release()
		if errors.Is(context.Cause(ctx), timeoutErr) {
			return nil, timeoutErr
		}
		return nil, err
	}
	// Draining the body makes the connection reusable. The caller need not wait for that.
	idleTimer.Reset(time.Second)
	go func() {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		release()
	}()
	return reply.build(Name(m.opts), request), nil
}

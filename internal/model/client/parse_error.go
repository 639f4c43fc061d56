package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// errorBody is the union of the services' error objects. Most nest it under "error".
type errorBody struct {
	Error              json.RawMessage
	Message, Detail    string
	Code, Type, Status json.RawMessage
	Metadata           struct{ Raw json.RawMessage }         // OpenRouter
	Details            []struct{ Reason, RetryDelay string } // Gemini
}

// checkStatus returns the error that the response's status and body describe, or nil for a 2xx status.
func checkStatus(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is reported even without a body
	body = bytes.TrimSpace(body)
	e := &Error{
		Status:     response.StatusCode,
		Message:    cmp.Or(string(body), http.StatusText(response.StatusCode)),
		retryAfter: parseRetryAfter(response.Header),
	}
	e.parseBody(body)
	e.classify(e.Status)
	return e
}

// ParseErrorEvent returns the error that an error object within a stream describes.
func ParseErrorEvent(event Event) error {
	e := &Error{Message: string(event)}
	status, _ := strconv.Atoi(DecodeText(e.parseBody(event).Code))
	switch {
	case status >= 400 && status < 600:
	case e.ContainsAny("rate_limit"):
		status = http.StatusTooManyRequests
	case e.ContainsAny("overloaded", "server_error", "api_error", "timeout", "unavailable"):
		status = http.StatusServiceUnavailable
	case e.ContainsAny("authentication_error"):
		status = http.StatusUnauthorized
	}
	e.classify(status)
	return e
}

func isErrorEvent(event Event) bool {
	fields := DecodeLenient[struct {
		Error json.RawMessage
		Type  string
	}](event)
	return fields.Type == "error" || IsObject(fields.Error) || DecodeLenient[string](fields.Error) != ""
}

func parseRetryAfter(header http.Header) *time.Duration {
	retryAfter := header.Get("Retry-After")
	for _, duration := range []string{header.Get("Retry-After-Ms") + "ms", retryAfter + "s"} {
		if delay, err := time.ParseDuration(duration); err == nil {
			return new(max(delay, 0))
		}
	}
	if date, err := http.ParseTime(retryAfter); err == nil {
		return new(max(time.Until(date), 0))
	}
	return nil
}

// parseBody sets e's message, code and retry delay from data, and returns the innermost error object.
func (e *Error) parseBody(data json.RawMessage) errorBody {
	if items := DecodeLenient[[]json.RawMessage](data); len(items) > 0 { // Gemini's OpenAI-compatible endpoint
		data = items[0]
	}
	body := DecodeLenient[errorBody](data)
	if IsObject(body.Error) {
		body = DecodeLenient[errorBody](body.Error)
	}
	e.Message = cmp.Or(body.Message, DecodeLenient[string](body.Error), body.Detail, e.Message)
	if upstreamMessage := DecodeText(body.Metadata.Raw); upstreamMessage != "" {
		e.Message += ": " + upstreamMessage
	}
	e.code = fmt.Sprintf("code=%s %s %s", DecodeText(body.Code), DecodeText(body.Type), DecodeText(body.Status))
	for _, detail := range body.Details {
		e.code += " " + detail.Reason
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil && e.retryAfter == nil {
			e.retryAfter = new(max(delay, 0))
		}
	}
	return body
}

// classify sets e's sentinel error or retry limit from status and the service's wording.
func (e *Error) classify(status int) {
	switch {
	case status == http.StatusUnauthorized || e.ContainsAny("api_key_invalid", "invalid_api_key"):
		e.sentinel = llm.ErrKeyRejected
	case e.ContainsAny("#token-limit"): // Qwen reports its per-minute limit with the code insufficient_quota
		e.MaxRetries = maxRateLimitRetries
	case status == http.StatusPaymentRequired || e.ContainsAny(
		"insufficient_quota", "billing_error", "insufficient balance", "credit balance", "spend limit", "spend cap",
		"exceeded_current_quota", "arrearage", "余额不足"):
		e.sentinel = llm.ErrNoCredit
	case status == http.StatusRequestEntityTooLarge || e.ContainsAny(
		"context_length_exceeded", "maximum context length", "exceeds the context window", "prompt is too long",
		"prompt too long", "exceeds the maximum number of tokens", "than the context length",
		"exceeds the context length", "exceed_context_size", "exceeds the available context", "range of input length",
		"exceeded model token limit", "exceeds max length", "exceed context limit", "code=1261 "):
		e.sentinel = llm.ErrContextOverflow
	case status == http.StatusTooManyRequests:
		e.MaxRetries = maxRateLimitRetries
	case status == http.StatusRequestTimeout ||
		status >= 500 && status != http.StatusNotImplemented && !e.ContainsAny("--jinja"):
		e.MaxRetries = maxOverloadRetries
	}
}

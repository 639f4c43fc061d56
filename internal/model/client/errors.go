package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

// An Error is a failure of a model service or of the connection to it.
type Error struct {
	Status     int // HTTP status; 0 for a failure before or within a stream
	Message    string
	MaxRetries int // 0 if a retry cannot succeed

	code       string         // the service's error code, type and status, concatenated
	sentinel   error          // one of the errors of package llm, or nil
	retryAfter *time.Duration // nil if the service requested no delay
}

// A service that reports overload is retried more often than one that is unreachable or interrupts its stream.
const (
	maxRateLimitRetries  = 8 // the backoff totals more than the one-minute window of a rate limit
	maxOverloadRetries   = 4
	maxConnectionRetries = 2
)

const htmlResponseMessage = "the response is an HTML page, not a model reply: check the base URL"

func (e *Error) Error() string {
	message := e.Message
	if e.Status != 0 {
		message += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.sentinel != nil {
		return e.sentinel.Error() + ": " + message
	}
	return message
}

func (e *Error) Unwrap() error { return e.sentinel }

// ContainsAny reports whether the error's code or message contains any of the lowercase substrings.
func (e *Error) ContainsAny(substrings ...string) bool {
	lowercase := strings.ToLower(e.code + " " + e.Message)
	return slices.ContainsFunc(substrings, func(s string) bool { return strings.Contains(lowercase, s) })
}

// isRejection reports whether the request's content may have caused the error. llama.cpp uses status 500 for that.
func (e *Error) isRejection() bool {
	return e.sentinel == nil && slices.Contains([]int{400, 404, 415, 422, 500}, e.Status)
}

// IsMissingEndpoint reports whether err means that the server lacks the requested path, as opposed to the model.
func IsMissingEndpoint(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch e.Status {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		if !e.ContainsAny("model_not_found", "model ", "模型") {
			return true
		}
	}
	// Some proxies serve their home page at unknown paths, and LM Studio returns an error with status 200.
	return e.Message == htmlResponseMessage || e.ContainsAny("unexpected endpoint")
}

// NewIncompleteError returns the retryable error for a reply that ended abnormally.
func NewIncompleteError(reason string) error {
	return &Error{Message: "the reply is incomplete: " + reason, MaxRetries: maxConnectionRetries}
}

// NewOverflowError returns the error for a request that is known to exceed the context window.
func NewOverflowError(reason string) error {
	return &Error{Message: reason, sentinel: llm.ErrContextOverflow}
}

// sanitizeError converts err to an Error whose message is one printable line that does not contain apiKey.
func sanitizeError(err error, apiKey string) *Error {
	sanitized := Error{Message: err.Error()}
	if serviceErr, ok := errors.AsType[*Error](err); ok {
		sanitized = *serviceErr
	} else if urlErr, ok := errors.AsType[*url.Error](err); ok {
		sanitized = newConnectionError(urlErr)
	}
	if len(apiKey) >= 4 { // a shorter key is a placeholder and occurs in ordinary words
		sanitized.Message = strings.ReplaceAll(sanitized.Message, apiKey, "[key]")
	}
	sanitized.Message = text.FormatLine(text.SummarizeHTML(sanitized.Message), 1000)
	return &sanitized
}

// newConnectionError reports only the host of urlErr, because the rest of a URL can contain a secret.
func newConnectionError(urlErr *url.Error) Error {
	host := "the service"
	if parsed, err := url.Parse(urlErr.URL); err == nil && parsed.Host != "" {
		host = parsed.Host
	}
	e := Error{Message: fmt.Sprintf("cannot reach %s: %v", host, urlErr.Err), MaxRetries: maxConnectionRetries}
	dnsErr, _ := errors.AsType[*net.DNSError](urlErr)
	certificateErr, _ := errors.AsType[*tls.CertificateVerificationError](urlErr)
	if certificateErr != nil || dnsErr != nil && dnsErr.IsNotFound {
		e.MaxRetries = 0
	}
	return e
}

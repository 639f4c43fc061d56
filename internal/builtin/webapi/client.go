// Package webapi is the HTTP client shared by the built-in servers that call a web service. It handles rate limits,
// retries and duplicate writes, and keeps URLs, which may contain secrets, out of errors.
package webapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/version"
)

const (
	// MaxResponseBytes is the default limit on the bytes read from a response body.
	MaxResponseBytes = 16_000_000
	// maxFailureRetries limits the retries of an idempotent request after a 5xx status or a lost response.
	maxFailureRetries = 2
	retryBackoff      = 200 * time.Millisecond
	// maxRateLimitRetries limits the retries after a rate limit. Services may ban a token that keeps retrying.
	maxRateLimitRetries = 5
)

// ErrNoResponse marks a request that was sent and may have taken effect, but whose outcome is unknown.
var ErrNoResponse = errors.New("no valid response")

// A Request is one HTTP request to a service.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Idempotent allows a retry after a failure with an unknown outcome.
	Idempotent bool
	// RateLimitBucket identifies the rate limit that the request counts against.
	RateLimitBucket string
	// MaxResponseBytes overrides the package constant if it is not 0.
	MaxResponseBytes int
}

// A Client sends requests to one service.
type Client struct {
	// Service is the name used in error messages.
	Service string
	HTTP    *http.Client
	// GetRateLimitDelay returns the delay that a rate limit response requests, or 0 for any other. It may be nil.
	GetRateLimitDelay func(*Response) time.Duration

	blockedUntil sync.Map // RateLimitBucket -> time.Time
}

// Do sends request. A rate-limited request is retried after the requested delay. A request that may have taken
// effect is retried only if it is idempotent.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	failureCount, rateLimitCount := 0, 0
	for {
		if resetTime, ok := c.blockedUntil.Load(request.RateLimitBucket); ok {
			if err := waitForRateLimit(ctx, c.Service, time.Until(resetTime.(time.Time))); err != nil {
				return nil, err
			}
		}
		response, err := c.sendOnce(ctx, request)
		var delay time.Duration
		if err == nil && c.GetRateLimitDelay != nil {
			delay = c.GetRateLimitDelay(response)
		}
		if delay > 0 {
			c.blockedUntil.Store(request.RateLimitBucket, time.Now().Add(delay))
			rateLimitCount++
			if rateLimitCount > maxRateLimitRetries {
				return nil, newRateLimitError(c.Service, delay)
			}
			continue
		}
		failed := errors.Is(err, ErrNoResponse) || err == nil && response.Status >= http.StatusInternalServerError
		if !failed || !request.Idempotent || failureCount == maxFailureRetries {
			return response, err
		}
		failureCount++
		if err := Sleep(ctx, time.Duration(failureCount)*retryBackoff); err != nil {
			return nil, err
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, request Request) (*Response, error) {
	httpRequest, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return nil, fmt.Errorf("cannot build a request to %s: %w", c.Service, StripURL(err))
	}
	httpRequest.Header.Set("User-Agent", "patchbay/"+version.String())
	maps.Copy(httpRequest.Header, request.Header)
	response, err := c.HTTP.Do(httpRequest)
	if opErr, ok := errors.AsType[*net.OpError](err); ok && (opErr.Op == "dial" || opErr.Op == "proxyconnect") {
		return nil, fmt.Errorf("cannot connect to %s at %s: %w", c.Service, httpRequest.URL.Host, opErr)
	}
	if err != nil {
		return nil, fmt.Errorf("%w from %s: %w", ErrNoResponse, c.Service, StripURL(err))
	}
	defer response.Body.Close()
	maxBytes := cmp.Or(request.MaxResponseBytes, MaxResponseBytes)
	capacity := min(max(response.ContentLength, 0), int64(maxBytes)) + bytes.MinRead
	body := bytes.NewBuffer(make([]byte, 0, capacity))
	if _, err := body.ReadFrom(io.LimitReader(response.Body, int64(maxBytes)+1)); err != nil {
		return nil, fmt.Errorf("%w from %s: reading the body: %w", ErrNoResponse, c.Service, err)
	}
	return &Response{
		Status:    response.StatusCode,
		Header:    response.Header,
		Body:      body.Bytes()[:min(body.Len(), maxBytes)],
		Truncated: body.Len() > maxBytes,
		URL:       response.Request.URL,
	}, nil
}

package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// An Endpoint is the URL of a remote server, with the headers and the transport for requests to it.
type Endpoint struct {
	URL       string
	Header    http.Header
	Transport http.RoundTripper
}

// A StatusError is an HTTP response that contains no JSON-RPC response.
type StatusError struct {
	Code int
	Body string
}

func (e *StatusError) Error() string {
	message := fmt.Sprintf("answered HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Body != "" {
		message += ": " + text.FormatLine(text.SummarizeHTML(e.Body), 300)
	}
	return message
}

// readStatusError reads and closes the body of an unsuccessful response.
func readStatusError(resp *http.Response) *StatusError {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	return &StatusError{resp.StatusCode, string(body)}
}

func (e *Endpoint) sendRequest(
	ctx context.Context, method, target string, body []byte, headers ...http.Header,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	req.Header.Set("Accept", "text/event-stream")
	if method == http.MethodPost {
		req.Header.Set("Accept", "application/json, text/event-stream")
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, e.Header)
	for _, header := range headers {
		maps.Copy(req.Header, header)
	}
	resp, err := (&http.Client{Transport: e.Transport, CheckRedirect: checkRedirect}).Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // url.Error includes the URL, which may contain a secret
	}
	return resp, err
}

// checkRedirect rejects a redirect that would send the headers and the body to another origin.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > 5 {
		return errors.New("redirects more than 5 times")
	}
	if !isSameOrigin(req.URL, via[0].URL) || req.Method != via[0].Method {
		return fmt.Errorf("redirects to %s://%s%s; if that is correct, use it as the server's URL",
			req.URL.Scheme, req.URL.Host, req.URL.EscapedPath())
	}
	return nil
}

func isSameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

func isEventStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}

// ReadBody reads an HTTP body of at most MaxMessage bytes. size is its Content-Length, or -1.
func ReadBody(body io.Reader, size int64) ([]byte, error) {
	const maxPreallocation = 1 << 20 // a larger buffer grows as the data arrives
	if size > MaxMessage {
		return nil, ErrTooLarge
	}
	if 0 <= size && size <= maxPreallocation {
		data := make([]byte, size)
		_, err := io.ReadFull(body, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(body, MaxMessage+1))
	if len(data) > MaxMessage {
		return nil, ErrTooLarge
	}
	return data, err
}

// NewTransport returns an HTTP transport whose connection pool is sized for many concurrent calls.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		// A POST that fails on a connection that the server just closed cannot be retried,
		// so this is shorter than the five-second keep-alive timeout of Node and uvicorn.
		IdleConnTimeout: 4 * time.Second,
	}
}

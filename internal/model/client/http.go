package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
	"github.com/patchbay-mcp/patchbay/internal/version"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	maxRedirects  = 5
	maxReplays    = 3
	fetchTimeout  = 10 * time.Second
	maxFetchBytes = 64 << 20
)

// getHTTPClient returns opts.HTTPClient or a client that follows only same-origin redirects, so that no other
// origin receives the API key.
func getHTTPClient(opts llm.Options) *http.Client {
	if opts.HTTPClient != nil {
		return opts.HTTPClient
	}
	return &http.Client{CheckRedirect: func(next *http.Request, previous []*http.Request) error {
		origin := previous[0].URL
		if len(previous) > maxRedirects || next.URL.Host != origin.Host || next.URL.Scheme != origin.Scheme {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// Bearer returns a header with apiKey as the bearer token, or an empty header if apiKey is empty.
func Bearer(apiKey string) http.Header {
	if apiKey == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + apiKey}}
}

// Do posts body as JSON to path, which is relative to opts.BaseURL. If body is nil, it sends a GET request.
func Do(ctx context.Context, opts llm.Options, path string, header http.Header, body any) (*http.Response, error) {
	base, baseErr := url.Parse(opts.BaseURL)
	relativeURL, err := url.Parse("./" + path)
	if baseErr != nil || err != nil || base.Host == "" {
		return nil, errors.New("the base URL is invalid")
	}
	if !opts.AllowPlainHTTP && (opts.APIKey != "" || base.User != nil) {
		if err := plainhttp.Check(ctx, base, os.Getenv); err != nil {
			return nil, err
		}
	}
	endpoint := base.JoinPath(relativeURL.EscapedPath())
	if endpoint.RawQuery != "" && relativeURL.RawQuery != "" {
		endpoint.RawQuery += "&"
	}
	endpoint.RawQuery += relativeURL.RawQuery

	method := http.MethodGet
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, method, endpoint.String(), &encoded)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "patchbay/"+version.String())
	return sendWithReplay(getHTTPClient(opts), request)
}

// sendWithReplay sends request again, without delay, if a reused connection fails before any response. net/http does
// so for only some of the errors that a closed connection causes.
func sendWithReplay(httpClient *http.Client, request *http.Request) (*http.Response, error) {
	for replayCount := 0; ; replayCount++ {
		var isReplayable atomic.Bool
		attempt := request.Clone(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
			GotConn:              func(info httptrace.GotConnInfo) { isReplayable.Store(info.Reused) },
			GotFirstResponseByte: func() { isReplayable.Store(false) },
		}))
		attempt.Body, _ = request.GetBody() // an in-memory body cannot fail
		response, err := httpClient.Do(attempt)
		if err == nil || !isReplayable.Load() || request.Context().Err() != nil || replayCount == maxReplays {
			return response, err
		}
	}
}

// FetchJSON sends a request like Do, with fetchTimeout, and decodes the response with DecodeLenient.
func FetchJSON[T any](ctx context.Context, opts llm.Options, path string, header http.Header, body any) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var zero T
	response, err := Do(ctx, opts, path, header, body)
	if err != nil {
		return zero, sanitizeError(err, opts.APIKey)
	}
	defer response.Body.Close()
	data, err := readJSONResponse(response)
	if err != nil {
		return zero, sanitizeError(err, opts.APIKey)
	}
	return DecodeLenient[T](data), nil
}

func readJSONResponse(response *http.Response) ([]byte, error) {
	if err := checkStatus(response); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxFetchBytes))
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		return nil, &Error{Message: htmlResponseMessage}
	case !json.Valid(data):
		return nil, errors.New("the response is not valid JSON")
	case isErrorEvent(data): // LM Studio sends errors with status 200
		return nil, ParseErrorEvent(data)
	}
	return data, nil
}

package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	apiVersion    = "2022-11-28"
	jsonMediaType = "application/vnd.github+json"
	tokenHelp     = "create one at https://github.com/settings/personal-access-tokens with the Issues permission " +
		"(and Contents and Pull requests, to read those), and set GITHUB_TOKEN"
)

var errNotFound = errors.New("a private repository that the token cannot access also returns 404")

type client struct {
	api            webapi.Client
	baseURL, token string
	// allowedRepo is the value of --repo, as OWNER/NAME. If it is empty, every repository is allowed.
	allowedRepo string

	commentDeduplicator webapi.Deduplicator[addedComment]
}

// An apiRequest is a request to a path relative to the base URL. An empty method means GET.
type apiRequest struct {
	method, path string
	query        url.Values
	accept       string
	body         any
}

// send sends request and decodes a successful response into target, unless target is nil.
func (c *client) send(ctx context.Context, request apiRequest, target any) (*webapi.Response, error) {
	if c.token == "" {
		return nil, errors.New("no GitHub token: " + tokenHelp)
	}
	httpRequest, err := c.buildRequest(request)
	if err != nil {
		return nil, err
	}
	response, err := c.api.Do(ctx, httpRequest)
	if err != nil {
		return nil, err
	}
	if response.Status >= http.StatusMultipleChoices {
		return nil, c.newStatusError(response, request)
	}
	if target == nil {
		return response, nil
	}
	if err := webapi.DecodeJSON(response.Body, target); err != nil {
		return nil, fmt.Errorf("%w from GitHub (check GITHUB_API_URL): %s",
			webapi.ErrNoResponse, text.FormatLine(err.Error(), 200))
	}
	return response, nil
}

// buildRequest adds the base URL and the headers to request, and omits its empty query parameters.
func (c *client) buildRequest(request apiRequest) (httpRequest webapi.Request, err error) {
	httpRequest = webapi.Request{
		Method:     cmp.Or(request.method, http.MethodGet),
		URL:        c.baseURL + request.path,
		Idempotent: request.method == "",
		Header: http.Header{
			"Authorization":        {"Bearer " + c.token},
			"Accept":               {cmp.Or(request.accept, jsonMediaType)},
			"X-Github-Api-Version": {apiVersion},
		},
	}
	if strings.HasPrefix(request.path, "/search/") {
		httpRequest.RateLimitBucket = request.path
	}
	for name := range request.query {
		if request.query.Get(name) == "" {
			request.query.Del(name)
		}
	}
	if len(request.query) > 0 {
		httpRequest.URL += "?" + request.query.Encode()
	}
	if request.body != nil {
		httpRequest.Header.Set("Content-Type", "application/json")
		httpRequest.Body, err = webapi.EncodeJSON(request.body)
	}
	return httpRequest, err
}

func getRateLimitDelay(response *webapi.Response) time.Duration {
	if response.Status != http.StatusForbidden && response.Status != http.StatusTooManyRequests {
		return 0
	}
	if delay := response.RetryAfter(); delay > 0 {
		return delay
	}
	resetTime, err := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	if err == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
		return response.DelayUntil(time.Unix(resetTime, 0))
	}
	if response.Status == http.StatusTooManyRequests || strings.Contains(parseErrorMessage(response), "rate limit") {
		return time.Minute
	}
	return 0
}

// parseErrorMessage joins the message and the validation errors in the body of an error response.
func parseErrorMessage(response *webapi.Response) string {
	getString := func(object []byte, key string) string { return rawjson.String(rawjson.Get(object, key)) }
	message := cmp.Or(getString(response.Body, "message"), http.StatusText(response.Status))
	for _, detail := range rawjson.Items(rawjson.Get(response.Body, "errors")) {
		fieldError := getString(detail, "field") + " is " + getString(detail, "code")
		message += "; " + cmp.Or(rawjson.String(detail), getString(detail, "message"), fieldError)
	}
	return message
}

// isVersionError reports whether a 410 response concerns the API version rather than the resource.
func isVersionError(response *webapi.Response) bool {
	return bytes.Contains(bytes.ToLower(response.Body), []byte("version")) || response.Header.Get("Sunset") != ""
}

// newStatusError returns an error that states the cause of an error response and how to fix it.
func (c *client) newStatusError(response *webapi.Response, request apiRequest) error {
	cause := text.FormatLine(strings.ReplaceAll(parseErrorMessage(response), c.token, "[token]"), 1000)
	message := fmt.Sprintf("GitHub returned %d for %s: %s", response.Status, request.path, cause)
	switch status := response.Status; {
	case status < http.StatusBadRequest:
		message += ". The repository or issue has moved: use its new name"
	case status == http.StatusUnauthorized:
		message += ". The token is invalid or has expired: " + tokenHelp
	case status == http.StatusForbidden:
		permissions := response.Header.Get("X-Accepted-Github-Permissions")
		message += ". Grant the token " + cmp.Or(permissions, "the required permission")
	case status == http.StatusNotFound:
		return fmt.Errorf("%s. Check the names; %w", message, errNotFound)
	case status == http.StatusGone && !strings.Contains(strings.ToLower(cause), "issue") && isVersionError(response):
		message += ". GitHub no longer supports API version " + apiVersion + ": upgrade Patchbay"
	case status == http.StatusGone:
		message += ". The issue was deleted, or issues are disabled in the repository's settings"
	case status >= http.StatusInternalServerError && request.method != "":
		return fmt.Errorf("%w: %s", webapi.ErrNoResponse, message)
	}
	return errors.New(message)
}

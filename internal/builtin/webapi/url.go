package webapi

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// MaxRedirects is the maximum length of a redirect chain.
const MaxRedirects = 10

// ParseURL parses an absolute HTTP or HTTPS URL. The error omits rawURL, which may contain a secret.
func ParseURL(rawURL string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("expected a URL that starts with https:// or http://")
	}
	return parsed, nil
}

// IsSameOrigin reports whether a and b have the same scheme, host and port.
func IsSameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// FollowSameOriginRedirects is a redirect policy that requires the same origin and method. By default, net/http
// turns a redirected POST into a GET, whose status 200 would be taken for a successful write.
func FollowSameOriginRedirects(request *http.Request, via []*http.Request) error {
	if len(via) >= MaxRedirects || request.Method != via[0].Method || !IsSameOrigin(request.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// RejectRedirects is a redirect policy that follows no redirect.
func RejectRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// StripURL removes the URL from a *url.Error, because its path or query may contain a secret.
func StripURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

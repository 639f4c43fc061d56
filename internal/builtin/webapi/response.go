package webapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A Response is an HTTP response whose body has been read.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Truncated reports that Body was truncated to the size limit.
	Truncated bool
	// URL is the final URL, after redirects.
	URL *url.URL
}

// DecodeJSON decodes data into target. It accepts unpaired surrogates and duplicate keys, so that one malformed
// string does not invalidate a whole page of results.
func DecodeJSON(data []byte, target any) error {
	return json.Unmarshal(data, target, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// EncodeJSON encodes value without HTML escapes. Invalid UTF-8 is replaced with U+FFFD.
func EncodeJSON(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}

// NextPageURL returns the target of the Link header with rel="next", or "".
func (r *Response) NextPageURL() string {
	for _, header := range r.Header.Values("Link") {
		for link := range strings.SplitSeq(header, "<") {
			target, params, _ := strings.Cut(link, ">")
			if strings.Contains(strings.ReplaceAll(params, `"`, ""), "rel=next") {
				return target
			}
		}
	}
	return ""
}

// RetryAfter returns the delay in the Retry-After header, at least one second, or 0 if the header is absent.
func (r *Response) RetryAfter() time.Duration {
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second)
	}
	if retryAt, err := http.ParseTime(value); err == nil {
		return r.DelayUntil(retryAt)
	}
	return 0
}

// DelayUntil returns the duration from the response's Date header to deadline, at least one second.
func (r *Response) DelayUntil(deadline time.Time) time.Duration {
	now, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(deadline.Sub(now), time.Second)
}

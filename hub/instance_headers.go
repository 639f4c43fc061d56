package hub

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const claimPrefix = "${user:"

// IdentifyInstances returns a string that differs between two callers of one principal if they would use different
// instances of a server, and might therefore see different tools.
func (h *Hub) IdentifyInstances(caller *Caller) string {
	var identity string
	for _, u := range h.config.Load().servers {
		headers, _ := u.buildCallerHeaders(caller)
		identity += formatHeaders(headers)
	}
	return identity
}

// buildCallerHeaders returns the headers of s whose values come from caller, or nil if there are none.
func (s *Server) buildCallerHeaders(caller *Caller) (headers map[string]string, err error) {
	set := func(name, value string) {
		if headers == nil {
			headers = map[string]string{}
		}
		headers[http.CanonicalHeaderKey(name)] = value
	}
	for _, name := range s.ForwardHeaders {
		value := strings.Join(caller.Header.Values(name), ", ")
		_, token, _ := strings.Cut(caller.Header.Get("Authorization"), " ")
		if token = strings.TrimSpace(token); token != "" && strings.Contains(value, token) {
			return nil, fmt.Errorf("the header %s contains the caller's gateway token, which is never forwarded", name)
		}
		if value != "" {
			set(name, value)
		}
	}
	for name, template := range s.Headers {
		if strings.Contains(template, claimPrefix) {
			value, err := expandClaims(template, caller.Claims)
			if err != nil {
				return nil, fmt.Errorf("the header %s %w", name, err)
			}
			set(name, value)
		}
	}
	return headers, nil
}

// expandClaims replaces each ${user:CLAIM} or ${user:CLAIM:-DEFAULT} in template. It does not rescan the values.
func expandClaims(template string, claims []byte) (string, error) {
	var expanded strings.Builder
	for {
		literal, rest, found := strings.Cut(template, claimPrefix)
		expanded.WriteString(literal)
		if !found {
			return expanded.String(), nil
		}
		var reference string
		reference, template, _ = strings.Cut(rest, "}")
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		value := formatClaim(rawjson.GetDotted(claims, strings.TrimSpace(name)))
		switch {
		case strings.ContainsFunc(value, unicode.IsControl):
			return "", fmt.Errorf("cannot contain the claim %q, which has a control character", name)
		case value == "" && !hasFallback:
			return "", fmt.Errorf("requires a gateway caller that has the claim %q", name)
		case value == "":
			value = fallback
		}
		expanded.WriteString(value)
	}
}

// formatClaim returns a string's text, the comma-separated items of an array, or the JSON of any other value.
func formatClaim(value []byte) string {
	switch {
	case rawjson.IsString(value):
		return rawjson.String(value)
	case len(value) == 0 || string(value) == "null":
		return ""
	case value[0] != '[':
		return string(value)
	}
	var items []string
	for _, item := range rawjson.Items(value) {
		items = append(items, formatClaim(item))
	}
	return strings.Join(items, ",")
}

// formatHeaders returns a fixed-size digest of headers, or "" if there are none.
func formatHeaders(headers map[string]string) string {
	if headers == nil {
		return ""
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", headers)) // fmt sorts the keys
	return string(digest[:])
}

// mergeHeaders returns configured with the values of overrides, whose names are canonical.
func mergeHeaders(configured, overrides map[string]string) map[string]string {
	merged := map[string]string{}
	for _, headers := range []map[string]string{configured, overrides} {
		for name, value := range headers {
			merged[http.CanonicalHeaderKey(name)] = value
		}
	}
	return merged
}

package appframe

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
)

// A View is the HTML of an MCP App and the external origins that its resource declares.
type View struct {
	HTML string
	csp  declaredDomains
}

// declaredDomains is a resource's _meta.ui.csp.
type declaredDomains struct {
	Connect  []string `json:"connectDomains"`
	Resource []string `json:"resourceDomains"`
	Frame    []string `json:"frameDomains"`
	BaseURI  []string `json:"baseUriDomains"`
}

// ParseView returns the view in result, the result of resources/read.
func ParseView(result []byte) (View, error) {
	var parsed struct {
		Contents []struct {
			MimeType, Text string
			Blob           []byte
			Meta           struct{ UI struct{ CSP declaredDomains } } `json:"_meta"`
		}
	}
	if err := json.Unmarshal(result, &parsed); err != nil {
		return View{}, fmt.Errorf("invalid resource: %w", err)
	}
	for _, content := range parsed.Contents {
		mediaType, params, _ := mime.ParseMediaType(content.MimeType)
		if mediaType == "text/html" && params["profile"] == "mcp-app" {
			view := View{content.Text + string(content.Blob), content.Meta.UI.CSP}
			return view, view.validateDomains()
		}
	}
	return View{}, errors.New(`the resource has no content with mimeType "text/html;profile=mcp-app"`)
}

// ListDomains returns all declared origins, sorted, or nil if there are none.
func (v View) ListDomains() []string {
	domains := slices.Concat(v.csp.Connect, v.csp.Resource, v.csp.Frame, v.csp.BaseURI)
	return slices.Compact(slices.Sorted(slices.Values(domains)))
}

// validateDomains rejects anything but a CSP host source, so that a domain cannot add a keyword or a directive.
func (v View) validateDomains() error {
	hostSource := regexp.MustCompile(`^((https?|wss?)://)?(\*\.)?[\w-]+(\.[\w-]+)*(:(\d+|\*))?(/[\w./~%@-]*)?$`)
	for _, domain := range v.ListDomains() {
		if !hostSource.MatchString(domain) {
			return fmt.Errorf("_meta.ui.csp contains %q; expected an origin such as https://api.example.com", domain)
		}
	}
	return nil
}

// buildPolicy returns the Content-Security-Policy of the proxy, which the view inherits.
func (v View) buildPolicy(hostOrigin string) string {
	orNone := func(domains []string) string {
		if len(domains) == 0 {
			return "'none'"
		}
		return strings.Join(domains, " ")
	}
	resources := strings.Join(v.csp.Resource, " ")
	return strings.Join([]string{
		"default-src 'none'",
		"script-src 'self' 'unsafe-inline' " + resources,
		"style-src 'unsafe-inline' " + resources,
		"img-src data: blob: " + resources,
		"font-src data: " + resources,
		"media-src data: blob: " + resources,
		"connect-src " + orNone(v.csp.Connect),
		"frame-src " + orNone(v.csp.Frame),
		"base-uri " + orNone(v.csp.BaseURI),
		"form-action 'none'",
		"frame-ancestors " + hostOrigin,
	}, "; ")
}

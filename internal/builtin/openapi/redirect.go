package openapi

import (
	"context"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

// credentialsKey is the context key of the credentials that a request carries.
type credentialsKey struct{}

// redirectWithoutCredentials is a redirect policy that lets GET and HEAD cross origins, as downloads require, but
// removes custom headers and query credentials. net/http removes only Authorization and Cookie.
func redirectWithoutCredentials(request *http.Request, via []*http.Request) error {
	changesMethod := request.Method != via[len(via)-1].Method && request.Response.StatusCode != http.StatusSeeOther
	if len(via) >= webapi.MaxRedirects || changesMethod {
		return http.ErrUseLastResponse
	}
	isCrossOrigin := func(previous *http.Request) bool { return !webapi.IsSameOrigin(previous.URL, request.URL) }
	if !slices.ContainsFunc(via, isCrossOrigin) {
		return nil
	}
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return http.ErrUseLastResponse
	}
	request.Header = http.Header{"Accept": request.Header["Accept"], "User-Agent": request.Header["User-Agent"]}
	// A redirect often preserves the query, including an API key.
	query := request.URL.Query()
	for name := range query {
		if isQueryCredential(request.Context(), name) {
			query.Del(name)
			request.URL.RawQuery = query.Encode()
		}
	}
	return nil
}

func isQueryCredential(ctx context.Context, name string) bool {
	credentials, _ := ctx.Value(credentialsKey{}).([]credential)
	return slices.ContainsFunc(credentials, func(c credential) bool { return c.location == "query" && c.name == name })
}

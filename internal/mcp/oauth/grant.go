package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const grantClientCredentials = "client_credentials"

// authorize obtains an initial token, or one with additional scopes.
func (t *Transport) authorize(ctx context.Context, discovered discovery, stored *credentials) (*credentials, error) {
	// The credentials of a client that is registered with one issuer must not be sent to another.
	boundIssuer := cmp.Or(t.opts.Issuer, stored.Issuer)
	if t.opts.ClientID != "" && boundIssuer != "" && !isSameIssuer(boundIssuer, discovered.issuer) {
		return nil, fmt.Errorf("the server's issuer is now %s, but the client ID belongs to %s; "+
			"if the change is intended, log out and correct the config", discovered.issuer, boundIssuer)
	}
	next := &credentials{Issuer: discovered.issuer, Resource: discovered.resource, Scopes: discovered.scopes}
	if len(t.opts.Scopes) > 0 && !discovered.scopesRequired {
		next.Scopes = nil
	}
	next.Scopes = mergeUnique(t.opts.Scopes, next.Scopes)
	if isSameIssuer(stored.Issuer, discovered.issuer) {
		next.Scopes = mergeUnique(stored.Scopes, stored.RequiredScopes, next.Scopes)
	}
	if t.opts.Grant == grantClientCredentials {
		return t.authorizeClient(ctx, next)
	}
	return t.authorizeUser(ctx, discovered, next)
}

func (t *Transport) authorizeClient(ctx context.Context, next *credentials) (*credentials, error) {
	if t.opts.ClientID == "" || t.opts.ClientSecret == "" {
		return nil, errors.New(`the grant "client_credentials" requires a "clientId" and a "clientSecret"`)
	}
	metadata, err := auth.GetAuthServerMetadata(ctx, next.Issuer, t.newHTTPClient())
	if err != nil {
		return nil, err
	}
	next.ClientID, next.TokenURL = t.opts.ClientID, next.Issuer+"/token"
	if metadata != nil {
		next.TokenURL = metadata.TokenEndpoint
	}
	return t.renewToken(ctx, next)
}

// authorizeUser runs the SDK's client registration and authorization code flow, which checks PKCE, state and issuer.
func (t *Transport) authorizeUser(ctx context.Context, discovered discovery, next *credentials) (*credentials, error) {
	callback, err := listenForCallback(t.opts.CallbackPort)
	if err != nil {
		return nil, err
	}
	defer callback.close()
	settings := t.buildHandlerConfig(discovered.issuer, callback)
	settings.ScopeFilter = func([]string) []string { return next.Scopes }
	settings.NewTokenSource = func(
		_ context.Context, client *oauth2.Config, token *oauth2.Token,
	) (oauth2.TokenSource, error) {
		next = next.withToken(token)
		next.ClientID = client.ClientID
		next.TokenURL, next.AuthStyle = client.Endpoint.TokenURL, client.Endpoint.AuthStyle
		if t.opts.ClientID == "" {
			next.ClientSecret = client.ClientSecret
		}
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return nil, err
	}
	// The handler requires a 401 response as input, so build one that refers to the discovered metadata.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, discovered.resource, nil)
	if err != nil {
		return nil, err
	}
	rejection := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: http.NoBody}
	if discovered.metadataURL != "" {
		rejection.Header.Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", discovered.metadataURL))
	}
	if err := handler.Authorize(ctx, req, rejection); err != nil {
		if !callback.browserOpened && t.opts.ClientID == "" && ctx.Err() == nil {
			const hint = `if the service gave you a client ID, put it in the entry as "oauth": {"clientId": "…"}`
			return nil, fmt.Errorf("%w; %s", err, hint)
		}
		return nil, sanitizeTokenError(err)
	}
	return next, nil
}

// buildHandlerConfig returns the client registration and redirect settings for a login at issuer.
func (t *Transport) buildHandlerConfig(issuer string, callback *callbackServer) *auth.AuthorizationCodeHandlerConfig {
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: callback.url, Client: t.newHTTPClient(), RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(
			ctx context.Context, args *auth.AuthorizationArgs,
		) (*auth.AuthorizationResult, error) {
			loginURL, err := url.Parse(args.URL)
			if err != nil {
				return nil, err
			}
			if err := t.validateURL(loginURL); err != nil {
				return nil, err
			}
			return callback.awaitAuthorization(ctx, t.opts.Prompter, loginURL)
		},
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName: "Patchbay", RedirectURIs: []string{callback.url}, TokenEndpointAuthMethod: "none",
				GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
			},
		},
	}
	if t.opts.ClientID != "" {
		settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: t.opts.ClientID, Issuer: issuer}
		if t.opts.ClientSecret != "" {
			settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: t.opts.ClientSecret}
		}
	} else if t.opts.ClientMetadataURL != "" {
		settings.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: t.opts.ClientMetadataURL}
	}
	return settings
}

// renewToken obtains a new token without user interaction. If a login is required, the result has no token.
func (t *Transport) renewToken(ctx context.Context, creds *credentials) (*credentials, error) {
	// Refreshes also use clientcredentials, because oauth2's own refresh omits the resource parameter.
	request := clientcredentials.Config{
		ClientID: creds.ClientID, ClientSecret: cmp.Or(creds.ClientSecret, t.opts.ClientSecret),
		TokenURL: creds.TokenURL, AuthStyle: creds.AuthStyle, EndpointParams: url.Values{"resource": {creds.Resource}},
	}
	switch {
	case t.opts.Grant == grantClientCredentials:
		request.Scopes = creds.Scopes
	case creds.RefreshToken == "":
		return creds.withToken(&oauth2.Token{}), nil
	default:
		request.EndpointParams.Set("grant_type", "refresh_token")
		request.EndpointParams.Set("refresh_token", creds.RefreshToken)
	}
	if request.ClientSecret == "" {
		request.AuthStyle = oauth2.AuthStyleInParams
	}
	if t.opts.Grant == grantClientCredentials {
		return t.requestToken(ctx, request, creds)
	}
	return t.runRefresh(func() (*credentials, error) { return t.requestToken(ctx, request, creds) })
}

// requestToken sends request to the token endpoint, and returns creds with the resulting token.
func (t *Transport) requestToken(
	ctx context.Context, request clientcredentials.Config, creds *credentials,
) (*credentials, error) {
	// The request may consume a refresh token, so its response must be stored even if ctx is cancelled.
	token, err := request.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, t.newHTTPClient()))
	rejection, ok := errors.AsType[*oauth2.RetrieveError](err)
	if ok && t.opts.Grant != grantClientCredentials && isPermanentRejection(rejection) {
		return creds.withToken(&oauth2.Token{}), nil
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token: %w", sanitizeTokenError(err))
	}
	return creds.withToken(token), nil
}

// isPermanentRejection distinguishes an invalid refresh token from a transient error.
func isPermanentRejection(rejection *oauth2.RetrieveError) bool {
	if rejection.ErrorCode == "temporarily_unavailable" || rejection.ErrorCode == "server_error" {
		return false
	}
	status := rejection.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized ||
		status < 500 && rejection.ErrorCode == "invalid_grant"
}

// sanitizeTokenError omits the body of a token endpoint's error response, which may echo the credentials.
func sanitizeTokenError(err error) error {
	rejection, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	reason := cmp.Or(rejection.ErrorCode, rejection.Response.Status) + " " + rejection.ErrorDescription
	return fmt.Errorf("the authorization server returned %s", text.FormatLine(reason, 300))
}

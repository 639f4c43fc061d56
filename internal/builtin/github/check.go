package github

import (
	"context"
	"errors"
	"net/url"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// CheckCredentials verifies the token with one read and, with --repo, its access to that repository's issues.
// It returns a description of what it verified.
func CheckCredentials(ctx context.Context, options builtin.Options) (string, error) {
	config, err := parseConfig(options)
	if err != nil {
		return "", err
	}
	c := config.client
	if c.allowedRepo != "" {
		request := apiRequest{path: "/repos/" + c.allowedRepo + "/issues", query: url.Values{"per_page": {"1"}}}
		_, err = c.send(ctx, request, nil)
		return "the token can read the issues of " + c.allowedRepo, err
	}
	// This endpoint accepts every kind of token. An Enterprise Server without rate limits returns 404.
	_, err = c.send(ctx, apiRequest{path: "/rate_limit"}, nil)
	if errors.Is(err, errNotFound) {
		err = nil
	}
	return "GitHub accepts the token", err
}

package slack

import (
	"context"
	"net/url"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// CheckCredentials verifies the bot token, and returns a description of what it verified.
func CheckCredentials(ctx context.Context, options builtin.Options) (string, error) {
	c, err := newClient(options.Getenv)
	if err != nil {
		return "", err
	}
	if c.webhookURL != "" {
		return "a webhook is set; only posting would verify it", nil
	}
	return "Slack accepts the token", c.callMethod(ctx, "auth.test", url.Values{}, nil)
}

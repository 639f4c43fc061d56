package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const tokenHelp = "create an app at https://api.slack.com/apps, grant it the scopes chat:write, channels:read and " +
	"channels:history, install it, and set SLACK_BOT_TOKEN to its xoxb- token " +
	"(or set SLACK_WEBHOOK_URL, which can only post)"

// defaultRateLimitDelay applies to a rate limit response without a Retry-After header.
const defaultRateLimitDelay = 3 * time.Second

type client struct {
	api                    webapi.Client
	baseURL, token, teamID string
	webhookURL             string // set only if there is no token

	channelIDs         sync.Map    // channel name -> ID
	publicChannelsOnly atomic.Bool // the token lacks the scope to list private channels
	deduplicator       webapi.Deduplicator[writeResult]
}

// callMethod calls a Web API method and decodes the response into target, unless target is nil. The request is
// form-encoded, which every method accepts. Empty values are omitted.
func (c *client) callMethod(ctx context.Context, method string, form url.Values, target any) error {
	if c.token == "" {
		return errors.New("no Slack token: " + tokenHelp)
	}
	for name := range form {
		if form.Get(name) == "" {
			form.Del(name)
		}
	}
	response, err := c.api.Do(ctx, webapi.Request{
		Method: http.MethodPost,
		URL:    c.baseURL + method,
		Header: http.Header{
			"Authorization": {"Bearer " + c.token},
			"Content-Type":  {"application/x-www-form-urlencoded"},
		},
		Body:            []byte(form.Encode()),
		Idempotent:      method != "chat.postMessage",
		RateLimitBucket: method,
	})
	if err != nil {
		return err
	}
	if !isOK(response) {
		return newResponseError(response, getString(response.Body, "error"), c.token)
	}
	if target == nil {
		return nil
	}
	if err := webapi.DecodeJSON(response.Body, target); err != nil {
		return fmt.Errorf("%w from Slack: %s", webapi.ErrNoResponse, text.FormatLine(err.Error(), 200))
	}
	return nil
}

func isOK(response *webapi.Response) bool { return string(rawjson.Get(response.Body, "ok")) == "true" }

// getString returns the string at key in the JSON object, or "".
func getString(object []byte, key string) string { return rawjson.String(rawjson.Get(object, key)) }

func getRateLimitDelay(response *webapi.Response) time.Duration {
	isRateLimited := response.Status == http.StatusTooManyRequests
	if !isRateLimited && !isOK(response) {
		code := getString(response.Body, "error")
		isRateLimited = code == "ratelimited" || code == "rate_limited"
	}
	if !isRateLimited {
		return 0
	}
	return cmp.Or(response.RetryAfter(), defaultRateLimitDelay)
}

// An apiError is an error code of Slack's API.
type apiError struct{ code, neededScope string }

// newResponseError returns the error for a failed response. secret is redacted from code.
func newResponseError(response *webapi.Response, code, secret string) error {
	switch {
	case response.Status >= http.StatusInternalServerError || code == "fatal_error" || code == "internal_error":
		return fmt.Errorf("%w: Slack returned %d %s", webapi.ErrNoResponse, response.Status, text.FormatLine(code, 20))
	case code == "":
		return fmt.Errorf("the response (HTTP %d) is not from Slack's API: "+
			"check SLACK_API_URL, which usually ends in /api, or SLACK_WEBHOOK_URL", response.Status)
	}
	return &apiError{
		code:        text.FormatLine(strings.ReplaceAll(code, secret, "[secret]"), 100),
		neededScope: getString(response.Body, "needed"),
	}
}

func hasErrorCode(err error, code string) bool {
	apiErr, ok := errors.AsType[*apiError](err)
	return ok && apiErr.code == code
}

func (e *apiError) Error() string { return "Slack returned " + e.code + ": " + e.describeRemedy() }

func (e *apiError) describeRemedy() string {
	switch e.code {
	case "not_authed", "invalid_auth", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return "the token is invalid or has expired; " + tokenHelp
	case "missing_scope":
		return "add the scope " + text.FormatLine(e.neededScope, 200) +
			" under the app's OAuth & Permissions, and reinstall the app"
	case "channel_not_found":
		return "find the channel with slack_list_channels; a private channel is hidden until the bot is " +
			"added with /invite"
	case "not_in_channel":
		return "a member must add the bot to that channel with /invite"
	case "is_archived", "channel_is_archived":
		return "the channel is archived; choose another"
	case "restricted_action", "action_prohibited", "posting_to_general_channel_denied":
		return "the workspace does not allow the bot to post there; choose another channel or ask an admin"
	case "thread_not_found", "message_not_found", "bad_timestamp", "invalid_thread_ts":
		return "pass the message's ts exactly as slack_get_channel_history returns it"
	case "invalid_name":
		return "pass an emoji name, such as white_check_mark"
	case "user_not_found":
		return "pass an ID from slack_get_users"
	case "invalid_cursor":
		return "start again without a cursor"
	case "no_service", "no_team", "invalid_token", "no_active_hooks", "team_disabled":
		return "the webhook is no longer valid; create a new one under the app's Incoming Webhooks, " +
			"and set SLACK_WEBHOOK_URL"
	}
	return "see https://docs.slack.dev/reference/methods for this code"
}

package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

const (
	// maxTextLength is the maximum number of characters that one call posts, over all its parts.
	maxTextLength = 100_000
	// permalinkTimeout bounds the request for a posted message's link.
	permalinkTimeout = 5 * time.Second
)

type postArgs struct {
	channelArgs
	Text   string `json:"text" jsonschema:"Markdown"`
	Repeat bool   `json:"repeat,omitempty" jsonschema:"post it even if the same text was posted in the last 5 minutes"`
}

type replyArgs struct {
	postArgs
	ThreadTS string `json:"thread_ts" jsonschema:"the ts of the thread's first message"`
}

type writeResult struct {
	Summary   string `json:"summary"`
	OK        bool   `json:"ok"`
	Duplicate bool   `json:"duplicate,omitzero"`
	Permalink string `json:"permalink,omitempty"`
	Channel   string `json:"channel,omitempty"`
	TS        string `json:"ts,omitempty"`
	ThreadTS  string `json:"thread_ts,omitempty"`
	PartCount int    `json:"parts,omitzero"`
	Note      string `json:"note,omitempty"`

	requestedChannel string
}

func (c *client) postMessage(ctx context.Context, args postArgs) (*writeResult, error) {
	return c.postUnlessDuplicate(ctx, args, "")
}

func (c *client) replyToThread(ctx context.Context, args replyArgs) (*writeResult, error) {
	threadTS, err := normalizeTimestamp(args.ThreadTS)
	if err != nil {
		return nil, err
	}
	return c.postUnlessDuplicate(ctx, args.postArgs, threadTS)
}

// postUnlessDuplicate posts the message, or returns the result of the caller's recent identical post.
func (c *client) postUnlessDuplicate(ctx context.Context, args postArgs, threadTS string) (*writeResult, error) {
	channel := strings.TrimSpace(args.Channel)
	channelID, isCached := c.getCachedChannelID(channel)
	result, isDuplicate, err := c.deduplicator.Do(ctx, webapi.Write[writeResult]{
		Content: strings.TrimSpace(args.Text),
		HasSameTarget: func(previous writeResult) bool {
			hasSameName := normalizeChannelName(previous.requestedChannel) == normalizeChannelName(channel)
			hasSameID := isCached && previous.Channel == channelID
			return c.webhookURL != "" || (hasSameName || hasSameID) && previous.ThreadTS == threadTS
		},
		Repeat: args.Repeat,
		Send:   func() (writeResult, error) { return c.postParts(ctx, channel, threadTS, args.Text) },
	})
	if err != nil {
		return nil, err
	}
	result.Duplicate = isDuplicate
	result.Summary = "Done: the message is posted."
	if isDuplicate {
		result.Summary = "Done: this message is already posted and was not sent again."
	}
	if result.Permalink != "" {
		result.Summary += " Link: " + result.Permalink
	}
	return &result, nil
}

// postParts converts markdown to mrkdwn and posts it in one or more parts. The result describes the first part.
func (c *client) postParts(ctx context.Context, channel, threadTS, markdown string) (result writeResult, err error) {
	if length := utf8.RuneCountInString(markdown); length > maxTextLength {
		return result, fmt.Errorf("text has %d characters; the limit is %d: nothing was posted", length, maxTextLength)
	}
	parts := splitMessage(convertToMrkdwn(redact.Text(markdown)))
	if len(parts) == 0 {
		return result, errors.New("text is empty: nothing was posted")
	}
	sendPart := c.sendToChannel
	if c.webhookURL != "" {
		sendPart = c.sendToWebhook
	}
	result, err = sendPart(ctx, channel, threadTS, parts[0])
	if errors.Is(err, webapi.ErrNoResponse) {
		return result, fmt.Errorf("%w. The message may have been posted: check the channel before retrying", err)
	}
	if err != nil {
		return result, err
	}
	parentTS := cmp.Or(threadTS, result.TS)
	for i := 1; i < len(parts); i++ {
		if _, err := sendPart(ctx, cmp.Or(result.Channel, channel), parentTS, parts[i]); err != nil {
			return result, fmt.Errorf("only %d of %d parts were posted (thread_ts %q); the rest starts with %.80q: %w",
				i, len(parts), parentTS, unescapeText(parts[i]), err)
		}
	}
	if len(parts) > 1 {
		result.PartCount = len(parts)
		result.Note = cmp.Or(result.Note, "The text was split and continues in the thread.")
	}
	result.ThreadTS = threadTS
	result.requestedChannel = channel
	result.Permalink = c.fetchPermalink(ctx, result)
	return result, nil
}

// sendToChannel posts one message. chat.postMessage accepts a channel name, which avoids a lookup and the
// channels:read scope. The name is resolved only if Slack does not find it.
func (c *client) sendToChannel(ctx context.Context, channel, threadTS, text string) (result writeResult, err error) {
	channelID, isCached := c.getCachedChannelID(channel)
	form := url.Values{
		"channel":   {cmp.Or(channelID, "#"+normalizeChannelName(channel))},
		"text":      {text},
		"thread_ts": {threadTS},
		// A link preview would make Slack fetch a URL that the model chose.
		"unfurl_links": {"false"},
		"unfurl_media": {"false"},
	}
	err = c.callMethod(ctx, "chat.postMessage", form, &result)
	if !isCached && hasErrorCode(err, "channel_not_found") {
		if resolvedID, err := c.resolveChannelID(ctx, channel); err == nil {
			return c.sendToChannel(ctx, resolvedID, threadTS, text)
		}
	}
	if err != nil {
		return result, fmt.Errorf("posting to %s: %w", channel, err)
	}
	return result, nil
}

func (c *client) sendToWebhook(ctx context.Context, _, _, text string) (writeResult, error) {
	body, err := webapi.EncodeJSON(map[string]any{"text": text, "unfurl_links": false, "unfurl_media": false})
	if err != nil {
		return writeResult{}, err
	}
	response, err := c.api.Do(ctx, webapi.Request{
		Method: http.MethodPost,
		URL:    c.webhookURL,
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   body,
	})
	if err != nil {
		return writeResult{}, err
	}
	if response.Status != http.StatusOK {
		code := strings.TrimSpace(string(response.Body))
		if strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") != "" {
			code = "" // another server's error page, which may contain the secret URL
		}
		return writeResult{}, newResponseError(response, code, c.webhookURL)
	}
	return writeResult{OK: true, Note: "Posted to the webhook's own channel; channel_id is ignored."}, nil
}

// fetchPermalink returns the URL of message, or "" on failure: the post has succeeded regardless.
func (c *client) fetchPermalink(ctx context.Context, message writeResult) string {
	if message.TS == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, permalinkTimeout)
	defer cancel()
	var response struct {
		Permalink string `json:"permalink"`
	}
	form := url.Values{"channel": {message.Channel}, "message_ts": {message.TS}}
	_ = c.callMethod(ctx, "chat.getPermalink", form, &response)
	return response.Permalink
}

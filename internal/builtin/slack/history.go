package slack

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const defaultHistoryPageSize = 10

type reaction struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type sharedFile struct {
	Name string `json:"name"`
	URL  string `json:"permalink,omitempty"`
}

type messageFields struct {
	TS         string       `json:"ts"`
	User       string       `json:"user,omitempty"`
	Subtype    string       `json:"subtype,omitempty"`
	Text       string       `json:"text"`
	ThreadTS   string       `json:"thread_ts,omitempty"`
	ReplyCount int          `json:"reply_count,omitzero"`
	Reactions  []reaction   `json:"reactions,omitempty"`
	Files      []sharedFile `json:"files,omitempty"`
}

type rawMessage struct {
	messageFields
	Username   string `json:"username"`
	BotID      string `json:"bot_id"`
	BotProfile struct {
		Name string `json:"name"`
	} `json:"bot_profile"`
	Blocks      jsontext.Value `json:"blocks"`
	Attachments jsontext.Value `json:"attachments"`
}

type message struct {
	messageFields
	BotName string `json:"bot,omitempty"`
	Time    string `json:"time,omitempty"`
}

func (raw rawMessage) toMessage() message {
	result := message{messageFields: raw.messageFields, BotName: cmp.Or(raw.Username, raw.BotProfile.Name, raw.BotID)}
	result.Text = extractMessageText(raw, result.BotName != "")
	integerPart, _, _ := strings.Cut(raw.TS, ".")
	if seconds, err := strconv.ParseInt(integerPart, 10, 64); err == nil {
		result.Time = time.Unix(seconds, 0).UTC().Format(time.RFC3339)
	}
	return result
}

type messageList struct {
	Channel  string    `json:"channel"`
	Messages []message `json:"messages"`
	continuation
}

type channelArgs struct {
	Channel string `json:"channel_id" jsonschema:"an ID or a #name"`
}

type historyArgs struct {
	channelArgs
	pageArgs
}

func (c *client) getChannelHistory(ctx context.Context, args historyArgs) (*messageList, error) {
	return c.fetchMessages(ctx, "conversations.history", url.Values{}, args, defaultHistoryPageSize)
}

type threadArgs struct {
	historyArgs
	ThreadTS string `json:"thread_ts" jsonschema:"the ts of the thread's first message"`
}

func (c *client) getThreadReplies(ctx context.Context, args threadArgs) (*messageList, error) {
	timestamp, err := normalizeTimestamp(args.ThreadTS)
	if err != nil {
		return nil, err
	}
	form := url.Values{"ts": {timestamp}}
	return c.fetchMessages(ctx, "conversations.replies", form, args.historyArgs, defaultPageSize)
}

func (c *client) fetchMessages(
	ctx context.Context, method string, form url.Values, args historyArgs, defaultLimit int,
) (*messageList, error) {
	channelID, err := c.resolveChannelID(ctx, args.Channel)
	if err != nil {
		return nil, err
	}
	form.Set("channel", channelID)
	page, err := c.fetchPage(ctx, method, form, args.pageArgs, defaultLimit)
	if err != nil {
		return nil, err
	}
	return &messageList{channelID, mapSlice(page.Messages, rawMessage.toMessage), page.continuation()}, nil
}

// normalizeTimestamp validates a message's ts. It also accepts the permalink form, such as p1524523204000192.
func normalizeTimestamp(input string) (string, error) {
	const fractionDigits = 6
	timestamp := strings.TrimPrefix(strings.TrimSpace(input), "p")
	if !strings.Contains(timestamp, ".") && len(timestamp) > 2*fractionDigits {
		pointIndex := len(timestamp) - fractionDigits
		timestamp = timestamp[:pointIndex] + "." + timestamp[pointIndex:]
	}
	// Slack posts a reply with an invalid thread_ts to the channel and reports success.
	if strings.Trim(timestamp, "0123456789") != "." {
		return "", &apiError{code: "bad_timestamp"}
	}
	return timestamp, nil
}

package slack

import (
	"context"
	"net/url"
	"strings"
)

type reactionArgs struct {
	channelArgs
	Timestamp string `json:"timestamp" jsonschema:"the message's ts"`
	Reaction  string `json:"reaction" jsonschema:"an emoji name, such as eyes"`
}

func (c *client) addReaction(ctx context.Context, args reactionArgs) (*writeResult, error) {
	timestamp, err := normalizeTimestamp(args.Timestamp)
	if err != nil {
		return nil, err
	}
	channelID, err := c.resolveChannelID(ctx, args.Channel)
	if err != nil {
		return nil, err
	}
	form := url.Values{"channel": {channelID}, "timestamp": {timestamp}, "name": {strings.Trim(args.Reaction, ": ")}}
	if err := c.callMethod(ctx, "reactions.add", form, nil); err != nil && !hasErrorCode(err, "already_reacted") {
		return nil, err
	}
	return &writeResult{Summary: "Done: the reaction is added.", OK: true, Channel: channelID, TS: timestamp}, nil
}

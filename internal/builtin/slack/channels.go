package slack

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Limits on the conversations.list requests that resolve one channel name.
const (
	maxLookupPages = 100
	lookupPageSize = 999
)

type channelFields struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	IsPrivate   bool   `json:"is_private,omitzero"`
	IsMember    bool   `json:"is_member"`
	MemberCount int    `json:"num_members,omitzero"`
}

type channelProperty struct {
	Value string `json:"value"`
}

type rawChannel struct {
	channelFields
	Topic   channelProperty `json:"topic"`
	Purpose channelProperty `json:"purpose"`
}

type channel struct {
	channelFields
	Topic   string `json:"topic,omitempty"`
	Purpose string `json:"purpose,omitempty"`
}

func (raw rawChannel) toChannel() channel {
	return channel{raw.channelFields, unescapeText(raw.Topic.Value), unescapeText(raw.Purpose.Value)}
}

type channelList struct {
	Channels []channel `json:"channels"`
	continuation
}

func (c *client) listChannels(ctx context.Context, args pageArgs) (*channelList, error) {
	page, err := c.fetchChannelPage(ctx, args, defaultPageSize)
	if err != nil {
		return nil, err
	}
	return &channelList{mapSlice(page.Channels, rawChannel.toChannel), page.continuation()}, nil
}

// fetchChannelPage fetches one page of channels and caches their IDs. It omits private channels if the token lacks
// the scope to list them.
func (c *client) fetchChannelPage(ctx context.Context, pagination pageArgs, defaultLimit int) (*rawPage, error) {
	form := url.Values{"types": {"public_channel"}, "exclude_archived": {"true"}, "team_id": {c.teamID}}
	includePrivate := !c.publicChannelsOnly.Load()
	if includePrivate {
		form.Set("types", "public_channel,private_channel")
	}
	page, err := c.fetchPage(ctx, "conversations.list", form, pagination, defaultLimit)
	if includePrivate && hasErrorCode(err, "missing_scope") {
		c.publicChannelsOnly.Store(true)
		return c.fetchChannelPage(ctx, pagination, defaultLimit)
	}
	if err != nil {
		return nil, err
	}
	for _, channel := range page.Channels {
		c.channelIDs.Store(channel.Name, channel.ID)
	}
	return page, nil
}

// isChannelID distinguishes an ID from a channel name, which is always lowercase.
func isChannelID(channel string) bool {
	return len(channel) > 1 && strings.ContainsRune("CDGUW", rune(channel[0])) &&
		strings.Trim(channel, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

func normalizeChannelName(channel string) string {
	return strings.ToLower(strings.TrimPrefix(channel, "#"))
}

// getCachedChannelID returns the ID of channel if it is known without a request.
func (c *client) getCachedChannelID(channel string) (string, bool) {
	if isChannelID(channel) {
		return channel, true
	}
	if id, ok := c.channelIDs.Load(normalizeChannelName(channel)); ok {
		return id.(string), true
	}
	return "", false
}

// resolveChannelID returns the ID of channel, which is an ID or a name with an optional "#".
func (c *client) resolveChannelID(ctx context.Context, channel string) (string, error) {
	channel = strings.TrimSpace(channel)
	name := normalizeChannelName(channel)
	if name == "" {
		return "", errors.New("channel_id is empty: pass an ID or a #name")
	}
	var pagination pageArgs
	for pageCount := 0; ; pageCount++ {
		if id, ok := c.getCachedChannelID(channel); ok {
			return id, nil
		}
		if pageCount > 0 && pagination.Cursor == "" || pageCount == maxLookupPages {
			return "", fmt.Errorf("no channel #%s: %w", name, &apiError{code: "channel_not_found"})
		}
		page, err := c.fetchChannelPage(ctx, pagination, lookupPageSize)
		if err != nil {
			return "", fmt.Errorf("resolving #%s (pass its ID to skip the lookup): %w", name, err)
		}
		pagination.Cursor = page.Metadata.NextCursor
	}
}

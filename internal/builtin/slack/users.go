package slack

import (
	"context"
	"net/url"
	"strings"
)

type profile struct {
	RealName    string `json:"real_name,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Title       string `json:"title,omitempty"`
	Email       string `json:"email,omitempty"`
	Phone       string `json:"phone,omitempty"`
	Pronouns    string `json:"pronouns,omitempty"`
	StatusText  string `json:"status_text,omitempty"`
	StatusEmoji string `json:"status_emoji,omitempty"`
}

type userFields struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	RealName string `json:"real_name,omitempty"`
	TimeZone string `json:"tz,omitempty"`
	IsBot    bool   `json:"is_bot,omitzero"`
	Deleted  bool   `json:"deleted,omitzero"`
}

type rawUser struct {
	userFields
	Profile profile `json:"profile"`
}

type user struct {
	userFields
	DisplayName string `json:"display_name,omitempty"`
	Title       string `json:"title,omitempty"`
}

func (raw rawUser) toUser() user {
	return user{raw.userFields, raw.Profile.DisplayName, raw.Profile.Title}
}

type userList struct {
	Members []user `json:"members"`
	continuation
}

func (c *client) listUsers(ctx context.Context, args pageArgs) (*userList, error) {
	page, err := c.fetchPage(ctx, "users.list", url.Values{"team_id": {c.teamID}}, args, defaultPageSize)
	if err != nil {
		return nil, err
	}
	return &userList{mapSlice(page.Members, rawUser.toUser), page.continuation()}, nil
}

type profileArgs struct {
	UserID string `json:"user_id"`
}

type profileResult struct {
	Profile profile `json:"profile"`
}

func (c *client) getUserProfile(ctx context.Context, args profileArgs) (*profileResult, error) {
	userID := strings.Trim(args.UserID, "<@> ")
	if userID == "" { // Slack would return the bot's own profile
		return nil, &apiError{code: "user_not_found"}
	}
	var result profileResult
	return &result, c.callMethod(ctx, "users.profile.get", url.Values{"user": {userID}}, &result)
}

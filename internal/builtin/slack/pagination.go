package slack

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
)

const (
	defaultPageSize = 100
	maxPageSize     = 200
	// maxEmptyPages is the maximum number of consecutive empty pages that one call skips.
	maxEmptyPages = 20
)

type pageArgs struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"200 at most"`
	Cursor string `json:"cursor,omitempty" jsonschema:"next_cursor of the previous page"`
}

// A rawPage is the response of any list method. Each method sets one of the slices.
type rawPage struct {
	Channels []rawChannel `json:"channels"`
	Messages []rawMessage `json:"messages"`
	Members  []rawUser    `json:"members"`
	Metadata struct {
		NextCursor string `json:"next_cursor"`
	} `json:"response_metadata"`
}

// A continuation tells the caller how to request the next page. It is empty on the last page.
type continuation struct {
	NextCursor string `json:"next_cursor,omitempty"`
	Note       string `json:"note,omitempty"`
}

func (p *rawPage) continuation() continuation {
	if p.Metadata.NextCursor == "" {
		return continuation{}
	}
	return continuation{p.Metadata.NextCursor, "There are more results: call again with next_cursor as cursor."}
}

// fetchPage returns the next non-empty page. Slack filters after it paginates, so an empty page may not be the last.
func (c *client) fetchPage(
	ctx context.Context, method string, form url.Values, pagination pageArgs, defaultLimit int,
) (*rawPage, error) {
	form.Set("limit", strconv.Itoa(cmp.Or(min(max(pagination.Limit, 0), maxPageSize), defaultLimit)))
	cursor := pagination.Cursor
	for pageCount := 1; ; pageCount++ {
		form.Set("cursor", cursor)
		var page rawPage
		if err := c.callMethod(ctx, method, form, &page); err != nil {
			return nil, err
		}
		cursor = page.Metadata.NextCursor
		itemCount := len(page.Channels) + len(page.Messages) + len(page.Members)
		if itemCount > 0 || cursor == "" || pageCount == maxEmptyPages {
			return &page, nil
		}
	}
}

func mapSlice[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

package github

import (
	"cmp"
	"context"
	"net/url"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxCommitMessageBytes is the length at which a commit message is truncated.
const maxCommitMessageBytes = 1000

type listCommitsArgs struct {
	repoArgs
	SHA  string `json:"sha,omitempty" jsonschema:"the branch or commit to start from"`
	Path string `json:"path,omitempty" jsonschema:"only commits that change this file or directory"`
	camelCasePageArgs
}

type rawCommit struct {
	SHA    string  `json:"sha"`
	URL    string  `json:"html_url"`
	Author account `json:"author"`
	Commit struct {
		Message string `json:"message"`
		Author  struct {
			Name string `json:"name"`
			Date string `json:"date"`
		} `json:"author"`
	} `json:"commit"`
}

type commit struct {
	SHA              string `json:"sha"`
	Message          string `json:"message"`
	MessageTruncated bool   `json:"message_cut,omitzero"`
	Author           string `json:"author"`
	Date             string `json:"date"`
	URL              string `json:"html_url"`
}

func (c *client) listCommits(ctx context.Context, args listCommitsArgs) (*page[commit], error) {
	request := listRequest{
		repo:       args.repoArgs,
		path:       "/commits",
		query:      url.Values{"sha": {args.SHA}, "path": {args.Path}},
		pagination: pageArgs(args.camelCasePageArgs),
	}
	return fetchPage(ctx, c, request, func(raw rawCommit) (commit, bool) {
		return commit{
			SHA:              raw.SHA,
			Message:          text.Truncate(raw.Commit.Message, maxCommitMessageBytes),
			MessageTruncated: len(raw.Commit.Message) > maxCommitMessageBytes,
			Author:           cmp.Or(raw.Author.Login, raw.Commit.Author.Name),
			Date:             raw.Commit.Author.Date,
			URL:              raw.URL,
		}, true
	})
}

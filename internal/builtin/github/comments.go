package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

// commentFields is the union of the fields of issue comments, review comments and reviews.
type commentFields struct {
	ID          int64  `json:"id"`
	URL         string `json:"html_url"`
	CreatedAt   string `json:"created_at,omitempty"`
	SubmittedAt string `json:"submitted_at,omitempty"`
	State       string `json:"state,omitempty"`
	Path        string `json:"path,omitempty"`
	Line        int    `json:"line,omitzero"`
	InReplyToID int64  `json:"in_reply_to_id,omitzero"`
	Body        string `json:"body,omitempty"`
}

type rawComment struct {
	commentFields
	User account `json:"user"`
}

type comment struct {
	commentFields
	Author string `json:"author,omitempty"`
}

func (raw rawComment) toComment() comment {
	return comment{commentFields: raw.commentFields, Author: raw.User.Login}
}

func (c *client) fetchComments(ctx context.Context, request listRequest) (*page[comment], error) {
	return fetchPage(ctx, c, request, func(raw rawComment) (comment, bool) { return raw.toComment(), true })
}

type issueCommentsArgs struct {
	issueArgs
	pageArgs
}

func (c *client) getIssueComments(ctx context.Context, args issueCommentsArgs) (*page[comment], error) {
	path := fmt.Sprintf("/issues/%d/comments", args.Number)
	return c.fetchComments(ctx, listRequest{repo: args.repoArgs, path: path, pagination: args.pageArgs})
}

type addCommentArgs struct {
	issueArgs
	Body   string `json:"body" jsonschema:"Markdown; put log text in a code fence"`
	Repeat bool   `json:"repeat,omitempty" jsonschema:"add it even if the same comment was added in the last 5 minutes"`
}

type addedComment struct {
	Summary   string `json:"summary"`
	Duplicate bool   `json:"duplicate,omitzero"`
	comment
	Notes []string `json:"notes,omitempty"`

	issuePath string
}

func (c *client) addComment(ctx context.Context, args addCommentArgs) (*addedComment, error) {
	path, err := c.buildIssuePath(args.issueArgs)
	if err != nil {
		return nil, err
	}
	result, isDuplicate, err := c.commentDeduplicator.Do(ctx, webapi.Write[addedComment]{
		Content:       strings.TrimSpace(args.Body),
		HasSameTarget: func(previous addedComment) bool { return strings.EqualFold(previous.issuePath, path) },
		Repeat:        args.Repeat,
		Send:          func() (addedComment, error) { return c.postComment(ctx, path, args.Body) },
	})
	if err != nil {
		return nil, err
	}
	result.Duplicate = isDuplicate
	result.Summary = fmt.Sprintf("Done: added the comment to #%d. Link: %s", args.Number, result.URL)
	if isDuplicate {
		result.Summary = fmt.Sprintf("Done: this comment is already on #%d and was not added again. Link: %s",
			args.Number, result.URL)
	}
	return &result, nil
}

func (c *client) postComment(ctx context.Context, issuePath, body string) (addedComment, error) {
	change := issueChange{Body: &body}
	notes, err := change.sanitize(nil)
	if err != nil {
		return addedComment{}, err
	}
	var raw rawComment
	_, err = c.send(ctx, apiRequest{method: http.MethodPost, path: issuePath + "/comments", body: change}, &raw)
	if errors.Is(err, webapi.ErrNoResponse) {
		err = fmt.Errorf("%w. The comment may have been added: check with get_issue_comments before retrying", err)
	}
	raw.Body = "" // the caller already has it
	return addedComment{comment: raw.toComment(), Notes: notes, issuePath: issuePath}, err
}

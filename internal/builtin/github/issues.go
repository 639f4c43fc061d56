package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxExcerptBytes is the length at which a body is truncated in a list.
const maxExcerptBytes = 300

type account struct {
	Login string `json:"login"`
}

// A labelName decodes from a string or from an object with a name. GitHub's OpenAPI description allows both.
type labelName string

func (l *labelName) UnmarshalJSON(data []byte) error {
	*l = labelName(cmp.Or(rawjson.String(rawjson.Get(data, "name")), rawjson.String(data)))
	return nil
}

// issueFields are the fields that are copied from GitHub's response to the tool result.
type issueFields struct {
	Number       int64  `json:"number"`
	Title        string `json:"title"`
	State        string `json:"state"`
	StateReason  string `json:"state_reason,omitempty"`
	URL          string `json:"html_url"`
	CommentCount int    `json:"comments,omitzero"`
	CreatedAt    string `json:"created_at,omitempty"`
	UpdatedAt    string `json:"updated_at,omitempty"`
	ClosedAt     string `json:"closed_at,omitempty"`
	Body         string `json:"body,omitempty"`
}

type rawIssue struct {
	issueFields
	RepositoryURL string      `json:"repository_url"`
	User          account     `json:"user"`
	Assignees     []account   `json:"assignees"`
	PullRequest   *struct{}   `json:"pull_request"`
	Labels        []labelName `json:"labels"`
	Milestone     struct {
		Title string `json:"title"`
	} `json:"milestone"`
}

type issue struct {
	issueFields
	BodyTruncated bool     `json:"body_cut,omitzero"`
	IsPullRequest bool     `json:"is_pull_request,omitzero"`
	Author        string   `json:"author,omitempty"`
	Labels        []string `json:"labels,omitempty"`
	Assignees     []string `json:"assignees,omitempty"`
	Milestone     string   `json:"milestone,omitempty"`
	Fingerprints  []string `json:"fingerprints,omitempty"`
}

func (raw rawIssue) toIssue() issue {
	result := issue{
		issueFields:   raw.issueFields,
		IsPullRequest: raw.PullRequest != nil,
		Author:        raw.User.Login,
		Milestone:     raw.Milestone.Title,
	}
	result.Body, result.Fingerprints = splitMarker(raw.Body)
	for _, name := range raw.Labels {
		result.Labels = append(result.Labels, string(name))
	}
	for _, assignee := range raw.Assignees {
		result.Assignees = append(result.Assignees, assignee.Login)
	}
	return result
}

// toExcerpt is toIssue with the body truncated to maxExcerptBytes.
func (raw rawIssue) toExcerpt() issue {
	result := raw.toIssue()
	result.BodyTruncated = len(result.Body) > maxExcerptBytes
	result.Body = text.Truncate(result.Body, maxExcerptBytes)
	return result
}

type issueArgs struct {
	repoArgs
	Number int64 `json:"issue_number"`
}

func (c *client) buildIssuePath(args issueArgs) (string, error) {
	repo, err := c.resolveRepo(args.repoArgs)
	return fmt.Sprintf("/repos/%s/issues/%d", repo, args.Number), err
}

func (c *client) getIssue(ctx context.Context, args issueArgs) (issue, error) {
	path, err := c.buildIssuePath(args)
	if err != nil {
		return issue{}, err
	}
	var raw rawIssue
	_, err = c.send(ctx, apiRequest{path: path}, &raw)
	return raw.toIssue(), err
}

type listIssuesArgs struct {
	repoArgs
	State     string   `json:"state,omitempty"`
	Labels    []string `json:"labels,omitempty" jsonschema:"only issues with all of these labels"`
	Since     string   `json:"since,omitempty" jsonschema:"only issues updated since, as 2026-01-31T09:00:00Z"`
	Sort      string   `json:"sort,omitempty"`
	Direction string   `json:"direction,omitempty"`
	pageArgs
}

func (c *client) listIssues(ctx context.Context, args listIssuesArgs) (*page[issue], error) {
	request := listRequest{repo: args.repoArgs, path: "/issues", pagination: args.pageArgs, query: url.Values{
		"state":     {args.State},
		"labels":    {strings.Join(args.Labels, ",")},
		"since":     {args.Since},
		"sort":      {args.Sort},
		"direction": {args.Direction},
	}}
	return fetchPage(ctx, c, request, func(raw rawIssue) (issue, bool) {
		return raw.toExcerpt(), raw.PullRequest == nil
	})
}

// issueChange is the body of a request that creates or updates an issue. An empty list clears its field.
type issueChange struct {
	Title     *string   `json:"title,omitzero"`
	Body      *string   `json:"body,omitzero" jsonschema:"Markdown"`
	State     string    `json:"state,omitzero"`
	Labels    *[]string `json:"labels,omitzero"`
	Assignees *[]string `json:"assignees,omitzero"`
	Milestone int64     `json:"milestone,omitzero" jsonschema:"the milestone number"`
}

type updateIssueArgs struct {
	issueArgs
	issueChange
}

type updateIssueResult struct {
	Summary string `json:"summary"`
	issue
	Notes []string `json:"notes,omitempty"`
}

func (c *client) updateIssue(ctx context.Context, args updateIssueArgs) (*updateIssueResult, error) {
	path, err := c.buildIssuePath(args.issueArgs)
	if err != nil {
		return nil, err
	}
	change := args.issueChange
	if change == (issueChange{}) {
		return nil, errors.New("nothing to change: pass title, body, state, labels, assignees or milestone")
	}
	var current issue
	if change.Body != nil { // the new body must keep the fingerprints, or the error would be filed again
		current, err = c.getIssue(ctx, args.issueArgs)
		if err != nil {
			return nil, err
		}
	}
	notes, err := change.sanitize(current.Fingerprints)
	if err != nil {
		return nil, err
	}
	var raw rawIssue
	if _, err := c.send(ctx, apiRequest{method: http.MethodPatch, path: path, body: change}, &raw); err != nil {
		return nil, err
	}
	updated := raw.toExcerpt()
	return &updateIssueResult{
		Summary: fmt.Sprintf("Done: updated issue #%d, which is now %s. Link: %s", raw.Number, raw.State, raw.URL),
		issue:   updated,
		Notes:   append(notes, change.describeDroppedFields(updated)...),
	}, nil
}

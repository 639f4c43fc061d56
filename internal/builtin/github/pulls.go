package github

import (
	"context"
	"fmt"
	"net/url"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

// maxPatchBytesPerPage is divided equally among the patches on one page.
const maxPatchBytesPerPage = 100_000

type branch struct {
	Ref string `json:"ref"`
	SHA string `json:"sha"`
}

type pullRequestFields struct {
	Draft            bool   `json:"draft,omitzero"`
	MergedAt         string `json:"merged_at,omitempty"`
	Mergeable        *bool  `json:"mergeable,omitzero"`
	Head             branch `json:"head"`
	Base             branch `json:"base"`
	CommitCount      int    `json:"commits,omitzero"`
	Additions        int    `json:"additions,omitzero"`
	Deletions        int    `json:"deletions,omitzero"`
	ChangedFileCount int    `json:"changed_files,omitzero"`
}

type rawPullRequest struct {
	rawIssue
	pullRequestFields
}

type pullRequest struct {
	issue
	pullRequestFields
}

type pullRequestArgs struct {
	repoArgs
	Number int64 `json:"pull_number"`
}

func (c *client) getPullRequest(ctx context.Context, args pullRequestArgs) (*pullRequest, error) {
	repo, err := c.resolveRepo(args.repoArgs)
	if err != nil {
		return nil, err
	}
	var raw rawPullRequest
	_, err = c.send(ctx, apiRequest{path: fmt.Sprintf("/repos/%s/pulls/%d", repo, args.Number)}, &raw)
	return &pullRequest{raw.toIssue(), raw.pullRequestFields}, err
}

type listPullRequestsArgs struct {
	repoArgs
	State     string `json:"state,omitempty"`
	Head      string `json:"head,omitempty" jsonschema:"filter by source, as user:branch"`
	Base      string `json:"base,omitempty" jsonschema:"filter by target branch"`
	Sort      string `json:"sort,omitempty"`
	Direction string `json:"direction,omitempty"`
	pageArgs
}

func (c *client) listPullRequests(ctx context.Context, args listPullRequestsArgs) (*page[pullRequest], error) {
	request := listRequest{repo: args.repoArgs, path: "/pulls", pagination: args.pageArgs, query: url.Values{
		"state":     {args.State},
		"head":      {args.Head},
		"base":      {args.Base},
		"sort":      {args.Sort},
		"direction": {args.Direction},
	}}
	return fetchPage(ctx, c, request, func(raw rawPullRequest) (pullRequest, bool) {
		return pullRequest{raw.toExcerpt(), raw.pullRequestFields}, true
	})
}

type pullRequestPageArgs struct {
	pullRequestArgs
	pageArgs
}

// toListRequest returns the request for the named collection of the pull request, such as "files".
func (args pullRequestPageArgs) toListRequest(collection string) listRequest {
	path := fmt.Sprintf("/pulls/%d/%s", args.Number, collection)
	return listRequest{repo: args.repoArgs, path: path, pagination: args.pageArgs}
}

type changedFile struct {
	Name           string `json:"filename"`
	PreviousName   string `json:"previous_filename,omitempty"`
	Status         string `json:"status"`
	Additions      int    `json:"additions"`
	Deletions      int    `json:"deletions"`
	Patch          string `json:"patch,omitempty"`
	PatchTruncated bool   `json:"patch_cut,omitzero"`
}

func (c *client) getPullRequestFiles(ctx context.Context, args pullRequestPageArgs) (*page[changedFile], error) {
	keepFile := func(file changedFile) (changedFile, bool) { return file, true }
	files, err := fetchPage(ctx, c, args.toListRequest("files"), keepFile)
	if err != nil {
		return nil, err
	}
	maxPatchBytes := maxPatchBytesPerPage / max(len(files.Items), 1)
	anyTruncated := false
	for i := range files.Items {
		file := &files.Items[i]
		if len(file.Patch) > maxPatchBytes {
			file.Patch = text.Truncate(file.Patch, maxPatchBytes)
			file.PatchTruncated = true
			anyTruncated = true
		}
	}
	if anyTruncated {
		files.Notes = append(files.Notes,
			"Long patches were truncated: lower per_page, or read the file with get_file_contents.")
	}
	return files, nil
}

func (c *client) getPullRequestComments(ctx context.Context, args pullRequestPageArgs) (*page[comment], error) {
	return c.fetchComments(ctx, args.toListRequest("comments"))
}

func (c *client) getPullRequestReviews(ctx context.Context, args pullRequestPageArgs) (*page[comment], error) {
	return c.fetchComments(ctx, args.toListRequest("reviews"))
}

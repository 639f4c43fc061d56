package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// maxSearchResults is the maximum number of results that GitHub returns for one query, over all pages.
const maxSearchResults = 1000

// A searchKind is the last path segment of a search endpoint.
type searchKind string

const (
	issueSearch      searchKind = "issues"
	codeSearch       searchKind = "code"
	repositorySearch searchKind = "repositories"
)

type searchResults[T any] struct {
	TotalCount int  `json:"total_count"`
	Incomplete bool `json:"incomplete_results"`
	Items      []T  `json:"items"`
}

func (r *searchResults[T]) hasNextPage(pagination pageArgs) bool {
	return pagination.Page*pagination.PerPage < min(r.TotalCount, maxSearchResults)
}

func fetchSearchResults[T any](
	ctx context.Context, c *client, query searchQuery, params url.Values, pagination *pageArgs,
) (*searchResults[T], error) {
	pagination.addToQuery(params)
	if pagination.Page > maxSearchResults || (pagination.Page-1)*pagination.PerPage >= maxSearchResults {
		return nil, fmt.Errorf("GitHub returns only the first %d results: narrow the query", maxSearchResults)
	}
	params.Set("q", query.text)
	request := apiRequest{path: "/search/" + string(query.kind), query: params}
	switch {
	case query.kind == issueSearch && query.isAdvanced:
		params.Set("advanced_search", "true")
	case query.kind == codeSearch:
		request.accept = "application/vnd.github.text-match+json"
	}
	var results searchResults[T]
	_, err := c.send(ctx, request, &results)
	return &results, err
}

// runSearch normalizes and runs the caller's query. convert returns a hit's result item and its repository.
func runSearch[Raw, Item any](
	ctx context.Context, c *client, kind searchKind, args searchArgs, sort string, convert func(Raw) (Item, string),
) (*page[Item], error) {
	redacted := redact.Text(args.Query)
	query, err := normalizeQuery(redacted, kind, c.allowedRepo)
	if err != nil {
		return nil, err
	}
	if redacted != args.Query {
		query.recordChange("redacted a possible secret")
	}
	params := url.Values{"sort": {sort}, "order": {args.Order}}
	results, err := fetchSearchResults[Raw](ctx, c, query, params, &args.pageArgs)
	if err != nil {
		return nil, err
	}
	output := &page[Item]{Query: query.text, TotalCount: &results.TotalCount}
	if len(query.changes) > 0 {
		output.Notes = append(output.Notes, "The query was changed: "+strings.Join(query.changes, "; ")+".")
	}
	for _, hit := range results.Items {
		// The query is already restricted. This check covers GitHub parsing it differently.
		item, repo := convert(hit)
		if repo == "" || c.isRepoAllowed(repo) {
			output.Items = append(output.Items, item)
		} else {
			results.TotalCount--
		}
	}
	if results.Incomplete {
		output.Notes = append(output.Notes, "The search timed out, so matching results may be missing.")
	}
	if results.hasNextPage(args.pageArgs) {
		output.setNextPage(args.Page + 1)
	} else if results.TotalCount > maxSearchResults {
		output.Notes = append(output.Notes, "GitHub returns no further results: narrow the query.")
	}
	return output, nil
}

type searchArgs struct {
	Query string `json:"q" jsonschema:"words and qualifiers, such as: repo:acme/shop timeout"`
	Order string `json:"order,omitempty"`
	pageArgs
}

type searchIssuesArgs struct {
	searchArgs
	Sort string `json:"sort,omitempty" jsonschema:"best match by default"`
}

func (c *client) searchIssues(ctx context.Context, args searchIssuesArgs) (*page[issue], error) {
	return runSearch(ctx, c, issueSearch, args.searchArgs, args.Sort, func(raw rawIssue) (issue, string) {
		return raw.toExcerpt(), raw.parseRepo()
	})
}

// parseRepo returns OWNER/NAME from the issue's URLs, or "" if neither contains it.
func (raw rawIssue) parseRepo() string {
	if _, repo, ok := strings.Cut(raw.RepositoryURL, "/repos/"); ok {
		return repo
	}
	_, hostAndPath, _ := strings.Cut(raw.URL, "://")
	if segments := strings.Split(hostAndPath, "/"); len(segments) > 2 {
		return segments[1] + "/" + segments[2]
	}
	return ""
}

type searchRepositoriesArgs struct {
	Query string `json:"query" jsonschema:"words and qualifiers, such as: mcp language:go"`
	camelCasePageArgs
}

type repository struct {
	FullName      string `json:"full_name"`
	Description   string `json:"description,omitempty"`
	URL           string `json:"html_url"`
	Language      string `json:"language,omitempty"`
	StarCount     int    `json:"stargazers_count"`
	DefaultBranch string `json:"default_branch,omitempty"`
	PushedAt      string `json:"pushed_at,omitempty"`
	Private       bool   `json:"private,omitzero"`
	Archived      bool   `json:"archived,omitzero"`
	Fork          bool   `json:"fork,omitzero"`
}

func (c *client) searchRepositories(ctx context.Context, args searchRepositoriesArgs) (*page[repository], error) {
	commonArgs := searchArgs{Query: args.Query, pageArgs: pageArgs(args.camelCasePageArgs)}
	return runSearch(ctx, c, repositorySearch, commonArgs, "", func(hit repository) (repository, string) {
		return hit, hit.FullName
	})
}

type rawCodeHit struct {
	Path       string     `json:"path"`
	URL        string     `json:"html_url"`
	Repository repository `json:"repository"`
	Matches    []struct {
		Fragment string `json:"fragment"`
	} `json:"text_matches"`
}

type codeHit struct {
	Repository string   `json:"repository"`
	Path       string   `json:"path"`
	URL        string   `json:"html_url"`
	Fragments  []string `json:"fragments,omitempty"`
}

func (c *client) searchCode(ctx context.Context, args searchArgs) (*page[codeHit], error) {
	return runSearch(ctx, c, codeSearch, args, "", func(raw rawCodeHit) (codeHit, string) {
		hit := codeHit{Repository: raw.Repository.FullName, Path: raw.Path, URL: raw.URL}
		for _, match := range raw.Matches {
			hit.Fragments = append(hit.Fragments, match.Fragment)
		}
		return hit, hit.Repository
	})
}

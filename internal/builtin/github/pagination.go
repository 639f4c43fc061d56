package github

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"strconv"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
	// maxEmptyPages is the maximum number of consecutive empty pages that one call skips.
	maxEmptyPages = 10
)

type pageArgs struct {
	Page    int `json:"page,omitempty" jsonschema:"starts at 1"`
	PerPage int `json:"per_page,omitempty" jsonschema:"30 by default, 100 at most"`
}

// camelCasePageArgs is pageArgs for the two tools whose argument is named perPage.
type camelCasePageArgs struct {
	Page    int `json:"page,omitempty" jsonschema:"starts at 1"`
	PerPage int `json:"perPage,omitempty" jsonschema:"30 by default, 100 at most"`
}

// addToQuery clamps p to GitHub's limits and sets its parameters in query.
func (p *pageArgs) addToQuery(query url.Values) {
	p.Page = max(p.Page, 1)
	p.PerPage = min(cmp.Or(max(p.PerPage, 0), defaultPageSize), maxPageSize)
	query.Set("page", strconv.Itoa(p.Page))
	query.Set("per_page", strconv.Itoa(p.PerPage))
}

// advance updates p and query to the next page in the Link header of response, including any cursor. The path of
// the link is ignored, so that it cannot lead to another repository.
func (p *pageArgs) advance(query url.Values, response *webapi.Response) (hasMore bool) {
	link := response.NextPageURL()
	if link == "" {
		return false
	}
	p.Page++
	p.addToQuery(query)
	if nextURL, err := url.Parse(link); err == nil {
		maps.Copy(query, nextURL.Query())
	}
	return true
}

// A page is one page of a list or of search results.
type page[T any] struct {
	Query      string   `json:"query,omitempty"`
	TotalCount *int     `json:"total_count,omitzero"`
	Items      []T      `json:"items"`
	NextPage   int      `json:"next_page,omitzero"`
	Notes      []string `json:"notes,omitempty"`
}

func (p *page[T]) setNextPage(pageNumber int) {
	p.NextPage = pageNumber
	p.Notes = append(p.Notes, "There are more results: call again with page "+strconv.Itoa(pageNumber)+".")
}

// A listRequest selects one page of a list endpoint. path is relative to the repository.
type listRequest struct {
	repo       repoArgs
	path       string
	query      url.Values
	pagination pageArgs
}

// fetchPage returns the first non-empty page, starting at the requested one. convert maps an item to its result
// type, or returns false to omit it.
func fetchPage[Raw, Item any](
	ctx context.Context, c *client, request listRequest, convert func(Raw) (Item, bool),
) (*page[Item], error) {
	repo, err := c.resolveRepo(request.repo)
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	maps.Copy(query, request.query)
	request.pagination.addToQuery(query)
	result := &page[Item]{}
	for pageCount := 1; ; pageCount++ {
		var rawItems []Raw
		response, err := c.send(ctx, apiRequest{path: "/repos/" + repo + request.path, query: query}, &rawItems)
		if err != nil {
			return nil, err
		}
		for _, raw := range rawItems {
			if item, ok := convert(raw); ok {
				result.Items = append(result.Items, item)
			}
		}
		hasMore := request.pagination.advance(query, response)
		if !hasMore {
			return result, nil
		}
		if len(result.Items) > 0 || pageCount == maxEmptyPages {
			result.setNextPage(request.pagination.Page)
			return result, nil
		}
	}
}

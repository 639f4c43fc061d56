package github

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// maxListPages is how many pages of the issue list the duplicate check reads. The list is current, whereas the
// search index is updated with a delay and is used only for older issues.
const maxListPages = 10

// A duplicateFinder finds the existing issue that a new issue would duplicate.
type duplicateFinder struct {
	*client
	repo, title  string
	fingerprints []string

	bestMatch   *rawIssue      // an open match, or else the most recently closed match
	seenNumbers map[int64]bool // sources are read from most to least current, so the first occurrence is used
}

// findDuplicate checks the issue list, recentIssues and the search index. It returns nil if no issue matches.
func (f *duplicateFinder) findDuplicate(ctx context.Context, recentIssues []rawIssue) (*rawIssue, error) {
	hasMore, err := f.scanList(ctx, maxListPages)
	if err != nil {
		return nil, err
	}
	f.updateBestMatch(recentIssues)
	if hasMore && !f.hasOpenMatch() {
		err = f.searchIndex(ctx)
	}
	return f.bestMatch, err
}

// scanList reads up to pageCount pages, newest first, until an open issue matches. hasMore reports that older
// issues remain.
func (f *duplicateFinder) scanList(ctx context.Context, pageCount int) (hasMore bool, err error) {
	f.seenNumbers = map[int64]bool{}
	query := url.Values{"state": {"all"}, "sort": {"created"}, "direction": {"desc"}}
	pagination := pageArgs{PerPage: maxPageSize}
	pagination.addToQuery(query)
	for range pageCount {
		var issues []rawIssue
		response, err := f.send(ctx, apiRequest{path: "/repos/" + f.repo + "/issues", query: query}, &issues)
		if err != nil {
			return false, err
		}
		f.updateBestMatch(issues)
		hasMore = pagination.advance(query, response)
		if !hasMore || f.hasOpenMatch() {
			break
		}
	}
	return hasMore, nil
}

func (f *duplicateFinder) searchIndex(ctx context.Context) error {
	for _, terms := range f.buildSearchTerms() {
		query, err := normalizeQuery("repo:"+f.repo+" is:issue "+terms, issueSearch, "")
		if err != nil {
			return err
		}
		for pagination := (pageArgs{Page: 1, PerPage: maxPageSize}); !f.hasOpenMatch(); pagination.Page++ {
			results, err := fetchSearchResults[rawIssue](ctx, f.client, query, url.Values{}, &pagination)
			if err != nil {
				return err
			}
			f.updateBestMatch(results.Items)
			if results.Incomplete && !f.hasOpenMatch() {
				return errors.New("the GitHub search timed out; try again")
			}
			if !results.hasNextPage(pagination) {
				break
			}
		}
	}
	return nil
}

// buildSearchTerms returns queries that cover the title or all fingerprints, batched within GitHub's query limits.
func (f *duplicateFinder) buildSearchTerms() (queries []string) {
	if len(f.fingerprints) == 0 {
		words := strings.Fields(strings.NewReplacer(`"`, " ", `\`, " ", "…", " ").Replace(f.title))
		if len(words) > 1 && strings.HasSuffix(f.title, "…") {
			words = words[:len(words)-1] // a truncated word would not match
		}
		return []string{`in:title "` + strings.Join(words, " ") + `"`}
	}
	longestFingerprint := slices.MaxFunc(f.fingerprints, func(a, b string) int { return len(a) - len(b) })
	batchSize := min(maxOperators+1, maxQueryTextLength/(len(longestFingerprint)+len(`"" OR `)))
	for batch := range slices.Chunk(f.fingerprints, batchSize) {
		queries = append(queries, `in:body "`+strings.Join(batch, `" OR "`)+`"`)
	}
	return queries
}

func (f *duplicateFinder) updateBestMatch(candidates []rawIssue) {
	for _, candidate := range candidates {
		isStale := f.seenNumbers[candidate.Number]
		f.seenNumbers[candidate.Number] = true
		if isStale || f.hasOpenMatch() || !f.isMatch(candidate) {
			continue
		}
		if f.bestMatch == nil || candidate.State == "open" || candidate.ClosedAt > f.bestMatch.ClosedAt {
			f.bestMatch = &candidate
		}
	}
}

func (f *duplicateFinder) hasOpenMatch() bool {
	return f.bestMatch != nil && f.bestMatch.State == "open"
}

func (f *duplicateFinder) isMatch(candidate rawIssue) bool {
	if candidate.PullRequest != nil {
		return false
	}
	if len(f.fingerprints) == 0 {
		return strings.EqualFold(normalizeTitle(candidate.Title), normalizeTitle(f.title))
	}
	_, fingerprints := splitMarker(candidate.Body)
	return slices.ContainsFunc(fingerprints, func(fingerprint string) bool {
		return slices.Contains(f.fingerprints, fingerprint)
	})
}

func normalizeTitle(title string) string {
	return collapseWhitespace(strings.ReplaceAll(title, zeroWidthSpace, ""))
}

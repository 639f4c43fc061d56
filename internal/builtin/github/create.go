package github

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

const (
	// lostResponsePollCount is how many times the issue list is polled after a create request gets no response.
	lostResponsePollCount = 3
	// recentIssueTTL is how long a created issue counts as a duplicate while GitHub's list does not contain it.
	recentIssueTTL    = 10 * time.Minute
	lockRetryInterval = 50 * time.Millisecond
)

type createIssueArgs struct {
	repoArgs
	Title        string    `json:"title"`
	Body         string    `json:"body,omitempty" jsonschema:"Markdown; put log text in a code fence"`
	Labels       *[]string `json:"labels,omitempty"`
	Assignees    *[]string `json:"assignees,omitempty"`
	Milestone    int64     `json:"milestone,omitempty" jsonschema:"the milestone number"`
	Fingerprints []string  `json:"fingerprints,omitempty" jsonschema:"the log group's fingerprints"`
	Refile       bool      `json:"refile,omitempty" jsonschema:"file it even if a closed issue matches"`
}

type createIssueResult struct {
	Summary   string `json:"summary"`
	Created   bool   `json:"created"`
	Duplicate bool   `json:"duplicate"`
	issue
	Notes []string `json:"notes,omitempty"`
}

// An issueCreator creates issues one at a time, each after a duplicate check.
type issueCreator struct {
	*client
	semaphore    chan struct{}
	recentIssues []recentIssue // guarded by semaphore
}

// A recentIssue was created by this process.
type recentIssue struct {
	repo      string
	createdAt time.Time
	issue     rawIssue
}

func newIssueCreator(c *client) *issueCreator {
	return &issueCreator{client: c, semaphore: make(chan struct{}, 1)}
}

func (c *issueCreator) createIssue(ctx context.Context, args createIssueArgs) (*createIssueResult, error) {
	repo, err := c.resolveRepo(args.repoArgs)
	if err != nil {
		return nil, err
	}
	fingerprints, err := normalizeFingerprints(args.Fingerprints)
	if err != nil {
		return nil, err
	}
	change := issueChange{
		Title: &args.Title, Body: &args.Body, Labels: args.Labels, Assignees: args.Assignees, Milestone: args.Milestone,
	}
	notes, err := change.sanitize(fingerprints)
	if err != nil {
		return nil, err
	}
	unlock, err := c.lockRepo(ctx, repo)
	if err != nil {
		return nil, err
	}
	defer unlock()

	finder := &duplicateFinder{client: c.client, repo: repo, title: *change.Title, fingerprints: fingerprints}
	existing, err := finder.findDuplicate(ctx, c.getRecentIssues(repo))
	switch {
	case err != nil:
		return nil, fmt.Errorf("nothing was filed, because the duplicate check failed: %w", err)
	case existing != nil && (existing.State == "open" || !args.Refile):
		return newDuplicateResult(existing), nil
	case existing != nil:
		notes = append(notes, fmt.Sprintf("Filed again: it matches the closed issue #%d.", existing.Number))
	}

	raw, err := c.postIssue(ctx, finder, change)
	if err != nil {
		return nil, err
	}
	c.recentIssues = append(c.recentIssues, recentIssue{repo, time.Now(), *raw})
	created := raw.toIssue()
	created.Body = "" // the caller already has it
	return &createIssueResult{
		Summary: fmt.Sprintf("Done: filed new issue #%d. Link: %s", created.Number, created.URL),
		Created: true,
		issue:   created,
		Notes:   append(notes, change.describeDroppedFields(created)...),
	}, nil
}

func newDuplicateResult(existing *rawIssue) *createIssueResult {
	summary := fmt.Sprintf("Done: this one is filed, as the existing issue #%d.", existing.Number)
	if existing.State != "open" {
		summary = fmt.Sprintf("Nothing was filed: issue #%d covered this and was closed at %s. "+
			"If the error has occurred since then, call again with refile: true.", existing.Number, existing.ClosedAt)
	}
	duplicate := existing.toIssue()
	duplicate.Body = "" // a small model would copy it into its next call
	return &createIssueResult{Summary: summary + " Link: " + existing.URL, Duplicate: true, issue: duplicate}
}

// postIssue sends the create request once. If the outcome is unknown, it polls the issue list instead of retrying,
// because GitHub may still be processing the request.
func (c *issueCreator) postIssue(ctx context.Context, finder *duplicateFinder, change issueChange) (*rawIssue, error) {
	var created rawIssue
	request := apiRequest{method: http.MethodPost, path: "/repos/" + finder.repo + "/issues", body: change}
	_, sendErr := c.send(ctx, request, &created)
	if sendErr == nil && created.Number == 0 {
		sendErr = fmt.Errorf("%w from GitHub: the issue number is missing", webapi.ErrNoResponse)
	}
	if !errors.Is(sendErr, webapi.ErrNoResponse) {
		return &created, sendErr
	}
	for attempt := range lostResponsePollCount {
		if err := webapi.Sleep(ctx, time.Duration(attempt)*time.Second); err != nil {
			return nil, err
		}
		if _, err := finder.scanList(ctx, 1); err == nil && finder.hasOpenMatch() {
			return finder.bestMatch, nil
		}
	}
	return nil, fmt.Errorf("%w. The issue has not appeared; calling create_issue again is safe, "+
		"because it checks for duplicates", sendErr)
}

// getRecentIssues evicts expired entries and returns the issues that this process created in repo.
func (c *issueCreator) getRecentIssues(repo string) (issues []rawIssue) {
	c.recentIssues = slices.DeleteFunc(c.recentIssues, func(recentEntry recentIssue) bool {
		return time.Since(recentEntry.createdAt) > recentIssueTTL
	})
	for _, recentEntry := range c.recentIssues {
		if strings.EqualFold(recentEntry.repo, repo) {
			issues = append(issues, recentEntry.issue)
		}
	}
	return issues
}

// lockRepo makes the duplicate check and the creation atomic across concurrent calls and the user's processes.
func (c *issueCreator) lockRepo(ctx context.Context, repo string) (unlock func(), err error) {
	select {
	case c.semaphore <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	lockName := fmt.Sprintf("github-%.8x", sha256.Sum256([]byte(c.baseURL+strings.ToLower(repo))))
	fileLock := flock.New(appdir.Cache("locks", lockName))
	// Without a writable cache directory there is no file lock, which affects only concurrent processes.
	if err := os.MkdirAll(filepath.Dir(fileLock.Path()), 0o700); err == nil {
		_, _ = fileLock.TryLockContext(ctx, lockRetryInterval)
	}
	return func() {
		_ = fileLock.Close()
		<-c.semaphore
	}, nil
}

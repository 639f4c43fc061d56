package github

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// GitHub's length limits, in characters.
const (
	maxTitleLength = 256
	maxBodyLength  = 65536
)

// sanitize redacts secrets, escapes mentions, enforces GitHub's length limits and appends the marker for
// fingerprints to the body. It returns a note for each truncation.
func (c *issueChange) sanitize(fingerprints []string) (notes []string, err error) {
	if c.Title != nil {
		title := escapeTitleMentions(collapseWhitespace(redact.Text(*c.Title)))
		if title == "" {
			return nil, errors.New("title is empty")
		}
		if countCodeUnits(title) > maxTitleLength {
			title = truncateCodeUnits(title, maxTitleLength-1) + "…"
			notes = append(notes, fmt.Sprintf("The title was truncated to %d characters.", maxTitleLength))
		}
		c.Title = &title
	}
	if c.Body != nil {
		marker := formatMarker(fingerprints)
		body, truncated := escapeAndTruncate(escapeMarkers(redact.Text(*c.Body)), maxBodyLength-len(marker))
		if truncated {
			notes = append(notes,
				fmt.Sprintf("The body was truncated to %d characters: send the rest as a comment.", maxBodyLength))
		}
		c.Body = new(body + marker)
	}
	if c.Labels != nil {
		for i, label := range *c.Labels {
			(*c.Labels)[i] = redact.Text(label)
		}
	}
	return notes, nil
}

// escapeAndTruncate returns markdown with its mentions escaped, in at most maxLength characters. It truncates
// before it escapes, because truncation can turn code into prose, where mentions are active.
func escapeAndTruncate(markdown string, maxLength int) (body string, truncated bool) {
	const truncationNotice = "\n\n[truncated to GitHub's length limit]"
	prefixLength := maxLength
	for {
		body = truncateCodeUnits(markdown, prefixLength)
		truncated = len(body) < len(markdown)
		if truncated {
			body += truncationNotice
		}
		body = escapeMentions(body)
		excess := countCodeUnits(body) - maxLength
		if excess <= 0 {
			return body, truncated
		}
		prefixLength = min(prefixLength, countCodeUnits(markdown)) - excess
	}
}

// countCodeUnits returns the length of s in UTF-16 code units, the strictest interpretation of GitHub's limits.
func countCodeUnits(s string) (count int) {
	for _, r := range s {
		count += utf16.RuneLen(r)
	}
	return count
}

// truncateCodeUnits returns the longest prefix of s that has at most limit UTF-16 code units.
func truncateCodeUnits(s string, limit int) string {
	for i, r := range s {
		limit -= utf16.RuneLen(r)
		if limit < 0 {
			return s[:i]
		}
	}
	return s
}

func collapseWhitespace(s string) string { return strings.Join(strings.Fields(s), " ") }

// describeDroppedFields returns a note for each requested value that is missing from saved. GitHub ignores labels,
// assignees and milestones without an error if the token has no push access.
func (c *issueChange) describeDroppedFields(saved issue) (notes []string) {
	compareField := func(field string, requested *[]string, actual []string) {
		if requested == nil {
			return
		}
		missingNames := slices.DeleteFunc(slices.Clone(*requested), func(name string) bool {
			return slices.ContainsFunc(actual, func(other string) bool { return strings.EqualFold(name, other) })
		})
		if len(missingNames) > 0 {
			notes = append(notes, fmt.Sprintf("GitHub dropped the %s %s: setting them requires push access.",
				field, strings.Join(missingNames, ", ")))
		}
	}
	compareField("labels", c.Labels, saved.Labels)
	compareField("assignees", c.Assignees, saved.Assignees)
	if c.Milestone != 0 && saved.Milestone == "" {
		notes = append(notes, "GitHub dropped the milestone: setting it requires push access.")
	}
	return notes
}

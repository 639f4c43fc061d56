package github

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// GitHub's limits on a search query. Qualifiers do not count toward the text length.
const (
	maxQueryTextLength = 256
	maxOperators       = 5
)

// maxQueryBytes is the size above which a query is rejected instead of truncated.
const maxQueryBytes = 20_000

// A searchQuery is a query that GitHub accepts and interprets as the caller intended.
type searchQuery struct {
	kind       searchKind
	text       string
	isAdvanced bool     // text contains parentheses, operators or issue fields
	changes    []string // descriptions of the differences from the input
}

// normalizeQuery converts input to a valid query. If allowedRepo is set, the query matches only that repository.
func normalizeQuery(input string, kind searchKind, allowedRepo string) (query searchQuery, err error) {
	query.kind = kind
	if len(input) > maxQueryBytes {
		return query, fmt.Errorf("the query has %d bytes; the limit is %d: pass a few distinctive words",
			len(input), maxQueryBytes)
	}
	tokens := repairSyntax(tokenizeQuery(input))
	if len(tokens) == 0 {
		return query, errors.New("the query is empty: pass search terms or qualifiers")
	}
	if joinTokens(tokens) != collapseWhitespace(input) {
		query.recordChange("quoted or removed punctuation and operators that GitHub would misinterpret")
	}
	if allowedRepo != "" {
		tokens, err = query.restrictToRepo(tokens, allowedRepo)
		if err != nil {
			return query, err
		}
	}
	if kind == issueSearch {
		tokens = query.ensureTypeQualifier(tokens)
	}
	scopes, filters, terms := hoistQualifiers(tokens)
	if kind == issueSearch && len(scopes) > 1 {
		if len(scopes) > maxOperators+1 {
			return query, fmt.Errorf("a query accepts at most %d repositories or owners", maxOperators+1)
		}
		scopes = joinWithOr(scopes)
	}
	terms = query.truncateToLimits(terms, maxOperators-countTokens(scopes, operatorToken))
	switch {
	case !hasTopLevelOr(terms):
	case kind == issueSearch:
		terms = parenthesizeTokens(terms)
		query.recordChange("parenthesized the OR so that the qualifiers apply to both operands")
	case len(scopes) > 0: // code and repository searches do not support parentheses
		terms = insertAfterEachOr(terms, slices.Concat(scopes, filters))
		query.recordChange("repeated the qualifiers after each OR so that they apply to both operands")
	}
	tokens = slices.Concat(scopes, filters, terms)
	query.text = joinTokens(tokens)
	query.isAdvanced = countTokens(tokens, leftParenToken)+countTokens(tokens, operatorToken) > 0 ||
		slices.ContainsFunc(tokens, isIssueFieldQualifier)
	return query, nil
}

func (q *searchQuery) recordChange(change string) {
	if !slices.Contains(q.changes, change) {
		q.changes = append(q.changes, change)
	}
}

// restrictToRepo replaces all scope qualifiers in tokens with one for allowedRepo.
func (q *searchQuery) restrictToRepo(tokens []token, allowedRepo string) ([]token, error) {
	allowedScope := token{scopeToken, "repo:" + allowedRepo}
	if !slices.ContainsFunc(tokens, func(t token) bool { return strings.EqualFold(t.text, allowedScope.text) }) {
		q.recordChange("added " + allowedScope.text + ", to which this server is restricted")
	}
	var remaining []token
	for _, current := range tokens {
		switch {
		case current.kind != scopeToken:
			remaining = append(remaining, current)
		case strings.EqualFold(strings.ReplaceAll(current.text, `"`, ""), allowedScope.text):
		case strings.HasPrefix(strings.ToLower(current.text), "repo:"):
			return nil, newRepoNotAllowedError(current.text[len("repo:"):], allowedRepo)
		default:
			q.recordChange("removed " + current.text)
		}
	}
	return append([]token{allowedScope}, repairSyntax(remaining)...), nil
}

// ensureTypeQualifier makes tokens contain is:issue or is:pull-request, as GitHub requires.
func (q *searchQuery) ensureTypeQualifier(tokens []token) []token {
	var remaining, types []token
	for i, current := range tokens {
		canonical := token{qualifierToken, "is:issue"}
		switch strings.ToLower(current.text) {
		case "state:all", "is:all":
			q.recordChange("removed " + current.text + ", which is the default")
			continue
		case "is:issue", "type:issue":
		case "is:pull-request", "is:pr", "type:pr":
			canonical.text = "is:pull-request"
		default:
			remaining = append(remaining, current)
			continue
		}
		if canonical != current {
			q.recordChange("replaced " + current.text + " with " + canonical.text)
		}
		isNegated := i > 0 && tokens[i-1].text == "NOT"
		if !isNegated && !slices.Contains(types, canonical) {
			types = append(types, canonical)
		}
		remaining = append(remaining, canonical)
	}
	switch len(types) {
	case 0:
		types = []token{{qualifierToken, "is:issue"}}
		if slices.ContainsFunc(remaining, isPullRequestQualifier) {
			types[0].text = "is:pull-request"
		}
		q.recordChange("added " + types[0].text)
	case 1: // a single type applies to the whole query, regardless of its position
		remaining = slices.DeleteFunc(remaining, func(t token) bool { return t == types[0] })
	default:
		return repairSyntax(remaining)
	}
	return append(types, repairSyntax(remaining)...)
}

func isIssueFieldQualifier(t token) bool {
	return t.kind == qualifierToken && strings.HasPrefix(strings.ToLower(strings.TrimPrefix(t.text, "-")), "field.")
}

func isPullRequestQualifier(t token) bool {
	prefixes := []string{"is:merged", "is:unmerged", "is:draft", "base:", "head:", "draft:", "merged:", "review"}
	return t.kind == qualifierToken && slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(strings.ToLower(t.text), prefix)
	})
}

// hoistQualifiers extracts the qualifiers that apply to the whole query: those at the top level that are not
// operands. terms contains the remaining tokens.
func hoistQualifiers(tokens []token) (scopes, filters, terms []token) {
	isOperatorAt := func(index int, operator string) bool {
		return index >= 0 && index < len(tokens) && tokens[index] == token{operatorToken, operator}
	}
	depth := 0
	for i, current := range tokens {
		isHoistable := (current.kind == scopeToken || current.kind == qualifierToken) &&
			depth == 0 && !isOperatorAt(i-1, "NOT")
		switch {
		case isHoistable && current.kind == scopeToken && current.text[0] != '-':
			if !slices.Contains(scopes, current) {
				scopes = append(scopes, current)
			}
		case isHoistable && !isOperatorAt(i-1, "OR") && !isOperatorAt(i+1, "OR"):
			filters = append(filters, current)
		default:
			depth += current.getDepthDelta()
			terms = append(terms, current)
		}
	}
	return scopes, filters, repairSyntax(terms)
}

// truncateToLimits returns the longest prefix of tokens within maxQueryTextLength and operatorBudget.
func (q *searchQuery) truncateToLimits(tokens []token, operatorBudget int) []token {
	remainingLength := maxQueryTextLength - len("()")
	for i, current := range tokens {
		switch current.kind {
		case operatorToken:
			operatorBudget--
			if operatorBudget < 0 {
				q.recordChange(fmt.Sprintf("truncated it to at most %d of AND, OR and NOT", maxOperators))
				return repairSyntax(tokens[:i])
			}
		case termToken, leftParenToken:
			length := countCodeUnits(current.text)
			if length >= remainingLength {
				q.recordChange(fmt.Sprintf("truncated it to at most %d characters of text", maxQueryTextLength))
				if current.kind == termToken && countTokens(tokens[:i], termToken) == 0 && remainingLength > 3 {
					tokens[i].text = truncateTerm(current.text, remainingLength)
					return repairSyntax(tokens[:i+1])
				}
				return repairSyntax(tokens[:i])
			}
			remainingLength -= length + 1
		default:
		}
	}
	return tokens
}

// truncateTerm truncates term to maxLength. A quoted phrase is truncated at a word boundary and stays quoted.
func truncateTerm(term string, maxLength int) string {
	if !strings.HasSuffix(term, `"`) {
		return truncateCodeUnits(term, maxLength)
	}
	term = truncateCodeUnits(term[:len(term)-1], maxLength-1)
	if spaceIndex := strings.LastIndexByte(term, ' '); spaceIndex > 0 {
		term = term[:spaceIndex]
	}
	return term + `"`
}

// joinWithOr returns the parenthesized disjunction of scopes. Advanced search would combine them with AND.
func joinWithOr(scopes []token) []token {
	var tokens []token
	for _, scope := range scopes {
		tokens = append(tokens, token{operatorToken, "OR"}, scope)
	}
	return parenthesizeTokens(tokens[1:])
}

func insertAfterEachOr(tokens, qualifiers []token) (output []token) {
	for _, current := range tokens {
		output = append(output, current)
		if current == (token{operatorToken, "OR"}) {
			output = append(output, qualifiers...)
		}
	}
	return output
}

func hasTopLevelOr(tokens []token) bool {
	depth := 0
	for _, current := range tokens {
		depth += current.getDepthDelta()
		if depth == 0 && current == (token{operatorToken, "OR"}) {
			return true
		}
	}
	return false
}

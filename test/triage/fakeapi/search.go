package fakeapi

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Search is an issue query, parsed by the rules of GitHub's advanced search.
type Search struct {
	Qualifiers []string
	// Alternatives contains the terms of each operand of OR.
	Alternatives [][]string
	// HasTopLevelOr reports an OR outside parentheses, whose right operand is not restricted by the qualifiers.
	HasTopLevelOr bool
}

// ParseSearch parses query, and returns an error in the cases that GitHub documents.
func ParseSearch(query string) (Search, error) {
	search := Search{Alternatives: [][]string{nil}}
	depth, operatorCount, textLength := 0, 0, 0
	for _, lexeme := range regexp.MustCompile(`[()]|(?:"[^"]*"|[^ ()"])+|"`).FindAllString(query, -1) {
		name, _, hasColon := strings.Cut(lexeme, ":")
		switch {
		case lexeme == `"`:
			return search, errors.New("unclosed quote")
		case lexeme == "(":
			depth++
		case lexeme == ")":
			depth--
			if depth < 0 {
				return search, errors.New("unmatched closing parenthesis")
			}
		case lexeme == "OR":
			search.Alternatives = append(search.Alternatives, nil)
			search.HasTopLevelOr = search.HasTopLevelOr || depth == 0
			operatorCount++
		case lexeme == "AND" || lexeme == "NOT":
			operatorCount++
		case hasColon && !strings.Contains(name, `"`):
			search.Qualifiers = append(search.Qualifiers, lexeme)
		default:
			textLength += utf8.RuneCountInString(lexeme) + 1
			terms := &search.Alternatives[len(search.Alternatives)-1]
			*terms = append(*terms, strings.ToLower(strings.Trim(lexeme, `"`)))
		}
	}
	switch {
	case depth != 0:
		return search, errors.New("unclosed parenthesis")
	case textLength > 256+1:
		return search, errors.New("the search is longer than 256 characters")
	case operatorCount > 5:
		return search, errors.New("more than five AND / OR / NOT operators were used")
	case !slices.Contains(search.Qualifiers, "is:issue") && !slices.Contains(search.Qualifiers, "is:pull-request"):
		return search, errors.New("query must include 'is:issue' or 'is:pull-request'")
	}
	return search, nil
}

func (g *GitHub) searchIssues(w http.ResponseWriter, r *http.Request) {
	search, err := ParseSearch(r.FormValue("q"))
	if err == nil && len(search.Alternatives) > 1 && r.FormValue("advanced_search") != "true" {
		err = errors.New("parentheses and OR require advanced_search")
	}
	if err != nil {
		body := object{"message": "Validation Failed", "errors": []object{{"message": err.Error()}}}
		writeJSON(w, http.StatusUnprocessableEntity, body)
		return
	}
	items, totalCount := g.selectPage(w, r, func(issue Issue) bool {
		content := strings.ToLower(issue.Title + " " + issue.Body)
		return issue.Indexed && slices.ContainsFunc(search.Alternatives, func(terms []string) bool {
			return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(content, term) })
		})
	})
	if search.HasTopLevelOr {
		items = append(items, object{
			"number": 1, "title": "Issue of another repository", "state": "open", "repository_url": g.URL +
				"/repos/other/repo",
		})
		totalCount++
	}
	writeJSON(w, http.StatusOK, object{"total_count": totalCount, "incomplete_results": false, "items": items})
}

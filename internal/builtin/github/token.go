package github

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

type tokenKind int

const (
	termToken      tokenKind = iota // search text, optionally quoted
	qualifierToken                  // such as label:bug
	scopeToken                      // a qualifier that selects repositories, such as org:acme
	operatorToken
	leftParenToken
	rightParenToken
)

// A token is one lexical element of a search query.
type token struct {
	kind tokenKind
	text string
}

const qualifierNames = "archived assignee author base closed commenter comments created draft extension filename" +
	" followers fork forks good-first-issues has head help-wanted-issues in interactions involves is label language" +
	" license linked mentions merged milestone mirror no parent-issue path project pushed reactions reason review" +
	" review-requested reviewed-by size sort stars state status sub-issue team team-review-requested template topic" +
	" topics type updated" +
	" user-review-requested blocked-by blocking content deployable deployed symbol visibility"

// A lexeme is a parenthesis, or a run of characters that may contain quoted text and the "()" of a function call.
var getLexemeRegexp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[()]|(?:"[^"]*"|[^\s()"]+(?:\([^\s()"]*\))*|")+`)
})

// tokenizeQuery accepts any input. Text that GitHub would misinterpret, such as an unbalanced quote or the colon
// in error:timeout, becomes a quoted term.
func tokenizeQuery(query string) (tokens []token) {
	for _, lexeme := range getLexemeRegexp().FindAllString(collapseWhitespace(query), -1) {
		name, value, _ := strings.Cut(strings.TrimPrefix(lexeme, "-"), ":")
		name = strings.ToLower(name)
		switch {
		case lexeme == "(":
			tokens = append(tokens, token{leftParenToken, lexeme})
		case lexeme == ")":
			tokens = append(tokens, token{rightParenToken, lexeme})
		case lexeme == "AND" || lexeme == "OR" || lexeme == "NOT":
			tokens = append(tokens, token{operatorToken, lexeme})
		case isValidQualifierValue(value) && slices.Contains([]string{"repo", "org", "user", "owner"}, name):
			tokens = append(tokens, token{scopeToken, lexeme})
		case isValidQualifierValue(value) && isQualifierName(name):
			tokens = append(tokens, token{qualifierToken, lexeme})
		default:
			if term := quoteTerm(lexeme); term != "" {
				tokens = append(tokens, token{termToken, term})
			}
		}
	}
	return tokens
}

// Organizations define issue fields and repository properties, so any name is valid after these prefixes.
var getCustomQualifierRegexp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:field|props)\.(?:[\pL\pN_$#-]+|"[^"\\]+")$`)
})

func isQualifierName(name string) bool {
	return slices.Contains(strings.Fields(qualifierNames), name) || getCustomQualifierRegexp().MatchString(name)
}

// isValidQualifierValue reports whether GitHub parses value as exactly one value.
func isValidQualifierValue(value string) bool {
	if value == "" || strings.Count(value, `"`)%2 != 0 || strings.Contains(value, `\`) {
		return false
	}
	return value[0] == '"' || !strings.ContainsAny(value, "()")
}

// quoteTerm quotes lexeme if it contains query syntax. It returns "" if no text remains.
func quoteTerm(lexeme string) string {
	if !strings.ContainsAny(lexeme, `"\():`) {
		return lexeme
	}
	negation := ""
	if strings.HasPrefix(lexeme, `-"`) {
		negation, lexeme = "-", lexeme[1:]
	}
	content := collapseWhitespace(strings.NewReplacer(`"`, " ", `\`, " ").Replace(lexeme))
	if content == "" {
		return ""
	}
	return negation + `"` + content + `"`
}

// repairSyntax balances parentheses, and removes empty groups and operators that lack an operand.
func repairSyntax(tokens []token) []token {
	var output []token
	var openIndexes []int // indexes in output of the unclosed parentheses
	getLastKind := func() tokenKind {
		if len(output) == 0 {
			return leftParenToken
		}
		return output[len(output)-1].kind
	}
	trimTrailingOperators := func() {
		for getLastKind() == operatorToken {
			output = output[:len(output)-1]
		}
	}
	closeGroup := func() {
		trimTrailingOperators()
		if start := openIndexes[len(openIndexes)-1]; start == len(output)-1 {
			output = output[:start]
		} else {
			output = append(output, token{rightParenToken, ")"})
		}
		openIndexes = openIndexes[:len(openIndexes)-1]
	}
	for _, current := range tokens {
		lacksLeftOperand := getLastKind() == leftParenToken || getLastKind() == operatorToken
		switch {
		case current.kind == rightParenToken && len(openIndexes) > 0:
			closeGroup()
		case current.kind == rightParenToken:
		case current.kind == operatorToken && current.text != "NOT" && lacksLeftOperand:
		case current.kind == leftParenToken:
			openIndexes = append(openIndexes, len(output))
			output = append(output, current)
		default:
			output = append(output, current)
		}
	}
	for len(openIndexes) > 0 {
		closeGroup()
	}
	trimTrailingOperators()
	return output
}

func joinTokens(tokens []token) string {
	var output strings.Builder
	for i, current := range tokens {
		if i > 0 && current.kind != rightParenToken && tokens[i-1].kind != leftParenToken {
			output.WriteByte(' ')
		}
		output.WriteString(current.text)
	}
	return output.String()
}

func parenthesizeTokens(tokens []token) []token {
	return slices.Concat([]token{{leftParenToken, "("}}, tokens, []token{{rightParenToken, ")"}})
}

func countTokens(tokens []token, kind tokenKind) (count int) {
	for _, current := range tokens {
		if current.kind == kind {
			count++
		}
	}
	return count
}

// getDepthDelta returns the change in nesting depth that t causes.
func (t token) getDepthDelta() int {
	switch t.kind {
	case leftParenToken:
		return 1
	case rightParenToken:
		return -1
	default:
		return 0
	}
}

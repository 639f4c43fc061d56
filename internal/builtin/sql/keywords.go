package sql

import (
	"strings"
	"unicode"
)

// trimLeadingComments removes leading whitespace, semicolons and comments. It stops at /*! and /*M!, whose content
// MySQL and MariaDB execute.
func trimLeadingComments(sql string) string {
	for {
		sql = strings.TrimLeft(sql, " \t\r\n\f\v;")
		switch {
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			return sql
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case strings.HasPrefix(sql, "--"), strings.HasPrefix(sql, "#"):
			_, sql, _ = strings.Cut(sql, "\n")
		default:
			return sql
		}
	}
}

// getFirstKeyword returns the first keyword of sql in lower case, or else its first character.
func getFirstKeyword(sql string) string {
	sql = trimLeadingComments(sql)
	if end := strings.IndexFunc(sql, isIdentifierDelimiter); end >= 0 {
		sql = sql[:max(end, 1)]
	}
	return strings.ToLower(sql)
}

// findIdentifier returns the first identifier in sql that matches one of patterns, in which a trailing * matches any
// suffix. It searches string literals and comments too, since their syntax depends on server settings.
func findIdentifier(sql string, patterns ...string) string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(sql), isIdentifierDelimiter) {
		word = strings.TrimLeft(word, "0123456789") // /*!50000word*/
		for _, pattern := range patterns {
			prefix, isWildcard := strings.CutSuffix(pattern, "*")
			if word == pattern || isWildcard && strings.HasPrefix(word, prefix) {
				return word
			}
		}
	}
	return ""
}

func isIdentifierDelimiter(r rune) bool {
	return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

var (
	// ordinaryWordPattern matches values that also occur in text that is not secret: postgres, created_at, 123456.
	ordinaryWordPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z][a-z]{0,13}(_[a-z]{1,12}){0,2}|[A-Z]{1,14}|[0-9]{1,8})$`)
	})
	// credentialKeyPattern matches text that ends where the value of a credential starts.
	credentialKeyPattern = sync.OnceValue(func() *regexp.Regexp {
		const key = `(pass|password|passwd|passphrase|pwd|secret|token|credentials?|` +
			`(api|access|secret|private|master)[_ -]?key|密码|口令|密钥)`
		const quotes = `["'\\\x60]`
		return regexp.MustCompile(`(?i)(` +
			key + `(` + quotes + `|\])*[ \t]*(=>|:=|[:=：])[ \t]*` + quotes + `*|` + // password: "
			`--[a-z-]*` + key + `[ \t]+` + quotes + `*|` + // --password
			`(password|identified by) ` + quotes + `+|` + // SQL
			`<` + key + `>|` + // XML
			`(bearer|basic) |(-u|--user) [^ :]+:)$`)
	})
)

func isOrdinaryWord(secret string) bool { return ordinaryWordPattern().MatchString(secret) }

// replaceCredentialUses replaces word where s uses it as a credential. If onlyQuoted is true, s is JSON, and word must
// be at the start of a string.
func replaceCredentialUses(s string, word replacement, onlyQuoted bool) string {
	var out strings.Builder
	copied := 0
	for offset := 0; ; {
		i := strings.Index(s[offset:], word.text)
		if i < 0 {
			break
		}
		start := offset + i
		offset = start + len(word.text)
		isEligible := !onlyQuoted || strings.HasSuffix(s[:start], `"`)
		if isEligible && isCredentialPosition(s[:start], s[offset:], word.name) {
			out.WriteString(s[copied:start] + FormatPlaceholder(word.name))
			copied = offset
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// isCredentialPosition reports whether the text between before and after is a password in a URL, or the value of the
// variable called name or of a key such as "password".
func isCredentialPosition(before, after, name string) bool {
	const maxKeyBytes = 48
	switch {
	case before == "", ascii.IsAlnum(before[len(before)-1]):
		return false
	case after != "" && (isName(after[0]) || strings.HasPrefix(after, "://")):
		return false
	case strings.HasSuffix(before, ":") && strings.HasPrefix(after, "@"):
		return true
	}
	unquoted := strings.TrimRight(before, `"'\`)
	if unquoted == "" || ascii.OneOf(unquoted[len(unquoted)-1], ",[{(/\n") { // a fast path for the cells of a table
		return false
	}
	return strings.HasSuffix(unquoted, name+"=") ||
		credentialKeyPattern().MatchString(before[max(0, len(before)-maxKeyBytes):])
}

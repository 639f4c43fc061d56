package redact

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// buildNamedRules returns the rules for secrets that are identified by a key, as in password=hunter2.
func buildNamedRules() []rule {
	var rules []rule
	add := func(find func([]byte, int, int) (int, int), names ...string) {
		for _, name := range names {
			rules = append(rules, rule{name, true, find})
		}
	}
	add(findPassword, "password", "passwd", "passphrase", "passcode", "pass", "pwd", "dbpass", "dbpwd",
		"密码", "密碼", "口令")
	add(findToken, "token", "secret", "credential", "sessionid", "auth", "密钥", "秘钥", "令牌")
	// These anchors are suffixes of the key, because its first word is frequent in logs.
	add(findNamedKey, "_key", "-key", "pikey", "sskey", "tekey", "ngkey", "onkey", "erkey", "ppkey", "ntkey", "sekey",
		"thkey", "i key")
	add(findQueryValue, "?key=", "&key=", "?sig=", "&sig=", "signature=")
	add(findHeaderValue, "authorization", "cookie")
	add(findBearerToken, "bearer ")
	add(findQuotedValue, "identified by ")
	add(findUserFlagPassword, " -u ", "--user ")
	return rules
}

func isPlaceholder(value []byte) bool {
	return len(value) == 0 ||
		ascii.IsAny(value, "null", "nil", "<nil>", "none", "true", "false", "undefined", "yes", "no", "{", "[")
}

func findPassword(text []byte, at, after int) (start, end int) {
	i, prose, ok := findValueStart(text, at, after)
	if !ok {
		return 0, 0
	}
	start, end, quoted := parseValue(text, i)
	value := text[start:end]
	switch isShort := after-at <= 4; {
	case isPlaceholder(value),
		isShort && ascii.ToLower(text[at+1]) == 'w' && value[0] == '/',                        // PWD=/directory
		isShort && prose && !isName(ascii.At(text, at-1)) && ascii.ToLower(text[at+1]) == 'a', // a test that passed
		prose && !quoted && isValidationWord(value):
		return 0, 0
	}
	return start, end
}

// isValidationWord reports whether value is the word after the key in a message such as "password: required".
func isValidationWord(value []byte) bool {
	return ascii.IsAny(value, "required", "invalid", "incorrect", "expired", "missing", "must", "not", "cannot",
		"too", "empty", "failed", "error")
}

func findToken(text []byte, at, after int) (start, end int) {
	if ascii.HasPrefixFold(text[at:], "credentials") {
		after++
	}
	i, prose, ok := findValueStart(text, at, after)
	if !ok {
		return 0, 0
	}
	if start, end = findCredentials(text, i); end > start {
		return start, end
	}
	start, end, quoted := parseValue(text, i)
	value := text[start:end]
	// Messages such as "unexpected token: '}'" and "bad token: expired" contain no secret.
	if isPlaceholder(value) || len(value) < 4 ||
		(prose && !quoted || ascii.IsAny(text[at:after], "auth")) && (len(value) < 6 || !looksRandom(value)) {
		return 0, 0
	}
	return start, end
}

func findNamedKey(text []byte, _, after int) (start, end int) {
	kind := bytes.TrimRight(text[:after-len("key")], "_- ")
	isVariable := ascii.HasSuffix(text[:after], "_KEY") // as in STRIPE_KEY
	if len(kind) == 0 || !isVariable &&
		!ascii.EndsInAny(kind, "api", "access", "private", "signing", "encryption", "master", "app", "account",
			"license", "subscription", "auth", "client", "session") {
		return 0, 0
	}
	return findToken(text, len(kind)-1, after)
}

func findQueryValue(text []byte, _, after int) (start, end int) {
	start, end, _ = parseValue(text, after)
	if end-start < 16 {
		return 0, 0
	}
	return start, end
}

// findCredentials returns the span that follows an HTTP authentication scheme at text[i].
func findCredentials(text []byte, i int) (start, end int) {
	i = ascii.Span(text, i, func(c byte) bool { return ascii.OneOf(c, `\"'[`) })
	after := ascii.SkipAny(text, i, "bearer ", "basic ", "token ", "bot ", "negotiate ", "ntlm ", "apikey ", "digest ")
	if after == i {
		return 0, 0
	}
	start, end, _ = parseValue(text, ascii.Span(text, after, ascii.IsBlank))
	return start, end
}

func findHeaderValue(text []byte, at, after int) (start, end int) {
	i, _, ok := findValueStart(text, at, after)
	if !ok || ascii.ToLower(text[at]) == 'a' {
		return findToken(text, at, after)
	}
	start, end, quoted := parseValue(text, i)
	if !bytes.Contains(text[start:end], []byte("=")) {
		return findToken(text, at, after)
	}
	for !quoted && end < len(text) && ascii.OneOf(text[end], ";&,") { // the other cookies of the header
		_, next, _ := parseValue(text, ascii.Span(text, end+1, ascii.IsBlank))
		if !bytes.Contains(text[end:next], []byte("=")) {
			break
		}
		end = next
	}
	return start, end
}

func findBearerToken(text []byte, _, after int) (start, end int) {
	end = ascii.Span(text, after, func(c byte) bool { return isToken(c) || isBase64(c) || c == '~' })
	if end-after < 8 || !looksRandom(text[after:end]) {
		return 0, 0
	}
	return after, end
}

func findQuotedValue(text []byte, _, after int) (start, end int) {
	if start, end, quoted := parseValue(text, after); quoted {
		return start, end
	}
	return 0, 0
}

// findUserFlagPassword returns the span of the password in curl's -u name:password. It ignores uid:gid.
func findUserFlagPassword(text []byte, _, after int) (start, end int) {
	start, end, _ = parseValue(text, after)
	colon := bytes.IndexByte(text[start:end], ':')
	if colon < 1 || ascii.IsDigit(text[start]) || ascii.HasPrefix(text[start+colon:], "://") {
		return 0, 0
	}
	return start + colon + 1, end
}

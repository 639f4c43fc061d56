package redact

import (
	"bytes"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/substring"
)

const (
	keyHeader = "PRIVATE KEY"
	keyFooter = "-----END "
)

var getKeyHeaderLiteral = sync.OnceValue(func() *substring.Literal { return substring.NewLiteral(keyHeader) })

// PrivateKeys returns a redacted copy of text if it contains a private key, and otherwise text itself. A private
// key is the only secret that spans lines, so the result can be redacted line by line.
func PrivateKeys(text []byte) []byte {
	if getKeyHeaderLiteral().NewSearcher(text)(0) >= 0 {
		text, _ = Bytes(nil, text)
	}
	return text
}

// buildFormatRules returns the rules for secrets that are identified by their own format.
func buildFormatRules() []rule {
	rules := []rule{
		{keyHeader, false, findPrivateKey},
		{"eyJhb", false, findJWT}, {"eyJ0e", false, findJWT}, {"eyJra", false, findJWT}, {"eyJ", false, findJWT},
		{"://", false, findURLPassword}, {"@tcp(", false, findDSNPassword}, {"@unix(", false, findDSNPassword},
		{"hooks.slack.com/", false, findWebhookToken}, {"/api/webhooks/", false, findWebhookToken},
		{"/bot/v2/hook/", false, findWebhookToken},
		{"AKIA", false, findCloudKey}, {"ASIA", false, findCloudKey}, {"LTAI", false, findPrefixedToken},
		{"AKID", false, findPrefixedToken},
	}
	for _, prefix := range []string{
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-",
		"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe", "xoxc-", "xapp-",
		"sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "AIza", "ya29.", "GOCSPX-", "npm_", "pypi-", "hf_",
		"gsk_", "xai-", "SG.", "shpat_", "dop_v1_", "hvs.", "dckr_pat_", "AGE-SECRET-KEY-",
	} {
		rules = append(rules, rule{prefix, false, findPrefixedToken})
	}
	return rules
}

// findPrefixedToken returns the span of a token that starts with its issuer's prefix.
func findPrefixedToken(text []byte, at, after int) (start, end int) {
	isTokenByte := isName
	if text[after-1] == '.' {
		isTokenByte = isToken
	}
	end = ascii.Span(text, after, isTokenByte)
	longestRun, run := 0, 0
	for _, c := range text[after:end] {
		run++
		if !ascii.IsAlnum(c) {
			run = 0
		}
		longestRun = max(longestRun, run)
	}
	// Identifiers such as npm_config_user_agent consist of short words.
	if body := text[after:end]; longestRun < 16 && (len(body) < 16 || !bytes.ContainsAny(body, "0123456789")) {
		return 0, 0
	}
	return at, end
}

func findCloudKey(text []byte, at, after int) (start, end int) {
	end = ascii.Span(text, after, func(c byte) bool { return ascii.IsUpper(c) || ascii.IsDigit(c) })
	if end-after < 16 {
		return 0, 0
	}
	return at, end
}

// findJWT returns the span of a JWT: three parts, of which the first is base64-encoded JSON.
func findJWT(text []byte, at, after int) (start, end int) {
	end = ascii.Span(text, after, isToken)
	if end-at < 24 || bytes.Count(text[at:end], []byte(".")) < 2 {
		return 0, 0
	}
	return at, end
}

func findWebhookToken(text []byte, _, after int) (start, end int) {
	start = ascii.SkipAny(text, after, "services/", "workflows/", "triggers/")
	end = ascii.Span(text, start, func(c byte) bool { return isName(c) || c == '/' })
	if end-start < 20 {
		return 0, 0
	}
	return start, end
}

// findURLPassword returns the span of the password in scheme://user:password@host, or of a token used as the user.
func findURLPassword(text []byte, _, after int) (start, end int) {
	colon := -1
	for i := after; i < len(text) && i < after+1024 && text[i] > ' ' && text[i] != '"'; i++ {
		c := text[i]
		if c == '@' {
			end = i
		} else if c == ':' && colon < 0 && end == 0 {
			colon = i
		} else if ascii.OneOf(c, "/?#,") &&
			(end > 0 || colon < 0 || ascii.Span(text, colon+1, ascii.IsDigit) == i || text[after] == '[') {
			break // the end of the host; before it, an unescaped password may contain these characters
		}
	}
	switch {
	case end > 0 && colon >= 0:
		return colon + 1, end
	case end-after >= 20 && looksRandom(text[after:end]):
		return after, end
	}
	return 0, 0
}

// findDSNPassword returns the span of the password in user:password@tcp(host).
func findDSNPassword(text []byte, at, _ int) (start, end int) {
	for i := at - 1; i >= 0 && at-i < 256 && text[i] > ' ' && text[i] != '"'; i-- {
		if text[i] == ':' {
			start, end = i+1, at
		}
	}
	return start, end
}

// findPrivateKey returns the span of the body of a PEM block. A truncated block ends at the first line that is
// not base64.
func findPrivateKey(text []byte, at, after int) (start, end int) {
	start = ascii.SkipAny(text, after, "-----", " block-----")
	if start == after || !bytes.Contains(text[max(0, at-24):at], []byte("BEGIN ")) {
		return 0, 0
	}
	end = start
	next := start
	for line := range bytes.Lines(text[start:]) {
		if footer := bytes.Index(line, []byte(keyFooter)); footer >= 0 {
			return start, next + footer
		}
		// The last line of a key may be too short to recognise, so one unrecognised line is tolerated.
		if next > end {
			break
		}
		next += len(line)
		if end == start || isKeyLine(line) {
			end = next
		}
	}
	return start, end
}

// CanSplit reports whether text can be split between the lines above and below without splitting a private key.
func CanSplit(previousLine, nextLine []byte) bool {
	ends := func(line []byte) bool { return bytes.Contains(line, []byte(keyFooter)) }
	return !ends(nextLine) && (ends(previousLine) || !bytes.Contains(previousLine, []byte(keyHeader)) &&
		!isKeyLine(previousLine))
}

// isKeyLine reports whether line could be part of a PEM body, optionally after a logger's header.
func isKeyLine(line []byte) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 || bytes.Contains(line, []byte("Proc-Type:")) || bytes.Contains(line, []byte("DEK-Info:")) ||
		ascii.HasPrefix(line, "Version:") || ascii.HasPrefix(line, "Comment:") {
		return true
	}
	run := 0
	for i, c := range line {
		run++
		if !isBase64(c) {
			run = 0
		}
		if run == len(line) || run == 60 && slices.ContainsFunc(line[i-59:i], ascii.IsUpper) { // not a hex digest
			return true
		}
	}
	return false
}

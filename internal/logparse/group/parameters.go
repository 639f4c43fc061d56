package group

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
)

// The minimum numbers of distinct tokens at one position that make the position a parameter.
const (
	thresholdLikely    = 2
	thresholdPlausible = 3
	thresholdDefault   = 4
	thresholdConstants = 6
	thresholdUnlikely  = 12
)

// selectVariants takes clusters that differ only in the current token, and returns those in which it is a parameter.
func selectVariants(set []*cluster) []*cluster {
	before, after := set[0].text[:set[0].at], set[0].text[set[0].end:]
	contextWords := countWords(before) + countWords(after)
	// The only digits left in a pattern are those of an HTTP status, which is never a parameter.
	set = slices.DeleteFunc(set, func(c *cluster) bool { return ascii.IsDigit(c.token()[0]) })
	if contextWords == 0 {
		return nil
	}
	threshold := getMergeThreshold(before, after, contextWords)
	if len(set) > 0 && set[0].patterns[0].frames != "" {
		threshold = thresholdLikely // the same frames are strong evidence of the same bug
	}
	isNamed := contextWords > 1 && endsWithUserKey(before)
	names := slices.DeleteFunc(slices.Clone(set), func(c *cluster) bool { return isEventWord(c.token()) })
	if !isNamed && (len(names) < thresholdConstants || contextWords < 4 || threshold == thresholdUnlikely) {
		names = slices.DeleteFunc(names, func(c *cluster) bool { return isConstant(c.token()) })
	}
	if len(set) >= thresholdUnlikely && contextWords > 1 && len(names) > len(set)/2 {
		return slices.DeleteFunc(set, func(c *cluster) bool { return !isNamed && severity.IsError(c.token()) })
	}
	isCompound := func(c *cluster) bool { return strings.ContainsAny(c.token(), "-_") }
	if contextWords > 1 && slices.ContainsFunc(set, func(c *cluster) bool { return c.token() == placeholderToken }) {
		threshold = thresholdLikely
	} else if threshold == thresholdDefault && slices.ContainsFunc(names, isCompound) {
		threshold = thresholdPlausible
	}
	if len(names) < threshold {
		return nil
	}
	return names
}

// getMergeThreshold returns the number of distinct tokens required between before and after, which together
// contain contextWords words.
func getMergeThreshold(before, after string, contextWords int) int {
	prefix := trimValueOpener(before)
	word := getLastWord(prefix)
	switch {
	case contextWords < 2 || countWords(before) == 0 && !strings.HasSuffix(before, "("),
		entry.IsReasonKey(word) || ascii.EndsInAny(prefix, "原因", "错误", "异常", "失败"):
		return thresholdUnlikely
	case endsWithUserKey(before), ascii.IsAny(word, "client", "host", "node", "name", "id"),
		isEnclosed(before, after), strings.HasSuffix(before, "="), contextWords > 4 && ascii.IsAny(word, "for", "by"):
		return thresholdLikely
	case ascii.IsAny(word, "for", "by", "to", "from", "on", "of", "in", "at"):
		return thresholdPlausible
	}
	return thresholdDefault
}

// trimValueOpener removes the trailing punctuation that separates a key from its value.
func trimValueOpener(before string) []byte {
	return []byte(strings.TrimRight(before, " :：=[【(（「'\""))
}

func getLastWord(text []byte) []byte { return text[ascii.SpanBack(text, len(text), ascii.IsLetter):] }

func endsWithUserKey(before string) bool {
	prefix := trimValueOpener(before)
	return ascii.IsAny(getLastWord(prefix), "user", "username", "account", "customer", "tenant") ||
		ascii.EndsInAny(prefix, "用户", "用户名", "客户", "账号", "账户", "租户", "姓名", "商户")
}

// isEnclosed reports whether the token is in parentheses or CJK quotes. Square brackets do not count, because
// they often contain the name of the failed component.
func isEnclosed(before, after string) bool {
	opener, _ := utf8.DecodeLastRuneInString(before)
	closer, _ := utf8.DecodeRuneInString(after)
	return slices.Contains([]string{"()", "（）", "「」", "《》", "“”"}, string([]rune{opener, closer}))
}

// isEventWord reports whether token distinguishes one event from another, as "refused" and "reset" do.
func isEventWord(token string) bool {
	word := []byte(token)
	if len(word) > 0 && word[0] >= utf8.RuneSelf {
		return utf8.RuneCount(word) > 4 || severity.IsError(token)
	}
	return len(word) > 4 && ascii.EndsInAny(word, "ed", "ing", "able") ||
		ascii.IsAny(word, "timeout", "reset", "full", "invalid", "unknown", "lost", "down", "up", "ok", "not",
			"success", "critical", "empty", "busy", "read", "write", "open", "close", "start", "stop", "create",
			"delete", "update", "send", "receive", "connect", "parse", "load", "save") ||
		severity.IsError(token)
}

// isConstant reports whether token looks like a source code identifier: GET, NOT_FOUND, onResume, CartService.
func isConstant(token string) bool {
	word := []byte(token)
	return len(word) > 1 && ascii.IsLetter(word[0]) && !slices.Contains(word, '.') &&
		(!slices.ContainsFunc(word, ascii.IsLower) || slices.ContainsFunc(word[1:], ascii.IsUpper))
}

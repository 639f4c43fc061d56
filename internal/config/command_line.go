package config

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// SplitCommandLine splits line into words as a shell does, without expansion. On Windows, a backslash is a path
// separator and escapes only a double quote.
func SplitCommandLine(line string) ([]string, error) {
	return splitCommandLine(line, runtime.GOOS == "windows")
}

func splitCommandLine(line string, windows bool) ([]string, error) {
	var (
		words             []string
		word              strings.Builder
		quote             rune
		inWord, isLiteral bool
	)
	runes := []rune(line + " ")
	for i := 0; i < len(runes); i++ {
		switch c := runes[i]; {
		case c == '\\' && i+2 < len(runes) && isEscapable(runes[i+1], quote, windows):
			i++
			if runes[i] != '\n' {
				word.WriteRune(runes[i])
				inWord, isLiteral = true, true
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord, isLiteral = c, true, true
		case quote != 0 || !unicode.IsSpace(c):
			word.WriteRune(c)
			inWord = true
		case inWord:
			if !isLiteral && slices.Contains([]string{"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1",
				"2>/dev/null"}, word.String()) {
				return nil, fmt.Errorf("%s needs a shell, and none runs; write sh -c '…', or quote it", word.String())
			}
			words = append(words, word.String())
			word.Reset()
			inWord, isLiteral = false, false
		}
	}
	if quote != 0 {
		return nil, errors.New("a " + string(quote) + " quote is not closed")
	}
	return words, nil
}

func isEscapable(next, quote rune, windows bool) bool {
	switch {
	case quote == '\'':
		return false
	case windows:
		return next == '"'
	case quote == '"':
		return strings.ContainsRune("\"\\$`\n", next)
	}
	return true
}

// JoinCommandLine quotes and joins words. It is the inverse of Split.
func JoinCommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		needsQuoting := func(c rune) bool {
			return unicode.IsSpace(c) || strings.ContainsRune(`"'|&;<>`, c) || c == '\\' && runtime.GOOS != "windows"
		}
		quoted[i] = word
		// A client may replace ${workspaceFolder} with a path that contains spaces.
		if word == "" || strings.Contains(word, "${") || strings.ContainsFunc(word, needsQuoting) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

package yamljson

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// unusualSpaces look like indentation, but are ordinary characters in YAML and invalid in JSON.
const unusualSpaces = "\u00a0\u202f\u3000\u200b"

var errUnusualSpaceInKey = errors.New("a key starts with an unusual space")

func startsWithUnusualSpace(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune(unusualSpaces, first)
}

// ExplainSyntaxError adds to err the first line of source that has an artifact of pasting from a chat or a web page.
func ExplainSyntaxError(err error, source []byte) error {
	if errors.Is(err, errChunkTooLarge) {
		return err
	}
	lineNumber := 0
	for rawLine := range bytes.Lines(source) {
		lineNumber++
		line := string(rawLine)
		_, afterColon, _ := strings.Cut(line, ":")
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d is a Markdown code fence: delete it and the closing fence (%w)", lineNumber, err)
		case startsWithUnusualSpace(strings.TrimLeft(line, " \t-")) || startsWithUnusualSpace(afterColon):
			return fmt.Errorf("line %d has a no-break, full-width or zero-width space: "+
				"replace it with an ordinary space (%w)", lineNumber, err)
		case strings.HasPrefix(line, "\t") && strings.TrimSpace(line) != "" && strings.HasPrefix(err.Error(), "yaml: "):
			return fmt.Errorf("line %d is indented with a tab: use spaces (%w)", lineNumber, err)
		}
	}
	return err
}

package slack

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxPartLength reserves space for code fences within 4,000 characters, above which Slack splits a message itself.
const maxPartLength = 3900

// splitMessage splits mrkdwn into parts, at line boundaries where possible. A code block that spans two parts is
// closed in the first and reopened in the second.
func splitMessage(mrkdwn string) (parts []string) {
	const emptyCodeBlock = codeFence + "\n" + codeFence
	inCodeBlock := false
	for strings.TrimSpace(mrkdwn) != "" {
		end := findSplitOffset(mrkdwn)
		part := strings.Trim(mrkdwn[:end], "\n")
		mrkdwn = mrkdwn[end:]
		if inCodeBlock {
			part = codeFence + "\n" + part
		}
		inCodeBlock = false
		for line := range strings.SplitSeq(part, "\n") {
			if line == codeFence {
				inCodeBlock = !inCodeBlock
			}
		}
		if inCodeBlock {
			part += "\n" + codeFence
		}
		// A split next to a fence produces an empty code block.
		part = strings.TrimSuffix(strings.TrimPrefix(part, emptyCodeBlock+"\n"), "\n"+emptyCodeBlock)
		if part != emptyCodeBlock && strings.TrimSpace(part) != "" {
			parts = append(parts, strings.Trim(part, "\n"))
		}
	}
	return parts
}

// findSplitOffset returns the byte offset at which the first part of mrkdwn ends.
func findSplitOffset(mrkdwn string) int {
	end := 0
	for length := 0; length < maxPartLength && end < len(mrkdwn); {
		r, size := utf8.DecodeRuneInString(mrkdwn[end:])
		end += size
		length += utf16.RuneLen(r) // Slack may count UTF-16 code units
	}
	if end == len(mrkdwn) {
		return end
	}
	for _, separator := range []string{"\n\n", "\n", " "} {
		if index := strings.LastIndex(mrkdwn[:end], separator); index > end/2 {
			end = index + len(separator)
			break
		}
	}
	// An entity or a link must not be split.
	for _, delimiters := range []string{"&;", "<>"} {
		openIndex := strings.LastIndexByte(mrkdwn[:end], delimiters[0])
		if openIndex > strings.LastIndexByte(mrkdwn[:end], delimiters[1]) {
			end = openIndex
		}
	}
	return end
}

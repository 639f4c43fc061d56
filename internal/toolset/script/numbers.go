package script

import (
	"fmt"
	"strconv"
	"strings"
)

// maxSafeInteger is JavaScript's Number.MAX_SAFE_INTEGER.
const maxSafeInteger = 1<<53 - 1

// A numberMarker is a random prefix. A JSON string that starts with it carries a number that a double cannot
// represent into or out of the engine.
type numberMarker string

// mark replaces each such number in the JSON text with a marked string, and reports whether there was one.
func (m numberMarker) mark(text string) (markedText string, hasMarkers bool) {
	var out strings.Builder
	copiedOffset := 0
	for start, end := range findLongNumbers(text) {
		if literal := text[start:end]; !isRepresentable(literal) {
			out.WriteString(text[copiedOffset:start])
			out.WriteString(`"` + string(m) + literal + `"`)
			copiedOffset = end
		}
	}
	if copiedOffset == 0 {
		return text, false
	}
	out.WriteString(text[copiedOffset:])
	return out.String(), true
}

// unmark replaces each marked string in the JSON text with its number.
func (m numberMarker) unmark(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `"`+string(m))
		out.WriteString(before)
		if !found {
			return out.String()
		}
		var literal string
		literal, text, _ = strings.Cut(after, `"`)
		out.WriteString(literal)
	}
}

// checkRoundedIntegers rejects an unsafe integer that the engine encoded from a Number, since it may identify
// another record than the script intended. markedJSON must not have been unmarked.
func checkRoundedIntegers(markedJSON string) error {
	for start, end := range findLongNumbers(markedJSON) {
		if literal := markedJSON[start:end]; isInteger(literal) && !isRepresentable(literal) {
			return fmt.Errorf("the Number %s exceeds 2^53 and may have been rounded; "+
				"use a BigInt, such as 9007199254740993n or BigInt(text)", literal)
		}
	}
	return nil
}

// findLongNumbers yields the bounds of each number in the JSON text that has over 15 characters or an exponent.
func findLongNumbers(text string) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case c == '"':
				for i++; i < len(text) && text[i] != '"'; i++ {
					if text[i] == '\\' {
						i++
					}
				}
			case c == '-' || '0' <= c && c <= '9':
				start := i
				for i+1 < len(text) && strings.IndexByte("0123456789.eE+-", text[i+1]) >= 0 {
					i++
				}
				isLong := i-start >= 15 || strings.ContainsAny(text[start:i+1], "eE")
				if isLong && !yield(start, i+1) {
					return
				}
			}
		}
	}
}

func isInteger(literal string) bool { return !strings.ContainsAny(literal, ".eE") }

// isRepresentable reports whether the number keeps its value when it is parsed as a double and printed again.
func isRepresentable(literal string) bool {
	if isInteger(literal) {
		value, err := strconv.ParseInt(literal, 10, 64)
		return err == nil && -maxSafeInteger <= value && value <= maxSafeInteger
	}
	value, err := strconv.ParseFloat(literal, 64)
	return err == nil && getSignificantDigits(literal) == getSignificantDigits(strconv.FormatFloat(value, 'e', -1, 64))
}

func getSignificantDigits(literal string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(literal), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

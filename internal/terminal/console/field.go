package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxExponentDigits prevents the expansion of a number such as 1e999999999.
const maxExponentDigits = 4

// Parse converts inputText to the field's JSON value and validates it. Empty input yields the default (possibly nil).
func (f Field) Parse(inputText string) (json.RawMessage, error) {
	trimmed := strings.TrimSpace(inputText)
	switch {
	case trimmed == "" && f.Required && f.Default == nil:
		return nil, errors.New("a value is required")
	case trimmed == "":
		return f.Default, nil
	case f.Type == "array":
		return f.parseList(trimmed)
	case f.Choices != nil:
		return f.matchChoice(trimmed)
	case f.Type == "boolean":
		if isYes, isValid := parseYesNo(trimmed); isValid {
			return json.RawMessage(strconv.FormatBool(isYes)), nil
		}
		return nil, errors.New("answer y or n")
	case f.Type == "number" || f.Type == "integer":
		return f.parseNumber(width.Narrow.String(trimmed))
	case f.Format != "":
		inputText = trimmed
	}
	if err := checkFormat(f.Format, inputText); err != nil {
		return nil, err
	}
	length := big.NewRat(int64(utf8.RuneCountInString(inputText)), 1)
	if err := f.checkBounds(length, "minLength", "maxLength", " characters"); err != nil {
		return nil, err
	}
	return rawjson.Quote(inputText), nil
}

// FormatValue formats value in the syntax that Parse accepts.
func (f Field) FormatValue(value json.RawMessage) string {
	items := rawjson.Items(value)
	if f.Type != "array" {
		items = [][]byte{value}
	}
	labels := make([]string, len(items))
	for i, item := range items {
		labels[i] = formatPlainValue(item)
		index := slices.IndexFunc(f.Choices, func(c Choice) bool { return formatPlainValue(c.Value) == labels[i] })
		if index >= 0 {
			labels[i] = f.Choices[index].Title
		}
	}
	return strings.Join(labels, ", ")
}

// parseYesNo parses a yes/no answer in English or Chinese, including full-width letters.
func parseYesNo(inputText string) (isYes, isValid bool) {
	switch normalizeInput(inputText) {
	case "y", "yes", "true", "是", "好":
		return true, true
	case "n", "no", "false", "否", "不":
		return false, true
	}
	return false, false
}

func normalizeInput(inputText string) string {
	return strings.ToLower(width.Fold.String(strings.TrimSpace(inputText)))
}

// matchChoice matches inputText against the choices' titles, values and 1-based indexes, in that order.
func (f Field) matchChoice(inputText string) (json.RawMessage, error) {
	for _, matches := range []func(int, Choice) bool{
		func(_ int, c Choice) bool { return c.Title == inputText },
		func(_ int, c Choice) bool { return formatPlainValue(c.Value) == inputText },
		func(_ int, c Choice) bool {
			return normalizeInput(c.Title) == normalizeInput(inputText) ||
				normalizeInput(formatPlainValue(c.Value)) == normalizeInput(inputText)
		},
		func(i int, _ Choice) bool { return strconv.Itoa(i+1) == normalizeInput(inputText) },
	} {
		for i, choice := range f.Choices {
			if matches(i, choice) {
				return choice.Value, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not one of the choices", inputText)
}

func (f Field) parseList(inputText string) (json.RawMessage, error) {
	var items [][]byte
	for part := range strings.FieldsFuncSeq(inputText, func(r rune) bool { return strings.ContainsRune(",，、", r) }) {
		part = strings.TrimSpace(part)
		item, err := json.RawMessage(rawjson.Quote(part)), error(nil)
		if f.Choices != nil {
			item, err = f.matchChoice(part)
			if err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(items, func(existing []byte) bool { return string(existing) == string(item) }) {
			items = append(items, item)
		}
	}
	if err := f.checkBounds(big.NewRat(int64(len(items)), 1), "minItems", "maxItems", " of the choices"); err != nil {
		return nil, err
	}
	return rawjson.Array(items), nil
}

func (f Field) parseNumber(inputText string) (json.RawMessage, error) {
	inputText = strings.TrimPrefix(inputText, "+")
	number := parseExactNumber(inputText)
	switch {
	case number == nil:
		return nil, errors.New("enter a number, such as 42 or 0.5")
	case f.Type == "integer" && !number.IsInt():
		return nil, errors.New("enter an integer")
	case f.Type == "integer":
		inputText = number.Num().String()
	}
	if err := f.checkBounds(number, "minimum", "maximum", ""); err != nil {
		return nil, err
	}
	return json.RawMessage(inputText), nil
}

// parseExactNumber returns the value of a JSON number, and nil for any other text.
func parseExactNumber(text string) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(exponent) > maxExponentDigits || !json.Valid([]byte(text)) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func (f Field) checkBounds(amount *big.Rat, minKey, maxKey, unit string) error {
	if limit := parseExactNumber(string(f.schema.Get(minKey))); limit != nil && amount.Cmp(limit) < 0 {
		return fmt.Errorf("enter at least %s%s", f.schema.Get(minKey), unit)
	}
	if limit := parseExactNumber(string(f.schema.Get(maxKey))); limit != nil && amount.Cmp(limit) > 0 {
		return fmt.Errorf("enter at most %s%s", f.schema.Get(maxKey), unit)
	}
	return nil
}

func checkFormat(format, inputText string) error {
	switch format {
	case "email":
		if address, err := mail.ParseAddress(inputText); err != nil || address.Address != inputText {
			return errors.New("enter an address such as name@example.com")
		}
	case "uri":
		if address, err := url.Parse(inputText); err != nil || address.Scheme == "" {
			return errors.New("enter a URL such as https://example.com")
		}
	case "date":
		if _, err := time.Parse(time.DateOnly, inputText); err != nil {
			return errors.New("enter a date such as 2030-01-31")
		}
	case "date-time":
		if _, err := time.Parse(time.RFC3339, inputText); err != nil {
			return errors.New("enter a time such as 2030-01-31T09:00:00+08:00")
		}
	}
	return nil
}

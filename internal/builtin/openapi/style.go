package openapi

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A style is an OpenAPI serialization style for a scalar, an array or an object.
type style struct {
	name      string
	explode   bool
	delimiter string // separates the items of an array that is not exploded
	isJSON    bool
	// allowedReserved lists the reserved characters that are not percent-encoded.
	allowedReserved string
}

// An escapeFunc encodes a name or a value for its location in the request.
type escapeFunc func(string) string

// parseStyle returns the style of a parameter or form field at location.
func parseStyle(definition *node, location string, isSwagger bool) (style, error) {
	result := style{name: "form", delimiter: ","}
	if location == "path" || location == "header" {
		result.name = "simple"
	}
	if isSwagger {
		format := definition.get("collectionFormat").getText()
		result.explode = format == "multi"
		result.delimiter = cmp.Or(map[string]string{"ssv": " ", "tsv": "\t", "pipes": "|"}[format], ",")
		return result, nil
	}
	result.name = cmp.Or(definition.get("style").getText(), result.name)
	result.explode = definition.get("explode").isTrue() || definition.get("explode") == nil && result.name == "form"
	mediaTypes := definition.get("content").listKeys()
	result.isJSON = len(mediaTypes) > 0 && isJSONMediaType(mediaTypes[0]) ||
		isJSONMediaType(definition.get("contentType").getText())
	if location == "query" && definition.get("allowReserved").isTrue() {
		result.allowedReserved = ":/?@!$'()*,[]" // excludes the characters that terminate a value or the query
	}
	switch result.name {
	case "spaceDelimited":
		result.delimiter = " "
	case "pipeDelimited":
		result.delimiter = "|"
	case "simple", "label", "matrix", "form", "deepObject":
	default:
		return result, fmt.Errorf("unknown style %q", result.name)
	}
	return result, nil
}

// A pair is an escaped name and an escaped value.
type pair struct{ name, value string }

// encodePairs serializes the JSON value for a query, a cookie or a form.
func (s style) encodePairs(name string, value []byte, escape escapeFunc) []pair {
	items, members := rawjson.Items(value), rawjson.Members(value)
	var pairs []pair
	switch {
	case s.isJSON:
		return []pair{{escape(name), escape(compactJSON(value))}}
	case s.name == "deepObject" && (items != nil || members != nil):
		for i, item := range items {
			index := ""
			if _, isScalar := formatScalar(item); !isScalar {
				index = strconv.Itoa(i)
			}
			pairs = append(pairs, s.encodePairs(name+"["+index+"]", item, escape)...)
		}
		for _, member := range members {
			pairs = append(pairs, s.encodePairs(name+"["+member.Key+"]", member.Value, escape)...)
		}
	case s.explode && items != nil:
		for _, item := range items {
			pairs = append(pairs, pair{escape(name), escape(formatValue(item))})
		}
	case s.explode && members != nil:
		for _, member := range members {
			pairs = append(pairs, pair{escape(member.Key), escape(formatValue(member.Value))})
		}
	default:
		delimiter := s.delimiter
		if delimiter != "," {
			delimiter = escape(delimiter)
		}
		pairs = []pair{{escape(name), strings.Join(flattenValue(value, escape), delimiter)}}
	}
	return pairs
}

// encodeText serializes the JSON value for a path or a header.
func (s style) encodeText(name string, value []byte, escape escapeFunc) string {
	prefix, separator := "", ","
	switch s.name {
	case "matrix":
		prefix, separator = ";", ";"
	case "label":
		prefix, separator = ".", "."
	}
	pairs := s.encodePairs(name, value, escape)
	if s.name == "matrix" || s.explode && !s.isJSON && rawjson.IsObject(value) {
		return prefix + joinPairs(pairs, separator)
	}
	var values []string
	for _, encoded := range pairs {
		values = append(values, encoded.value)
	}
	return prefix + strings.Join(values, separator)
}

// flattenValue returns the escaped items of an array, keys and values of an object, or text of a scalar.
func flattenValue(value []byte, escape escapeFunc) (parts []string) {
	if text, isScalar := formatScalar(value); isScalar {
		return []string{escape(text)}
	}
	for _, item := range rawjson.Items(value) {
		parts = append(parts, escape(formatValue(item)))
	}
	for _, member := range rawjson.Members(value) {
		parts = append(parts, escape(member.Key), escape(formatValue(member.Value)))
	}
	return parts
}

// formatValue returns a scalar as text, and an object or an array as compact JSON.
func formatValue(value []byte) string {
	if text, isScalar := formatScalar(value); isScalar {
		return text
	}
	return compactJSON(value)
}

func compactJSON(value []byte) string {
	compacted := jsontext.Value(value).Clone()
	_ = compacted.Compact() // arguments are validated when they are received
	return compacted.String()
}

func (s style) escape(text string) string { return percentEncode(text, s.allowedReserved) }

func escapeNothing(text string) string { return text }

// percentEncode encodes every byte that is neither unreserved nor in allowed. net/url is not used because it leaves
// path and style delimiters unescaped, and encodes a space as "+".
func percentEncode(text, allowed string) string {
	var output strings.Builder
	for _, c := range []byte(text) {
		if isUnreserved(c) || strings.IndexByte(allowed, c) >= 0 {
			output.WriteByte(c)
		} else {
			fmt.Fprintf(&output, "%%%02X", c)
		}
	}
	return output.String()
}

// isUnreserved reports whether c is an unreserved character of RFC 3986.
func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

func joinPairs(pairs []pair, separator string) string {
	parts := make([]string, len(pairs))
	for i, encoded := range pairs {
		parts[i] = encoded.name + "=" + encoded.value
	}
	return strings.Join(parts, separator)
}

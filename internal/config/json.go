package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// parseJSONSyntax parses JSON with comments and trailing commas. If data has only comments, the result has a nil
// Value.
func parseJSONSyntax(path string, data []byte) (hujson.Value, error) {
	if exceedsMaxNesting(data) {
		return hujson.Value{}, &Error{Path: path,
			Cause: fmt.Sprintf("values are nested more than %d levels deep", maxNesting)}
	}
	data = append(data[:len(data):len(data)], '\n') // ends a comment on the last line
	if hujson.Extra(data).IsValid() {
		return hujson.Value{}, nil
	}
	root, err := hujson.Parse(data)
	if err == nil {
		return root, nil
	}
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column); scanErr != nil {
		return root, &Error{Path: path, Cause: err.Error()}
	}
	lines := bytes.Split(data, []byte("\n"))
	cause := explainJSONError(errors.Unwrap(err), lines[line-1][column-1:])
	return root, &Error{path, min(line, bytes.Count(bytes.TrimRight(data, " \t\r\n"), []byte("\n"))+1), cause}
}

// explainJSONError explains a syntax error at the start of rest. It quotes no value, because a value may be a
// credential.
func explainJSONError(err error, rest []byte) string {
	next, _ := utf8.DecodeRune(rest)
	message := err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "not valid JSON: the file ends before a quote, bracket or comment is closed"
	case explainInvalidCharacter(rest) != "":
		return "not valid JSON: " + explainInvalidCharacter(rest)
	case next == '\'':
		return `not valid JSON: strings need straight double quotes ("), not '`
	case next == '#':
		return "not valid JSON: a comment starts with //, not #"
	case strings.HasPrefix(message, `invalid literal: "`) && bytes.ContainsRune(rest, '\\'):
		return `not valid JSON: a string contains an unescaped backslash; in a Windows path, write \\ or /`
	case strings.HasPrefix(message, `invalid literal: "`):
		return "not valid JSON: a string is not closed on its line, or contains a tab"
	case strings.HasPrefix(message, "invalid literal"):
		return "not valid JSON: keys and text need double quotes, and true, false and null are in lower case"
	case strings.Contains(message, "after top-level value"):
		return "not valid JSON: unexpected text after the top-level value; the whole file needs one pair " +
			"of { } around it"
	case strings.Contains(message, "expecting ','") && (next == '"' || next == '{'):
		return "not valid JSON: a comma is missing before this"
	}
	return "not valid JSON: " + message
}

// explainInvalidCharacter explains the first character of rest if it is a typical result of pasting or of an input
// method. Otherwise it returns "".
func explainInvalidCharacter(rest []byte) string {
	switch c, _ := utf8.DecodeRune(rest); {
	case strings.ContainsRune("“”‘’＂", c):
		return fmt.Sprintf(`strings need straight double quotes ("), not %c`, c)
	case strings.ContainsRune("，：＝｛｝［］【】", c):
		return fmt.Sprintf("%c is a full-width character; type its ASCII form", c)
	case c > unicode.MaxASCII && (unicode.IsSpace(c) || unicode.Is(unicode.Cf, c)):
		return fmt.Sprintf("there is a no-break, full-width or invisible space (%U); type a plain one", c)
	case c == '`':
		return "remove the Markdown fence (```)"
	}
	return ""
}

// exceedsMaxNesting reports whether data is nested deeper than maxNesting. The parsers have no recursion limit.
func exceedsMaxNesting(data []byte) bool {
	depth := 0
	for i := 0; i < len(data) && depth <= maxNesting; i++ {
		switch data[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth = max(depth-1, 0)
		case '"':
			for i++; i < len(data) && data[i] != '"' && data[i] != '\n'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '/':
			for start, end := range map[string]string{"//": "\n", "/*": "*/"} {
				if bytes.HasPrefix(data[i:], []byte(start)) {
					comment, _, _ := bytes.Cut(data[i+2:], []byte(end))
					i += 1 + len(comment) + len(end)
					break
				}
			}
		}
	}
	return depth > maxNesting
}

func parseJSON(path string, data []byte) (*node, error) {
	root, err := parseJSONSyntax(path, data)
	if err != nil || root.Value == nil {
		return &node{kind: kindObject}, err
	}
	line, scannedOffset := 1, 0
	var convert func(key string, offset int, value *hujson.Value) *node
	convert = func(key string, offset int, value *hujson.Value) *node {
		line, scannedOffset = line+bytes.Count(data[scannedOffset:offset], []byte("\n")), offset
		n := &node{key: key, line: line}
		switch v := value.Value.(type) {
		case *hujson.Object:
			n.kind = kindObject
			for i := range v.Members {
				name := &v.Members[i].Name
				n.children = append(n.children, convert(getLiteralText(name), name.StartOffset, &v.Members[i].Value))
			}
		case *hujson.Array:
			n.kind = kindArray
			for i := range v.Elements {
				n.children = append(n.children,
					convert(fmt.Sprintf("%s[%d]", key, i), v.Elements[i].StartOffset, &v.Elements[i]))
			}
		case hujson.Literal:
			n.kind, n.text = getLiteralKind(v), v.String()
		}
		return n
	}
	return convert("the file", root.StartOffset, &root), nil
}

func getLiteralText(value *hujson.Value) string {
	text, _ := value.Value.(hujson.Literal)
	return text.String()
}

func getLiteralKind(value hujson.Literal) kind {
	switch value.Kind() {
	case '"':
		return kindString
	case '0':
		return kindNumber
	case 'n':
		return kindNull
	}
	return kindBool
}

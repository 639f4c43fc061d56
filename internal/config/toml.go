package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

func parseTOML(path string, data []byte) (*node, error) {
	if exceedsMaxNesting(data) {
		return nil, &Error{Path: path, Cause: fmt.Sprintf("values are nested more than %d levels deep", maxNesting)}
	}
	var topLevel map[string]toml.Primitive
	meta, err := toml.Decode(string(data), &topLevel)
	if parseErr := (toml.ParseError{}); errors.As(err, &parseErr) {
		return nil, &Error{path, parseErr.Position.Line, explainTOMLError(parseErr, data)}
	} else if err != nil {
		return nil, &Error{Path: path, Cause: err.Error()}
	}
	// The other keys of a Codex file are unrelated settings.
	root := &node{kind: kindObject, line: 1}
	for _, key := range clients.ListServersKeys() {
		if value, ok := topLevel[key]; ok {
			root.children = append(root.children, convertTOMLPrimitive(&meta, key, value))
		}
	}
	if value, ok := topLevel["rules"]; ok {
		if rules := selectPatchbayRules(convertTOMLPrimitive(&meta, "rules", value)); rules != nil {
			root.children = append(root.children, rules)
		}
	}
	return root, nil
}

func explainTOMLError(parseErr toml.ParseError, data []byte) string {
	message, start := parseErr.Message, min(max(parseErr.Position.Start, 0), len(data))
	// The library reports a position in or just before the invalid character.
	for offset := max(start-2, 0); offset < min(start+parseErr.Position.Len+1, len(data)); offset++ {
		if cause := explainInvalidCharacter(data[offset:]); cause != "" {
			return "not valid TOML: " + cause
		}
	}
	if strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal") {
		return "not valid TOML: a string contains an unescaped backslash; put a Windows path in 'single quotes'"
	}
	if strings.HasPrefix(message, "expected value but found") {
		return "not valid TOML: a value is missing, or is text without straight quotes around it"
	}
	return "not valid TOML: " + message
}

// A positionProbe captures a value and fails, because the library reports line numbers only in errors.
type positionProbe struct{ value any }

func (p *positionProbe) UnmarshalTOML(value any) error {
	p.value = value
	return errors.ErrUnsupported
}

func convertTOMLPrimitive(meta *toml.MetaData, key string, value toml.Primitive) *node {
	var p positionProbe
	var position toml.ParseError
	errors.As(meta.PrimitiveDecode(value, &p), &position)
	n := convertTOMLValue(key, p.value, position.Position.Line)
	var members map[string]toml.Primitive
	if n.kind == kindObject && meta.PrimitiveDecode(value, &members) == nil {
		n.children = nil
		for key, member := range members {
			n.children = append(n.children, convertTOMLPrimitive(meta, key, member))
		}
		slices.SortFunc(n.children, func(a, b *node) int { return cmp.Or(a.line-b.line, cmp.Compare(a.key, b.key)) })
		if n.line == 0 && len(n.children) > 0 { // a table that is defined only by dotted keys
			n.line = n.children[0].line
		}
	}
	return n
}

func convertTOMLValue(key string, value any, line int) *node {
	n := &node{key: key, line: line, kind: kindString}
	switch v := value.(type) {
	case map[string]any:
		n.kind = kindObject
		for key, member := range v {
			n.children = append(n.children, convertTOMLValue(key, member, line))
		}
	case []map[string]any:
		n.kind = kindArray
		for i, item := range v {
			n.children = append(n.children, convertTOMLValue(fmt.Sprintf("%s[%d]", key, i), item, line))
		}
	case []any:
		n.kind = kindArray
		for i, item := range v {
			n.children = append(n.children, convertTOMLValue(fmt.Sprintf("%s[%d]", key, i), item, line))
		}
	case bool:
		n.kind, n.text = kindBool, strconv.FormatBool(v)
	case int64:
		n.kind, n.text = kindNumber, strconv.FormatInt(v, 10)
	case float64:
		n.kind, n.text = kindNumber, strconv.FormatFloat(v, 'f', -1, 64)
	case string:
		n.text = v
	default:
		n.kind = "a date" // the source text is lost, so it cannot be read as a string
	}
	return n
}

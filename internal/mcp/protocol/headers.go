package protocol

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The protocol's HTTP headers, in the canonical form of net/http.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"
)

const base64Prefix, base64Suffix = "=?base64?", "?="

// EncodeHeader returns value as a valid header value, in Base64 if necessary.
func EncodeHeader(value string) string {
	isPlain := value == strings.TrimSpace(value) &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) &&
		(!strings.HasPrefix(value, base64Prefix) || !strings.HasSuffix(value, base64Suffix))
	if isPlain {
		return value
	}
	return base64Prefix + base64.StdEncoding.EncodeToString([]byte(value)) + base64Suffix
}

// HeaderEquals reports whether values has exactly one item, which decodes to expected.
func HeaderEquals(values []string, expected string) bool {
	if len(values) != 1 {
		return false
	}
	encoded, prefixed := strings.CutPrefix(values[0], base64Prefix)
	if encoded, suffixed := strings.CutSuffix(encoded, base64Suffix); prefixed && suffixed {
		decoded, err := base64.StdEncoding.Strict().DecodeString(encoded)
		return err == nil && string(decoded) == expected
	}
	return values[0] == expected
}

// Subject returns the name, URI or task ID that a request refers to, which is the value of Mcp-Name.
func Subject(method string, params rawjson.Object) string {
	switch method {
	case "tools/call", "prompts/get":
		return rawjson.String(params.Get("name"))
	case "resources/read":
		return rawjson.String(params.Get("uri"))
	case "tasks/get", "tasks/update", "tasks/cancel":
		return rawjson.String(params.Get("taskId"))
	}
	return ""
}

// ModernHeader returns the headers that mirror a modern request.
func ModernHeader(method string, params rawjson.Object, mirrors []Mirror) http.Header {
	header := http.Header{HeaderVersion: {Modern}, HeaderMethod: {method}}
	if subject := Subject(method, params); subject != "" {
		header.Set(HeaderName, EncodeHeader(subject))
	}
	for _, mirror := range mirrors {
		if value, ok := mirror.Value(params.Get("arguments")); ok {
			header.Set(mirror.Header, EncodeHeader(value))
		}
	}
	return header
}

// A Mirror is a tool argument that is also sent as a header, because its schema has "x-mcp-header".
type Mirror struct {
	Header string
	path   []string
}

// Value returns the argument as a header value. ok is false if the argument is absent or null.
func (m Mirror) Value(arguments []byte) (value string, ok bool) {
	raw := rawjson.Get(arguments, m.path...)
	if raw == nil || raw[0] == 'n' {
		return "", false
	}
	if rawjson.IsString(raw) {
		return rawjson.String(raw), true
	}
	if number, _, err := big.ParseFloat(string(raw), 10, 64, big.ToNearestEven); err == nil {
		if integer, accuracy := number.Int64(); accuracy == big.Exact {
			return fmt.Sprint(integer), true // 42.0 is sent as 42
		}
	}
	return string(raw), true
}

// Mirrors returns the mirrored arguments in a tool's input schema. After an error the tool is invalid over HTTP.
func Mirrors(schema []byte) ([]Mirror, error) {
	if !strings.Contains(string(schema), `"x-mcp-header"`) {
		return nil, nil
	}
	var found mirrorList
	err := found.walk(schema, nil, true)
	return found, err
}

type mirrorList []Mirror

// walk collects the mirrors in schema. isDirect is set if only "properties" keywords lead from the root to schema.
func (l *mirrorList) walk(schema []byte, path []string, isDirect bool) error {
	var errs []error
	for _, item := range rawjson.Items(schema) {
		errs = append(errs, l.walk(item, nil, false))
	}
	members := rawjson.Members(schema)
	for _, m := range members {
		switch m.Key {
		case "x-mcp-header":
			errs = append(errs, l.add(rawjson.String(m.Value), members.Get("type"), path, isDirect))
		case "properties":
			for _, property := range rawjson.Members(m.Value) {
				errs = append(errs, l.walk(property.Value, append(slices.Clone(path), property.Key), isDirect))
			}
		case "default", "const", "enum", "examples": // data, not schemas
		default:
			errs = append(errs, l.walk(m.Value, nil, false))
		}
	}
	return errors.Join(errs...)
}

func (l *mirrorList) add(name string, types []byte, path []string, isDirect bool) error {
	header := http.CanonicalHeaderKey("Mcp-Param-" + name)
	kinds := rawjson.Items(types)
	if kinds == nil {
		kinds = [][]byte{types}
	}
	isUnsupported := func(kind []byte) bool {
		return !slices.Contains([]string{"string", "integer", "boolean", "null"}, rawjson.String(kind))
	}
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("x-mcp-header %q is not a valid header name", name)
	case !isDirect || len(path) == 0:
		return fmt.Errorf(`x-mcp-header %q is not on a property that is reached only through "properties"`, name)
	case slices.ContainsFunc(kinds, isUnsupported) || rawjson.String(types) == "null":
		return fmt.Errorf("x-mcp-header %q is not on a string, integer or boolean", name)
	case slices.ContainsFunc(*l, func(m Mirror) bool { return m.Header == header }):
		return fmt.Errorf("duplicate x-mcp-header %q", name)
	}
	*l = append(*l, Mirror{header, path})
	return nil
}

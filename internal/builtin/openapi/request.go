package openapi

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A requestBuilder accumulates the encoded parameters of one request.
type requestBuilder struct {
	pathValues     map[string]string
	query, cookies []pair
	header         http.Header
}

func (op *operation) buildRequest(rawArguments []byte, auth *authenticator) (request webapi.Request, err error) {
	if op.serverURL == nil {
		return request, errors.New("the description has no absolute server URL: start this server with --base-url")
	}
	values, err := op.parseArguments(rawArguments)
	if err != nil {
		return request, err
	}
	values, err = op.applyCredentialDefaults(values, auth)
	if err != nil {
		return request, err
	}
	builder := requestBuilder{pathValues: map[string]string{}, header: http.Header{"Accept": {op.accept}}}
	for _, param := range op.parameters {
		if value := values.Get(param.argumentName); value != nil {
			if err := builder.addParameter(param, value); err != nil {
				return request, err
			}
		}
	}
	if value := values.Get(bodyArgumentName); value != nil && op.body != nil {
		var contentType string
		request.Body, contentType, err = op.body.encode(value)
		if err != nil {
			return request, err
		}
		builder.header.Set("Content-Type", contentType)
	}
	if err := builder.addCredentials(op.credentials, auth); err != nil {
		return request, err
	}
	request.Method = op.method
	request.Header = builder.header
	request.URL, err = builder.buildURL(op.serverURL, op.path)
	return request, err
}

// parseArguments rejects missing and unknown arguments. A misspelled filter would otherwise be ignored silently.
// The API validates the values.
func (op *operation) parseArguments(raw []byte) (rawjson.Object, error) {
	if len(raw) > 0 && string(raw) != "null" && !rawjson.IsObject(raw) {
		return nil, errors.New("the arguments must be an object")
	}
	values := listNonNullMembers(raw) // models send null for an omitted argument
	for i, member := range values {
		values[i] = rawjson.Member{Key: op.resolveArgumentName(member.Key), Value: member.Value}
	}
	values = rawjson.Members(arguments.Repair(op.inputSchema, values.JSON()))
	var knownNames, missingNames []string
	declareArgument := func(name string, required bool) {
		knownNames = append(knownNames, name)
		if required && values.Get(name) == nil {
			missingNames = append(missingNames, name)
		}
	}
	for _, param := range op.parameters {
		declareArgument(param.argumentName, param.required)
	}
	if op.body != nil {
		declareArgument(bodyArgumentName, op.body.required)
	}
	for _, member := range values {
		if !slices.Contains(knownNames, member.Key) {
			return nil, fmt.Errorf("%s has no argument %q; it accepts: %s",
				op.tool.Name, member.Key, strings.Join(knownNames, ", "))
		}
	}
	if len(missingNames) > 0 {
		return nil, fmt.Errorf("%s requires: %s", op.tool.Name, strings.Join(missingNames, ", "))
	}
	return values, nil
}

// resolveArgumentName also accepts the API's own name of a renamed parameter, which its documentation shows.
func (op *operation) resolveArgumentName(name string) string {
	if name == sanitizeArgumentName(name) {
		return name
	}
	for _, param := range op.parameters {
		if param.name == name {
			return param.argumentName
		}
	}
	return name
}

// applyCredentialDefaults sets the omitted token parameters and the omitted token field in values to the credential.
func (op *operation) applyCredentialDefaults(values rawjson.Object, auth *authenticator) (rawjson.Object, error) {
	if !op.hasToken {
		return values, nil
	}
	token, err := auth.readVariable(op.credentials[0].variable)
	if err != nil {
		return nil, err
	}
	for _, param := range op.parameters {
		if param.defaultsToCredential && values.Get(param.argumentName) == nil {
			values = values.Set(param.argumentName, rawjson.Quote(token))
		}
	}
	if op.body != nil && op.body.credentialField != "" {
		form := values.Get(bodyArgumentName)
		if (form == nil || rawjson.IsObject(form)) && listNonNullMembers(form).Get(op.body.credentialField) == nil {
			values = values.Set(bodyArgumentName, rawjson.Set(form, op.body.credentialField, rawjson.Quote(token)))
		}
	}
	return values, nil
}

func (b *requestBuilder) addParameter(param *parameter, value []byte) error {
	switch param.location {
	case "path":
		encoded := param.style.encodeText(param.name, value, param.style.escape)
		if encoded == "" {
			return fmt.Errorf("%s is empty, which would change the path", param.argumentName)
		}
		b.pathValues[param.name] = encoded
	case "query":
		b.query = append(b.query, param.style.encodePairs(param.name, value, param.style.escape)...)
	case "cookie":
		b.cookies = append(b.cookies, param.style.encodePairs(param.name, value, param.style.escape)...)
	case "header":
		b.header.Set(param.name, param.style.encodeText(param.name, value, escapeNothing))
	}
	return nil
}

// addCredentials adds credentials and the --header headers, and validates all headers. It must be called last, so
// that an argument cannot override a credential.
func (b *requestBuilder) addCredentials(credentials []credential, auth *authenticator) error {
	for _, c := range credentials {
		value, err := auth.encodeCredential(c)
		if err != nil {
			return err
		}
		encodedName := percentEncode(c.name, "")
		hasSameName := func(p pair) bool { return p.name == encodedName }
		switch c.location {
		case "query":
			b.query = append(slices.DeleteFunc(b.query, hasSameName), pair{encodedName, percentEncode(value, "")})
		case "cookie":
			b.cookies = append(slices.DeleteFunc(b.cookies, hasSameName), pair{c.name, value})
		default:
			b.header.Set(c.name, value)
		}
	}
	flagHeaders, err := auth.expandHeaders()
	if err != nil {
		return err
	}
	maps.Copy(b.header, flagHeaders)
	if len(b.cookies) > 0 {
		b.header.Set("Cookie", strings.Join(append(b.header["Cookie"], joinPairs(b.cookies, "; ")), "; "))
	}
	for name, values := range b.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return fmt.Errorf("the header %s contains a line break or another invalid character", name)
		}
	}
	return nil
}

// buildURL expands the path template and appends it, with the query, to serverURL.
func (b *requestBuilder) buildURL(serverURL *url.URL, template string) (string, error) {
	var expanded strings.Builder
	for template != "" {
		literal, remainder, _ := strings.Cut(template, "{")
		var name string
		name, template, _ = strings.Cut(remainder, "}")
		expanded.WriteString(percentEncode(literal, "/:@!$&'()*+,;=?%") + b.pathValues[name])
	}
	escapedPath, templateQuery, _ := strings.Cut(expanded.String(), "?")
	decodedPath, err := url.PathUnescape(escapedPath)
	if err != nil {
		return "", err
	}
	// Slashes in arguments are escaped, but many proxies decode them and then resolve dot segments.
	isSeparator := func(r rune) bool { return r == '/' || r == '\\' || r == ';' }
	for segment := range strings.FieldsFuncSeq(decodedPath, isSeparator) {
		if segment == "." || segment == ".." {
			return "", fmt.Errorf("an argument contains %q, which would change the path", segment)
		}
	}
	queries := []string{serverURL.RawQuery, templateQuery, joinPairs(b.query, "&")}
	requestURL := url.URL{
		Scheme:   serverURL.Scheme,
		User:     serverURL.User,
		Host:     serverURL.Host,
		Path:     strings.TrimRight(serverURL.Path, "/") + decodedPath,
		RawPath:  strings.TrimRight(serverURL.EscapedPath(), "/") + escapedPath,
		RawQuery: joinNonEmpty(queries, "&"),
	}
	return requestURL.String(), nil
}

func joinNonEmpty(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

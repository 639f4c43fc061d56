package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

// An operation contains the data needed to execute a tool call. It references no node, so the description can be
// garbage-collected.
type operation struct {
	tool         *mcp.Tool
	inputSchema  []byte
	method, path string
	serverURL    *url.URL // nil if the description has no absolute server URL
	accept       string
	parameters   []*parameter
	body         *requestBody
	credentials  []credential
	// hasToken reports that the security requirement is one token, which token parameters can default to.
	hasToken bool
}

// An argument is one property of a tool's input schema.
type argument struct {
	name, description string
	required          bool
	schema            *node
}

func buildOperation(spec *operationSpec, config *serverConfig, maxSchemaBytes int) (*operation, error) {
	if !strings.HasPrefix(spec.path, "/") {
		return nil, errors.New(`the path does not start with "/"`)
	}
	op := &operation{
		method:      spec.method,
		serverURL:   cmp.Or(config.baseURL, spec.resolveServerURL()),
		accept:      spec.selectAcceptHeader(),
		credentials: config.auth.selectCredentials(spec),
	}
	op.hasToken = len(op.credentials) == 1 && !op.credentials[0].isBasic
	op.path, _, _ = strings.Cut(spec.path, "#") // some descriptions use a fragment to distinguish operations
	definitions, err := spec.listParameters()
	if err != nil {
		return nil, err
	}
	var bodyArgument argument
	op.body, bodyArgument, err = spec.parseBody(definitions, op.hasToken)
	if err != nil {
		return nil, err
	}
	arguments, err := op.addParameters(spec, definitions, config.auth)
	if err != nil {
		return nil, err
	}
	if op.body != nil {
		arguments = append(arguments, bodyArgument)
	}
	schema, err := buildInputSchema(arguments, maxSchemaBytes)
	if err != nil {
		return nil, err
	}
	// The SDK decodes the schema in the same way, and panics on a number such as 1e999.
	if err := json.Unmarshal(schema, new(any)); err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	op.inputSchema = schema
	op.tool = &mcp.Tool{
		Name:        spec.toolName,
		Description: spec.formatDescription(),
		InputSchema: json.RawMessage(schema),
		Annotations: builtin.ReadOnly(true),
	}
	if !spec.isReadOnly() {
		isIdempotent := spec.method == http.MethodPut || spec.method == http.MethodDelete
		op.tool.Annotations = webapi.NewWriteAnnotations(true, isIdempotent)
	}
	return op, nil
}

// listParameters merges the parameters of the path item and of the operation. The operation's take precedence.
func (s *operationSpec) listParameters() ([]*node, error) {
	type parameterKey struct{ location, name string }
	var definitions []*node
	indexByKey := map[parameterKey]int{}
	for _, entry := range slices.Concat(s.pathItem.get("parameters").listChildren(),
		s.get("parameters").listChildren()) {
		definition, err := entry.resolve()
		if err != nil {
			return nil, err
		}
		key := parameterKey{definition.getLocation(), definition.get("name").getText()}
		if key.location == "" || key.name == "" && key.location != "body" {
			return nil, fmt.Errorf(`parameter %s has no "name" or no "in"`, entry.key)
		}
		if index, ok := indexByKey[key]; ok {
			definitions[index] = definition
		} else {
			indexByKey[key] = len(definitions)
			definitions = append(definitions, definition)
		}
	}
	return definitions, nil
}

func (s *operationSpec) isSwagger() bool { return s.root.get("swagger") != nil }

// getInherited returns the first non-empty field named key in the operation, its path item or the description.
func (s *operationSpec) getInherited(key string) *node {
	for _, scope := range []*node{s.node, s.pathItem, s.root} {
		if field := scope.get(key); len(field.listChildren()) > 0 {
			return field
		}
	}
	return nil
}

// resolveServerURL returns the absolute HTTP URL of the operation's first server, or nil.
func (s *operationSpec) resolveServerURL() *url.URL {
	server := s.getInherited("servers").get("0")
	rawURL := server.get("url").getText()
	for _, variable := range server.get("variables").listChildren() {
		rawURL = strings.ReplaceAll(rawURL, "{"+variable.key+"}", variable.get("default").getText())
	}
	descriptionURL := s.root.document.url
	if s.isSwagger() {
		rawURL = s.buildSwaggerServerURL(descriptionURL.Scheme)
	}
	resolved, err := descriptionURL.Parse(cmp.Or(rawURL, "/"))
	if err != nil || resolved.Host == "" || resolved.Scheme != "http" && resolved.Scheme != "https" {
		return nil
	}
	return resolved
}

// buildSwaggerServerURL combines schemes, host and basePath. The result is relative if host is missing.
func (s *operationSpec) buildSwaggerServerURL(descriptionScheme string) string {
	host, basePath := s.root.get("host").getText(), s.root.get("basePath").getText()
	if host == "" {
		return basePath
	}
	scheme := "https"
	schemes := s.getInherited("schemes").listTexts()
	if !slices.Contains(schemes, "https") && (slices.Contains(schemes, "http") || descriptionScheme == "http") {
		scheme = "http"
	}
	return scheme + "://" + host + "/" + strings.TrimPrefix(basePath, "/")
}

// selectAcceptHeader returns a JSON media type if the operation produces one, and otherwise */*.
func (s *operationSpec) selectAcceptHeader() string {
	mediaTypes := s.getInherited("produces").listTexts()
	for _, response := range s.get("responses").listChildren() {
		if strings.HasPrefix(response.key, "2") {
			response, _ = response.resolve() // an unresolvable response does not prevent calls
			mediaTypes = append(mediaTypes, response.get("content").listKeys()...)
		}
	}
	if mediaType := selectMediaType(mediaTypes); isJSONMediaType(mediaType) {
		return mediaType
	}
	return "*/*"
}

func (s *operationSpec) formatDescription() string {
	route := s.method + " " + s.path
	if s.get("deprecated").isTrue() {
		route += " (deprecated)"
	}
	parts := []string{strings.TrimSpace(s.get("summary").getText()), strings.TrimSpace(s.get("description").getText()),
		route}
	return joinNonEmpty(slices.Compact(parts), "\n\n")
}

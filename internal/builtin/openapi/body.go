package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	bodyArgumentName   = "body"
	jsonMediaType      = "application/json"
	formMediaType      = "application/x-www-form-urlencoded"
	multipartMediaType = "multipart/form-data"
)

// A requestBody specifies how the body argument is encoded.
type requestBody struct {
	mediaType   string
	required    bool
	fieldStyles map[string]style
	fileFields  []string
	// credentialField is the form field that defaults to the credential, or "".
	credentialField string
}

// normalizeMediaType returns contentType in lowercase and without parameters.
func normalizeMediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func isJSONMediaType(contentType string) bool {
	mediaType := normalizeMediaType(contentType)
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

// selectMediaType returns the candidate that represents JSON arguments best, or "" if there are no candidates.
func selectMediaType(candidates []string) string {
	for _, suffix := range []string{jsonMediaType, "json", "*/*", formMediaType, multipartMediaType, ""} {
		for _, candidate := range candidates {
			if strings.HasSuffix(normalizeMediaType(candidate), suffix) {
				return candidate
			}
		}
	}
	return ""
}

// parseBody returns the request body and its tool argument. The body is nil if the operation has none.
// hasToken reports that a credential can supply a required token field.
func (s *operationSpec) parseBody(parameters []*node, hasToken bool) (*requestBody, argument, error) {
	if s.isSwagger() {
		return s.parseSwaggerBody(parameters, hasToken)
	}
	definition, err := s.get("requestBody").resolve()
	mediaTypes := definition.get("content").listKeys()
	if len(mediaTypes) == 0 {
		return nil, argument{}, err
	}
	body := &requestBody{
		mediaType:   selectMediaType(mediaTypes),
		required:    definition.get("required").isTrue(),
		fieldStyles: map[string]style{},
	}
	content := definition.get("content").get(body.mediaType)
	for _, field := range content.get("encoding").listChildren() {
		body.fieldStyles[field.key], err = parseStyle(field, "query", false)
		if err != nil {
			return nil, argument{}, err
		}
	}
	if normalizeMediaType(body.mediaType) == multipartMediaType {
		body.fileFields = findFileFields(content.get("schema"))
	}
	return body, body.buildArgument(definition, content.get("schema")), nil
}

func findFileFields(schema *node) (names []string) {
	schema, _ = schema.resolve() // the schema conversion reports unresolvable references
	for _, property := range schema.get("properties").listChildren() {
		fieldSchema, _ := property.resolve()
		fieldSchema = cmp.Or(fieldSchema.get("items"), fieldSchema)
		if fieldSchema.get("format").getText() == "binary" || fieldSchema.get("contentMediaType") != nil {
			names = append(names, property.key)
		}
	}
	return names
}

// parseSwaggerBody builds the body from the parameter in "body", or from the parameters in "formData".
func (s *operationSpec) parseSwaggerBody(parameters []*node, hasToken bool) (*requestBody, argument, error) {
	consumedType := selectMediaType(s.getInherited("consumes").listTexts())
	body := &requestBody{mediaType: formMediaType, fieldStyles: map[string]style{}}
	var fields rawjson.Object
	var requiredFields []string
	for _, definition := range parameters {
		name := definition.get("name").getText()
		switch definition.getLocation() {
		case "body":
			body.mediaType = cmp.Or(consumedType, jsonMediaType)
			body.required = definition.get("required").isTrue()
			return body, body.buildArgument(definition, definition.get("schema")), nil
		case "formdata":
			fields = append(fields, rawjson.Member{Key: name, Value: definition.raw})
			body.fieldStyles[name], _ = parseStyle(definition, "query", true)
			if isRequired := definition.get("required").isTrue(); isRequired && hasToken && isTokenName(name) {
				body.credentialField = name
			} else if isRequired {
				requiredFields = append(requiredFields, name)
				body.required = true
			}
			if definition.get("type").getText() == "file" {
				body.fileFields = append(body.fileFields, name)
			}
		}
	}
	if fields == nil {
		return nil, argument{}, nil
	}
	if len(body.fileFields) > 0 || consumedType == multipartMediaType {
		body.mediaType = multipartMediaType
	}
	schema := &node{raw: newObjectSchema(fields, requiredFields).JSON(), document: s.document}
	return body, body.buildArgument(nil, schema), nil
}

// buildArgument returns the tool argument for b. It replaces a wildcard media type with JSON.
func (b *requestBody) buildArgument(definition, schema *node) argument {
	if strings.Contains(b.mediaType, "*") {
		b.mediaType = jsonMediaType
	}
	description := definition.get("description").getText()
	if b.credentialField != "" {
		description += " " + b.credentialField + ": " + credentialDefaultNote
	}
	switch mediaType := normalizeMediaType(b.mediaType); {
	case len(b.fileFields) > 0:
		description += " Pass the content of " + strings.Join(b.fileFields, ", ") + ", not a path."
	case !isJSONMediaType(mediaType) && mediaType != formMediaType && mediaType != multipartMediaType:
		description += " The text to send as " + b.mediaType + "."
		schema = newStringSchema()
	}
	return argument{bodyArgumentName, strings.TrimSpace(description), b.required, schema}
}

// encode converts the JSON value of the body argument to the bytes to send.
func (b *requestBody) encode(value []byte) (data []byte, contentType string, err error) {
	switch mediaType := normalizeMediaType(b.mediaType); {
	case isJSONMediaType(mediaType):
		return value, b.mediaType, nil
	case mediaType != formMediaType && mediaType != multipartMediaType:
		return []byte(formatValue(value)), b.mediaType, nil
	case !rawjson.IsObject(value):
		return nil, "", errors.New("body must be an object of form fields")
	case mediaType == formMediaType:
		var pairs []pair
		for _, field := range listNonNullMembers(value) {
			fieldStyle := b.getFieldStyle(field.Key)
			pairs = append(pairs, fieldStyle.encodePairs(field.Key, field.Value, fieldStyle.escape)...)
		}
		return []byte(joinPairs(pairs, "&")), b.mediaType, nil
	}
	return b.encodeMultipart(value)
}

func listNonNullMembers(object []byte) rawjson.Object {
	return slices.DeleteFunc(rawjson.Members(object), func(member rawjson.Member) bool {
		return string(member.Value) == "null"
	})
}

func (b *requestBody) getFieldStyle(name string) style {
	if fieldStyle, ok := b.fieldStyles[name]; ok {
		return fieldStyle
	}
	return style{name: "form", explode: true}
}

func (b *requestBody) encodeMultipart(value []byte) (data []byte, contentType string, err error) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for _, field := range listNonNullMembers(value) {
		fieldStyle := b.getFieldStyle(field.Key)
		if rawjson.IsObject(field.Value) && fieldStyle.name != "deepObject" {
			fieldStyle.isJSON = true
		}
		createPart := form.CreateFormField
		if slices.Contains(b.fileFields, field.Key) {
			createPart = func(name string) (io.Writer, error) { return form.CreateFormFile(name, name) }
		}
		for _, encoded := range fieldStyle.encodePairs(field.Key, field.Value, escapeNothing) {
			part, err := createPart(encoded.name)
			if err == nil {
				_, err = io.WriteString(part, encoded.value)
			}
			if err != nil {
				return nil, "", fmt.Errorf("body.%s: %w", field.Key, err)
			}
		}
	}
	err = form.Close()
	return buffer.Bytes(), form.FormDataContentType(), err
}

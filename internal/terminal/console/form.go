package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The results of an elicitation that the user does not accept.
const (
	DeclineResult = `{"action":"decline"}`
	CancelResult  = `{"action":"cancel"}`
)

// A Form is a parsed elicitation request. Its strings come from the server, and must be escaped before display.
type Form struct {
	Message string
	// URL is set instead of Fields when the user is asked to open a page.
	URL    *url.URL
	Fields []Field
}

// A Field is one value that a Form asks for.
type Field struct {
	Name, Title, Description string
	Type                     string // string, number, integer, boolean, or array: several of Choices
	Format                   string
	Required                 bool
	Default                  json.RawMessage
	Choices                  []Choice

	schema rawjson.Object
}

// A Choice is one of the values that a Field allows.
type Choice struct {
	Title string
	Value json.RawMessage
}

// ParseForm parses the params of an elicitation/create request.
func ParseForm(params json.RawMessage) (Form, error) {
	request, err := rawjson.Parse(params, nil)
	if err != nil {
		return Form{}, fmt.Errorf("parsing the elicitation request: %w", err)
	}
	form := Form{Message: rawjson.String(request.Get("message"))}
	if rawjson.String(request.Get("mode")) == "url" {
		form.URL, err = url.Parse(rawjson.String(request.Get("url")))
		if err != nil || form.URL.Scheme != "https" && form.URL.Scheme != "http" || form.URL.Host == "" {
			return Form{}, errors.New("the elicitation request has no http or https URL")
		}
		return form, nil
	}
	schema := rawjson.Members(request.Get("requestedSchema"))
	required := rawjson.Items(schema.Get("required"))
	for _, property := range rawjson.Members(schema.Get("properties")) {
		field := parseField(property.Key, rawjson.Members(property.Value))
		field.Required = slices.ContainsFunc(required, func(name []byte) bool {
			return rawjson.String(name) == field.Name
		})
		form.Fields = append(form.Fields, field)
	}
	return form, nil
}

func parseField(name string, schema rawjson.Object) Field {
	// Pydantic writes an optional value as a union with null.
	union := rawjson.Items(schema.Get("anyOf"))
	if len(union) == 2 && rawjson.String(rawjson.Get(union[1], "type")) == "null" {
		schema = append(rawjson.Members(union[0]), schema.Set("anyOf", nil)...)
	}
	field := Field{
		Name:        name,
		Title:       cmp.Or(rawjson.String(schema.Get("title")), name),
		Description: rawjson.String(schema.Get("description")),
		Type:        rawjson.String(schema.Get("type")),
		Format:      rawjson.String(schema.Get("format")),
		Choices:     parseChoices(schema),
		schema:      schema,
	}
	for _, kind := range rawjson.Items(schema.Get("type")) {
		if kind := rawjson.String(kind); kind != "null" {
			field.Type = kind
		}
	}
	field.Type = cmp.Or(field.Type, "string")
	if value := schema.Get("default"); string(value) != "null" {
		field.Default = value
	}
	if field.Type == "array" {
		field.Choices = parseChoices(rawjson.Members(schema.Get("items")))
	}
	return field
}

func parseChoices(schema rawjson.Object) []Choice {
	var choices []Choice
	names := rawjson.Items(schema.Get("enumNames"))
	for i, value := range rawjson.Items(schema.Get("enum")) {
		choice := Choice{Title: formatPlainValue(value), Value: value}
		if i < len(names) {
			choice.Title = formatPlainValue(names[i])
		}
		choices = append(choices, choice)
	}
	for _, option := range slices.Concat(rawjson.Items(schema.Get("oneOf")), rawjson.Items(schema.Get("anyOf"))) {
		if value := rawjson.Get(option, "const"); value != nil {
			title := cmp.Or(rawjson.String(rawjson.Get(option, "title")), formatPlainValue(value))
			choices = append(choices, Choice{Title: title, Value: value})
		}
	}
	return choices
}

// formatPlainValue returns the content of a JSON string, and the source text of any other value.
func formatPlainValue(value []byte) string {
	if rawjson.IsString(value) {
		return rawjson.String(value)
	}
	return string(value)
}

// BuildAcceptResult returns the result that accepts form. A field that is not in values gets its default, or is omitted.
func BuildAcceptResult(form Form, values map[string]json.RawMessage) json.RawMessage {
	answer := rawjson.Object{}.Set("action", rawjson.Quote("accept"))
	if form.URL != nil {
		return answer.JSON()
	}
	var content rawjson.Object
	for _, field := range form.Fields {
		value := values[field.Name]
		if value == nil {
			value = field.Default
		}
		content = content.Set(field.Name, value)
	}
	return answer.Set("content", content.JSON()).JSON()
}

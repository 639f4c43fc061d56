package openapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// maxArgumentNameLength leaves space for a suffix within the 64 characters that model APIs allow.
const maxArgumentNameLength = 52

// A parameter maps a tool argument to a location and a serialization style in the request.
type parameter struct {
	argumentName   string // differs from name if that is a duplicate or is invalid in a tool schema
	name, location string
	required       bool
	style          style
	// defaultsToCredential sends the credential if the argument is omitted.
	defaultsToCredential bool
}

// addParameters adds the parameters in definitions to op, and returns their tool arguments.
func (op *operation) addParameters(spec *operationSpec, definitions []*node, auth *authenticator) ([]argument, error) {
	var arguments []argument
	usedNames := nameAllocator{}
	if op.body != nil {
		usedNames.allocate(bodyArgumentName)
	}
	declaredNames := map[string]bool{}
	for _, definition := range definitions {
		declaredNames[definition.get("name").getText()] = true
	}
	addParameter := func(param *parameter, description string, schema *node) {
		argumentName := sanitizeArgumentName(param.name)
		isRenamed := argumentName != param.name
		if usedNames[argumentName] > 0 || isRenamed && declaredNames[argumentName] {
			argumentName += "_" + param.location
		}
		if isRenamed {
			description = strings.TrimSpace(description + " Sent as " + param.name + ".")
		}
		if param.defaultsToCredential {
			description = strings.TrimSpace(description + " " + credentialDefaultNote)
		}
		param.argumentName = usedNames.allocate(argumentName)
		op.parameters = append(op.parameters, param)
		arguments = append(arguments, argument{param.argumentName, description, param.required, schema})
	}
	undeclaredNames := listPathVariables(op.path)
	for _, definition := range definitions {
		param := &parameter{
			name:     definition.get("name").getText(),
			location: definition.getLocation(),
			required: definition.get("required").isTrue(),
		}
		switch param.location {
		case "body", "formdata":
			continue
		case "path":
			index := slices.Index(undeclaredNames, param.name)
			if index < 0 {
				continue
			}
			param.required = true
			undeclaredNames = slices.Delete(undeclaredNames, index, index+1)
		case "query", "header", "cookie":
			if op.isReservedParameter(param, auth) || op.supplyTokenParameter(param) {
				continue
			}
		case "querystring":
			if normalizeMediaType(selectMediaType(definition.get("content").listKeys())) != formMediaType {
				return nil, fmt.Errorf("parameter %s: only a form is supported as the query string", param.name)
			}
			param.location = "query"
		default:
			return nil, fmt.Errorf("parameter %s has the unsupported location %q", param.name, param.location)
		}
		var err error
		param.style, err = parseStyle(definition, param.location, spec.isSwagger())
		if err != nil {
			return nil, fmt.Errorf("parameter %s: %w", param.name, err)
		}
		addParameter(param, definition.get("description").getText(), getParameterSchema(definition))
	}
	for _, name := range undeclaredNames { // descriptions often omit path parameters
		param := &parameter{name: name, location: "path", required: true, style: style{name: "simple", delimiter: ","}}
		addParameter(param, "", newStringSchema())
	}
	return arguments, nil
}

// sanitizeArgumentName returns a name that every model API accepts as a property: page_size for page[size].
func sanitizeArgumentName(name string) string {
	if name == sanitizeName(name) && len(name) <= 64 {
		return name
	}
	name = sanitizeName(strings.NewReplacer("<=", " lte ", ">=", " gte ", "<", " lt ", ">", " gt ").Replace(name))
	return cmp.Or(name[:min(len(name), maxArgumentNameLength)], "parameter")
}

const credentialDefaultNote = "Omit it to use the configured credential."

// isTokenName reports whether name is a usual name of a parameter that repeats the security scheme's token.
func isTokenName(name string) bool {
	name = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	return slices.Contains([]string{"token", "accesstoken", "authtoken", "apikey", "xauthtoken", "xapikey"}, name)
}

// supplyTokenParameter makes the credential the value of a token parameter, and reports whether param needs no
// argument. Outside a header, such a name may also denote another token, so the argument becomes optional.
func (op *operation) supplyTokenParameter(param *parameter) (isHidden bool) {
	if !isTokenName(param.name) || !op.hasToken || !param.required {
		return false
	}
	if param.location == "header" {
		token := credential{variable: op.credentials[0].variable, location: param.location, name: param.name}
		op.credentials = append(op.credentials, token)
		return true
	}
	param.required = false
	param.defaultsToCredential = true
	return false
}

// isReservedParameter reports whether this server sets param itself, so that it must not be a tool argument.
func (op *operation) isReservedParameter(param *parameter, auth *authenticator) bool {
	if param.location == "header" {
		name := http.CanonicalHeaderKey(param.name)
		reservedHeaders := []string{
			"Accept", "Authorization", "Connection", "Content-Length", "Content-Type", "Host", "Transfer-Encoding",
		}
		if slices.Contains(reservedHeaders, name) || auth.headerTemplates[name] != nil {
			return true
		}
	}
	return slices.ContainsFunc(op.credentials, func(c credential) bool {
		return c.location == param.location && strings.EqualFold(c.name, param.name)
	})
}

// getParameterSchema returns the schema of a parameter. In Swagger 2, the definition itself is the schema.
func getParameterSchema(definition *node) *node {
	if content := definition.get("content").listChildren(); len(content) > 0 {
		return content[0].get("schema")
	}
	return cmp.Or(definition.get("schema"), definition)
}

// listPathVariables returns the distinct variable names in a path template.
func listPathVariables(template string) (names []string) {
	for _, segment := range strings.Split(template, "{")[1:] {
		if name, _, ok := strings.Cut(segment, "}"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

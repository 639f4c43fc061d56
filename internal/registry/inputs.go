package registry

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// An inputResolver builds an Installation. References in the registry's text are escaped,
// so that a publisher cannot read the user's variables or files.
type inputResolver struct {
	Installation
	options       InstallOptions
	usedNames     map[string]bool   // keys of options.Values
	answers       map[string]string // by input name, so that the user is asked once
	missingInputs []string
	err           error // the first error
}

// resolveInput returns the value of input, or "" to omit it. variableName is the preferred variable for a secret.
func (r *inputResolver) resolveInput(input Input, variableName string) string {
	if input.Value != "" {
		return r.expandTemplate(input, variableName)
	}
	value, isReference := r.resolveValue(input, variableName)
	if isReference {
		return value
	}
	return config.EscapeReferences(value)
}

// resolveValue returns the value of input from the user or its default. isReference reports that value contains a
// ${VARIABLE} reference that is safe to expand.
func (r *inputResolver) resolveValue(input Input, variableName string) (value string, isReference bool) {
	if input.Value != "" {
		return input.Value, false
	}
	value, isProvided := r.lookupValue(input.Name)
	if strings.Contains(value, "${") {
		return value, true
	}
	isFreeText := input.Default == "" && input.Choices == nil && cmp.Or(input.Format, "string") == "string"
	if input.IsSecret || isFreeText && config.IsSecretName(input.Name) {
		input.IsSecret = true
		return r.resolveSecret(input, value, variableName), true
	}
	if !isProvided && input.IsRequired {
		value = r.promptOnce(input)
	}
	if value == "" && input.Default == "" && input.IsRequired {
		usage := "--set " + input.Name + "=" + cmp.Or(strings.Join(input.Choices, "|"), "VALUE")
		r.missingInputs = append(r.missingInputs, text.FormatLine(usage+"  "+input.Description, 300))
	}
	if value == "" {
		return input.Default, false
	}
	value, err := input.normalizeValue(value)
	r.err = cmp.Or(r.err, err)
	return value, false
}

// expandTemplate replaces the {name} placeholders of input.Value. It returns "" if one of them has no value.
func (r *inputResolver) expandTemplate(input Input, variableName string) string {
	isComplete := true
	// References are replaced by markers until the whole text is escaped, because a "$" and a "{" from adjacent parts
	// could otherwise form a new one.
	var markerPairs []string
	expanded := regexp.MustCompile(`\{[^{}]+\}`).ReplaceAllStringFunc(input.Value, func(placeholder string) string {
		name := strings.Trim(placeholder, "{}")
		variable, isDeclared := input.Variables[name]
		if !isDeclared {
			return placeholder
		}
		variable.Name = name
		variable.IsRequired = variable.IsRequired || input.IsRequired
		variable.IsSecret = variable.IsSecret || input.IsSecret
		variable.Description = cmp.Or(variable.Description, input.Description)
		if placeholder != input.Value {
			variableName = "" // the secret is only a part of the environment variable
		}
		value, isReference := r.resolveValue(variable, variableName)
		isComplete = isComplete && value != ""
		if !isReference {
			return value
		}
		marker := rand.Text()
		markerPairs = append(markerPairs, "$"+marker, value, marker, value) // "$${" would escape the reference
		return marker
	})
	if !isComplete {
		return ""
	}
	return strings.NewReplacer(markerPairs...).Replace(config.EscapeReferences(expanded))
}

// resolveSecret returns a reference to the variable that contains the secret, and records value for storage.
func (r *inputResolver) resolveSecret(input Input, value, variableName string) string {
	if value == "" && !input.IsRequired {
		return ""
	}
	// The prefix prevents a remote server from choosing names that select the user's other credentials.
	scopedName := "MCP_" + formatVariableName(r.options.Name+"_"+input.Name)
	isValidName := regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(variableName)
	if !isValidName || value != "" && !slices.Contains([]string{"", value}, r.options.Getenv(variableName)) {
		variableName = scopedName
	}
	existing := r.options.Getenv(variableName)
	if value == "" && existing == "" {
		value = r.promptOnce(input)
	}
	switch {
	case value != "" && value != existing:
		r.Secrets[variableName] = value
	case existing == "":
		r.UnsetVariables = append(r.UnsetVariables, variableName)
	default:
		r.ExistingVariables = append(r.ExistingVariables, variableName)
	}
	return "${" + variableName + "}"
}

func formatVariableName(name string) string {
	return strings.Trim(regexp.MustCompile(`[^\pL\pN]+`).ReplaceAllString(strings.ToUpper(name), "_"), "_")
}

// lookupValue returns the user's value for name, ignoring case.
func (r *inputResolver) lookupValue(name string) (value string, isProvided bool) {
	for key, value := range r.options.Values {
		if strings.EqualFold(strings.TrimLeft(key, "-"), name) {
			r.usedNames[key] = true
			return value, true
		}
	}
	return "", false
}

func (r *inputResolver) promptOnce(input Input) string {
	if _, isAnswered := r.answers[input.Name]; !isAnswered && r.options.Prompt != nil && r.err == nil {
		r.answers[input.Name], r.err = r.options.Prompt(input)
	}
	return r.answers[input.Name]
}

// normalizeValue validates value against the choices and the format of input, and makes a file path absolute.
func (input Input) normalizeValue(value string) (string, error) {
	_, numberErr := strconv.ParseFloat(value, 64)
	switch {
	case len(input.Choices) > 0 && !slices.Contains(input.Choices, value):
		return "", fmt.Errorf("%s is %q; expected one of %s", input.Name, value, strings.Join(input.Choices, ", "))
	case input.Format == "number" && numberErr != nil:
		return "", fmt.Errorf("%s is %q; expected a number", input.Name, value)
	case input.Format == "boolean" && value != "true" && value != "false":
		return "", fmt.Errorf("%s is %q; expected true or false", input.Name, value)
	case input.Format == "filepath":
		return filepath.Abs(appdir.ExpandHome(value))
	}
	return value, nil
}

package openapi

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// minSecretLength excludes short values, such as a version or a language code, from redaction.
const minSecretLength = 8

// redactBody replaces the credentials in a successful response with placeholders, which a later call cannot write
// back. Other header values, such as a tenant name, may be part of the data and are kept.
func (a *authenticator) redactBody(body string) string {
	return a.redact(body, redact.FormatPlaceholder, func(header, references string) bool {
		return isCredentialName(header + references)
	})
}

// redactMessage removes the credentials and the values of custom headers from an error or a note.
func (a *authenticator) redactMessage(message string) string {
	formatMark := func(string) string { return redact.Mark }
	return a.redact(message, formatMark, func(header, _ string) bool { return mayBeSecretHeader(header) })
}

func isCredentialName(name string) bool {
	return slices.ContainsFunc(strings.Fields("auth token key secret pass cookie session sign credential"),
		func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

// redact replaces the --auth-env values, and the values of the headers that isSecretHeader selects, in text.
// formatReplacement receives the name of the variable or header. isSecretHeader receives the name of a header and
// the ${VAR} references in its value.
func (a *authenticator) redact(
	text string, formatReplacement func(name string) string, isSecretHeader func(header, references string) bool,
) string {
	replacements := map[string]string{} // by secret
	addSecrets := func(name string, secrets ...string) {
		for _, secret := range secrets {
			if len(secret) >= minSecretLength {
				replacements[secret] = formatReplacement(name)
			}
		}
	}
	headers, _ := a.expandHeaders()
	for name, values := range headers {
		references := a.variableRegexp.FindAllString(strings.Join(a.headerTemplates[name], " "), -1)
		if isSecretHeader(name, strings.Join(references, "")) {
			addSecrets(name, strings.Fields(strings.Join(values, " "))...)
		}
	}
	for _, variable := range a.variables {
		value := strings.TrimSpace(a.getenv(variable))
		_, password, _ := strings.Cut(value, ":")
		addSecrets(variable, value, password, strings.TrimPrefix(value, "Bearer "))
		if len(value) >= minSecretLength {
			addSecrets(variable, base64.StdEncoding.EncodeToString([]byte(value)))
			continue
		}
		// A short key is recognizable only after its parameter name.
		for _, scheme := range a.schemes {
			if scheme.location == "query" && value != "" {
				prefix := scheme.name + "="
				text = strings.ReplaceAll(text, prefix+percentEncode(value, ""), prefix+formatReplacement(variable))
			}
		}
	}
	compareLengthDescending := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, secret := range slices.SortedFunc(maps.Keys(replacements), compareLengthDescending) {
		for _, encoded := range listEncodings(secret) {
			text = strings.ReplaceAll(text, encoded, replacements[secret])
		}
	}
	return text
}

// listEncodings returns the forms in which secret can appear in a URL or a JSON string.
func listEncodings(secret string) []string {
	inJSON := strings.TrimSuffix(string(rawjson.Quote(secret))[1:], `"`)
	return slices.Compact([]string{
		secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		percentEncode(secret, ""), percentEncode(secret, "/"), url.QueryEscape(secret),
	})
}

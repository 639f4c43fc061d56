package openapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
)

// An authenticator supplies the credentials and headers from the command line. It reads only the environment
// variables that the user named, so a description cannot request one.
type authenticator struct {
	getenv          func(string) string
	headerTemplates http.Header       // values contain unexpanded ${VAR} references
	variables       map[string]string // security scheme name, or "" for any scheme -> variable name
	schemes         map[string]credential
	defaultScheme   credential // for an operation that declares no security requirement
	variableRegexp  *regexp.Regexp
}

// A credential specifies where and how the value of an environment variable is sent.
type credential struct {
	variable       string
	location, name string
	isBasic        bool
	prefix         string
}

func newBearerCredential() credential {
	return credential{location: "header", name: "Authorization", prefix: "Bearer "}
}

func newAuthenticator(headerFlags, authEnvFlags []string, getenv func(string) string) (*authenticator, error) {
	auth := &authenticator{
		getenv:          getenv,
		headerTemplates: http.Header{},
		variables:       map[string]string{},
		variableRegexp:  regexp.MustCompile(`\$\{(\w+)\}`),
	}
	for _, header := range headerFlags {
		separatorIndex := strings.IndexAny(header, ":=")
		if separatorIndex < 0 || !httpguts.ValidHeaderFieldName(strings.TrimSpace(header[:separatorIndex])) {
			return nil, errors.New(`--header: expected "Name: value"`)
		}
		auth.headerTemplates.Add(strings.TrimSpace(header[:separatorIndex]), header[separatorIndex+1:])
	}
	for _, flagValue := range authEnvFlags {
		scheme, variable, hasScheme := strings.Cut(flagValue, "=")
		if !hasScheme {
			scheme, variable = "", flagValue
		}
		reference := "${" + variable + "}"
		if auth.variableRegexp.FindString(reference) != reference {
			return nil, errors.New("--auth-env takes the name of an environment variable, not its value")
		}
		auth.variables[scheme] = variable
	}
	return auth, nil
}

// loadSchemes reads the security schemes of the description, and checks the scheme names in --auth-env.
func (a *authenticator) loadSchemes(root *node) error {
	a.schemes = map[string]credential{}
	a.defaultScheme = newBearerCredential()
	definitions := cmp.Or(root.get("securityDefinitions"), root.get("components").get("securitySchemes"))
	for i, entry := range definitions.listChildren() {
		a.schemes[entry.key] = parseSecurityScheme(entry)
		if i == 0 {
			a.defaultScheme = a.schemes[entry.key]
		}
	}
	for scheme := range a.variables {
		if _, ok := a.schemes[scheme]; !ok && scheme != "" {
			return fmt.Errorf("--auth-env: the description has no security scheme %q, only %q",
				scheme, slices.Sorted(maps.Keys(a.schemes)))
		}
	}
	return nil
}

// parseSecurityScheme returns the credential for entry. An unresolvable scheme is treated as a bearer token.
func parseSecurityScheme(entry *node) credential {
	scheme, _ := entry.resolve()
	if scheme.get("type").getText() == "apiKey" {
		return credential{location: scheme.getLocation(), name: scheme.get("name").getText()}
	}
	result := newBearerCredential()
	if strings.EqualFold(cmp.Or(scheme.get("scheme").getText(), scheme.get("type").getText()), "basic") {
		result.isBasic = true
		result.prefix = "Basic "
	}
	return result
}

// selectCredentials returns the first security requirement of spec that the --auth-env flags satisfy. If spec
// declares none, it returns all configured credentials.
func (a *authenticator) selectCredentials(spec *operationSpec) []credential {
	requirements := cmp.Or(spec.get("security"), spec.root.get("security"))
	for _, fallbackVariable := range []string{"", a.variables[""]} { // explicitly named schemes take precedence
		for _, requirement := range requirements.listChildren() {
			var available []credential
			for _, scheme := range requirement.listChildren() {
				candidate, isDefined := a.schemes[scheme.key]
				candidate.variable = cmp.Or(a.variables[scheme.key], fallbackVariable)
				if isDefined && candidate.variable != "" {
					available = append(available, candidate)
				}
			}
			if len(available) > 0 && len(available) == len(requirement.listChildren()) {
				return available
			}
		}
	}
	if requirements != nil {
		return nil
	}
	var configured []credential
	for _, scheme := range slices.Sorted(maps.Keys(a.variables)) {
		candidate := cmp.Or(a.schemes[scheme], a.defaultScheme)
		candidate.variable = a.variables[scheme]
		configured = append(configured, candidate)
	}
	return configured
}

// checkPlainHTTP applies the plainhttp rule to a request for rawURL, if it has credentials or a --header that may
// be one.
func (a *authenticator) checkPlainHTTP(ctx context.Context, rawURL string, credentials []credential) error {
	target, err := webapi.ParseURL(rawURL)
	if err != nil {
		return err
	}
	hasSecretHeader := slices.ContainsFunc(slices.Collect(maps.Keys(a.headerTemplates)), mayBeSecretHeader)
	if len(credentials) == 0 && !hasSecretHeader && target.User == nil {
		return nil
	}
	return plainhttp.Check(ctx, target, a.getenv)
}

func mayBeSecretHeader(name string) bool {
	return !strings.HasPrefix(name, "Accept") && name != "Content-Type" && name != "User-Agent" &&
		!strings.Contains(name, "Version")
}

func (a *authenticator) readVariable(name string) (string, error) {
	if value := strings.TrimSpace(a.getenv(name)); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set; it must contain the credential for this API", name)
}

func (a *authenticator) encodeCredential(c credential) (string, error) {
	value, err := a.readVariable(c.variable)
	if c.isBasic {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return c.prefix + strings.TrimPrefix(value, c.prefix), err
}

// expandHeaders returns the --header headers with their ${VAR} references expanded.
func (a *authenticator) expandHeaders() (_ http.Header, firstErr error) {
	expandReference := func(reference string) string {
		value, err := a.readVariable(reference[len("${") : len(reference)-1])
		firstErr = cmp.Or(firstErr, err)
		return value
	}
	headers := http.Header{}
	for name, templates := range a.headerTemplates {
		for _, template := range templates {
			headers.Add(name, strings.TrimSpace(a.variableRegexp.ReplaceAllStringFunc(template, expandReference)))
		}
	}
	return headers, firstErr
}

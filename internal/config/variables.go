package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

const inputPrefix = "PATCHBAY_INPUT_"

var (
	referencePattern         = compileLazily(`\$\$\{|\$\{((?:[^{}]|\$\{[^{}]*\})+)\}`)
	shellReferencePattern    = compileLazily(`\$([A-Za-z_]\w*)`)
	batchReferencePattern    = compileLazily(`%([A-Za-z_]\w+)%`)
	braceReferencePattern    = compileLazily(`\$?\{((?:env|file):[^{}]+)\}`)
	templateReferencePattern = compileLazily(`\$\{\{\s*(?:secrets|inputs)\.(\w+)\s*\}\}`)
	inputReferencePattern    = compileLazily(`\$\{input:([^{}]+)\}`)
	variableNamePattern      = compileLazily(`^[\pL_][\pL\pN_.()-]*$`)
)

func compileLazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// EscapeReferences returns a config value that expands to text itself.
func EscapeReferences(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// translateVariables converts the references in text to Patchbay's syntax, and adds the VS Code inputs that it uses
// to inputs.
func (r *fileReader) translateVariables(text string, inputs map[string]string) string {
	if !strings.ContainsAny(text, "${%") {
		return text
	}
	switch r.client.Variables {
	case clients.NoSyntax:
		return EscapeReferences(text)
	case clients.ShellSyntax:
		text = shellReferencePattern().ReplaceAllString(text, "$${$1}")
		if runtime.GOOS == "windows" {
			text = batchReferencePattern().ReplaceAllString(text, "$${$1}")
		}
	case clients.BraceSyntax:
		text = braceReferencePattern().ReplaceAllString(text, "$${$1}")
	case clients.TemplateSyntax:
		text = templateReferencePattern().ReplaceAllString(text, "$${$1}")
	case clients.DefaultSyntax:
	}
	// VS Code stores input values where other programs cannot read them, so a variable replaces each input.
	return inputReferencePattern().ReplaceAllStringFunc(text, func(match string) string {
		id := match[len("${input:") : len(match)-1]
		name := inputPrefix + strings.ToUpper(strings.ReplaceAll(slugify(id), "-", "_"))
		inputs[name] = `the input "` + id + `"`
		if description := r.readString(r.inputsByID[id].get("description")); description != "" {
			inputs[name] += " (" + description + ")"
		}
		if fallback := r.inputsByID[id].get("default"); fallback != nil {
			return "${" + name + ":-" + r.readString(fallback) + "}"
		}
		return "${" + name + "}"
	})
}

func (r *fileReader) readInputs(inputs *node) {
	r.inputsByID = map[string]*node{}
	if inputs.hasKind(kindArray) {
		for _, input := range inputs.children {
			r.inputsByID[r.readString(input.get("id"))] = input
		}
	}
}

// expandVariables replaces the references in text, without rescanning values. It returns the names that lookup could
// not resolve.
func expandVariables(text string, lookup func(name string) (string, bool)) (expanded string, unset []string) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	expanded = referencePattern().ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(match[2:len(match)-1], "env:"), ":-")
		name = strings.TrimSpace(name)
		value, ok := lookup(name)
		if ok && strings.HasPrefix(name, userPrefix) {
			return match
		}
		if value == "" && hasFallback {
			value, missingNames := expandVariables(fallback, lookup)
			unset = append(unset, missingNames...)
			return value
		}
		if !ok {
			unset = append(unset, name)
		}
		return value
	})
	if len(unset) > 0 {
		return "", unset
	}
	return expanded, nil
}

// lookupPredefined resolves the variables that editors define, and ${file:PATH}.
func (o origin) lookupPredefined(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		return o.workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(o.workspace), true
	case "userHome":
		dir, err := os.UserHomeDir()
		return dir, err == nil
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	if path, ok := strings.CutPrefix(name, "file:"); ok {
		content, err := readFileLimited(resolvePath(o.baseDir, path))
		content, decodeErr := decodeText(path, content)
		return strings.TrimSpace(string(content)), cmp.Or(err, decodeErr) == nil
	}
	return "", false
}

// mapStrings applies transform to every field that may contain a variable. It clones the slices and maps of s first.
func (s *Server) mapStrings(transform func(string) string) {
	s.Args, s.Env, s.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for _, field := range []*string{&s.Command, &s.EnvFile, &s.Dir, &s.URL, &s.OAuth.ClientID, &s.OAuth.ClientSecret,
		&s.OAuth.Issuer} {
		*field = transform(*field)
	}
	s.Sandbox = s.Sandbox.mapStrings(transform)
	for i, arg := range s.Args {
		s.Args[i] = transform(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = transform(value)
		}
	}
}

// Package registry searches an MCP registry (API v0.1) and converts its server.json documents to config entries.
package registry

import (
	"cmp"
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Record is one version of a server, with the registry's metadata.
type Record struct {
	Server Server `json:"server"`
	Meta   struct {
		Official struct {
			Status        string `json:"status"`
			StatusMessage string `json:"statusMessage"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
	// Raw is the record as the registry sent it.
	Raw jsontext.Value `json:"-"`
}

// The statuses of a Record, other than "active".
const (
	StatusDeprecated = "deprecated"
	StatusDeleted    = "deleted"
)

// Status returns "active", StatusDeprecated or StatusDeleted.
func (r Record) Status() string { return cmp.Or(r.Meta.Official.Status, "active") }

// A Server is a server.json document.
type Server struct {
	Name        string        `json:"name"`
	Title       string        `json:"title"`
	Description string        `json:"description"`
	Version     string        `json:"version"`
	Packages    []packageSpec `json:"packages"`
	Remotes     []remoteSpec  `json:"remotes"`
}

type packageSpec struct {
	RegistryType    string `json:"registryType"`
	RegistryBaseURL string `json:"registryBaseUrl"`
	Identifier      string `json:"identifier"`
	Version         string `json:"version"`
	FileSHA256      string `json:"fileSha256"`
	Transport       struct {
		Type string `json:"type"`
	} `json:"transport"`
	RuntimeArguments     []Input `json:"runtimeArguments"`
	PackageArguments     []Input `json:"packageArguments"`
	EnvironmentVariables []Input `json:"environmentVariables"`
}

type remoteSpec struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []Input          `json:"headers"`
	Variables map[string]Input `json:"variables"`
}

// An Input is an argument, environment variable, header or template variable. Its text is untrusted.
type Input struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	IsRequired  bool     `json:"isRequired"`
	IsSecret    bool     `json:"isSecret"`
	Format      string   `json:"format"`
	Default     string   `json:"default"`
	Choices     []string `json:"choices"`
	// Value is fixed by the publisher. It may contain {name} placeholders for Variables.
	Value     string           `json:"value"`
	Variables map[string]Input `json:"variables"`

	// These fields are set for arguments.
	Type      string `json:"type"` // "named" or "positional"
	ValueHint string `json:"valueHint"`
}

var getNameRegexp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+/[\w.-]+(@[^\s/]+)?$`)
})

// IsServerName reports whether spec has the form of a registry name, such as io.github.acme/weather or
// io.github.acme/weather@1.2.0.
func IsServerName(spec string) bool { return getNameRegexp().MatchString(spec) }

// ListSources returns the distinct package types of s, followed by "remote" if it has a remote endpoint.
func (s Server) ListSources() (sources []string) {
	for _, spec := range s.Packages {
		if !slices.Contains(sources, spec.RegistryType) {
			sources = append(sources, spec.RegistryType)
		}
	}
	if len(s.Remotes) > 0 {
		sources = append(sources, remoteSource)
	}
	return sources
}

// DefaultName returns a short name for the config entry: weather for io.github.acme/weather-mcp-server, and acme
// for com.acme/mcp.
func (s Server) DefaultName() string {
	namespace, name, _ := strings.Cut(s.Name, "/")
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	words = slices.DeleteFunc(words, func(word string) bool { return word == "mcp" || word == "server" })
	return cmp.Or(strings.Join(words, "-"), namespace[strings.LastIndexByte(namespace, '.')+1:])
}

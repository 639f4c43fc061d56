package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// encodeEntry returns s as a JSON object in the dialect of c.
func encodeEntry(c clients.Client, s Server) []byte {
	var object rawjson.Object
	setIfNonZero := func(key string, value any) {
		if encoded := rawjson.Marshal(value); !strings.Contains(` "" null [] {} false `, " "+string(encoded)+" ") {
			object = object.Set(key, encoded)
		}
	}
	command, args, env, headers, transport := any(s.Command), s.Args, "env", "headers", s.Transport
	switch c.ServersKey {
	case "mcp":
		env, transport = "environment", "remote"
		if s.Command != "" {
			command, args = append([]string{s.Command}, s.Args...), nil
		}
	case "mcp_servers":
		headers, transport = "http_headers", ""
	}
	if s.Command != "" {
		transport = c.StdioType
	} else if s.URL != "" && c.StdioType != "" {
		transport = cmp.Or(transport, "http")
	}
	setIfNonZero("type", transport)
	setIfNonZero("builtin", s.Builtin)
	setIfNonZero("command", command)
	setIfNonZero("args", args)
	setIfNonZero("cwd", s.Dir)
	if c.ServersKey == "mcp_servers" {
		var forwardedNames []string
		s.Env, forwardedNames = splitForwardedVariables(s.Env)
		setIfNonZero("env_vars", forwardedNames)
	}
	setIfNonZero(env, s.Env)
	setIfNonZero("envFile", s.EnvFile)
	if s.Sandbox != nil {
		object = object.Set("sandbox", s.Sandbox.encode())
	}
	setIfNonZero("url", s.URL)
	setIfNonZero(headers, s.Headers)
	setIfNonZero("forwardHeaders", s.ForwardHeaders)
	setIfNonZero("oauth", s.OAuth)
	if s.OAuth.Disabled {
		object = object.Set("oauth", []byte("false"))
	}
	setIfNonZero("protocol", s.Protocol)
	setIfNonZero("timeout", formatDuration(s.Timeout))
	setIfNonZero("idle", formatDuration(s.Idle))
	setIfNonZero("includeTools", s.Include)
	setIfNonZero("excludeTools", s.Exclude)
	setIfNonZero("lazy", s.Lazy)
	setIfNonZero("isolate", s.Isolate)
	setIfNonZero("trustHints", s.TrustHints)
	setIfNonZero("lock", s.Lock)
	setIfNonZero("disabled", s.Disabled)
	if c.Name == "copilot" && len(s.Include) == 0 {
		setIfNonZero("tools", []string{"*"})
	}
	return object.JSON()
}

// splitForwardedVariables separates the variables of env that have the form NAME=${NAME:-} from the others.
func splitForwardedVariables(env map[string]string) (remainingEnv map[string]string, forwardedNames []string) {
	remainingEnv = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if env[name] == "${"+name+":-}" {
			forwardedNames = append(forwardedNames, name)
		} else {
			remainingEnv[name] = env[name]
		}
	}
	return remainingEnv, forwardedNames
}

func formatDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

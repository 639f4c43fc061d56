package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// keyAliases lists the keys that clients use for each field of an entry, in order of precedence.
type keyAliases struct {
	transport, url, env, headers, cwd, include, exclude, enabled, other []string
}

func listEntryKeys() keyAliases {
	return keyAliases{
		transport: []string{"type", "transport", "transportType"},
		url:       []string{"httpUrl", "baseUrl", "url", "serverUrl", "uri"},
		env:       []string{"env", "environment", "envs"},
		headers:   []string{"headers", "http_headers"},
		cwd:       []string{"cwd", "workingDirectory"},
		include:   []string{"includeTools", "enabled_tools", "enabledTools", "allowedTools", "include"},
		exclude:   []string{"excludeTools", "disabled_tools", "disabledTools", "exclude"},
		enabled:   []string{"enabled", "isActive"},
		other: []string{
			"builtin", "command", "args", "envFile", "sandbox", "oauth", "protocol", "timeout",
			"forwardHeaders", "idle", "lazy", "isolate", "trustHints", "lock", "disabled",
			"env_vars", "env_http_headers", "bearer_token_env_var",
			"tool_timeout_sec", "startup_timeout_sec", "startup_timeout_ms",
			"cmd", "env_keys", "tools", "available_tools", "sandboxEnabled", "oauthClientId", "connectionTimeout",
			"name", "description", "comment",
		},
	}
}

func isEntry(n *node) bool {
	command := n.get("command")
	return command.hasKind(kindString) || command.hasKind(kindArray) ||
		n.get(append(listEntryKeys().url, "builtin", "transport")...).hasKind(kindString)
}

// readServer converts entry to a Server.
func (r *fileReader) readServer(entry *node) Server {
	keys := listEntryKeys()
	s := Server{Name: entry.key, Source: r.path, origin: r.origin}
	s.line = entry.line
	if strings.TrimSpace(s.Name) == "" {
		r.failAt(entry, "a server needs a name")
	}
	r.checkKeys(entry, keys)
	entry = flattenEntry(entry)

	s.Builtin = r.readString(entry.get("builtin"))
	r.readCommand(&s, entry)
	s.Env, s.Headers = r.readStringMap(entry.get(keys.env...)), r.readStringMap(entry.get(keys.headers...))
	s.EnvFile, s.Dir = r.readString(entry.get("envFile")), r.readString(entry.get(keys.cwd...))
	for _, key := range keys.url {
		if s.URL == "" {
			s.URL = strings.TrimSpace(r.readString(entry.get(key)))
		}
	}
	s.ForwardHeaders = r.readForwardHeaders(entry.get("forwardHeaders"), s.Headers)
	s.OAuth = r.readOAuth(entry.get("oauth"))
	s.OAuth.ClientID = cmp.Or(s.OAuth.ClientID, r.readString(entry.get("oauthClientId")))
	if r.client.Name == "continue" {
		r.readContinueHeaders(&s, entry)
	}
	s.Protocol = r.readString(entry.get("protocol"))
	s.Timeout, s.Idle = r.readTimeout(entry), r.readDuration(entry.get("idle"), time.Second)
	s.Lazy = r.readBool(entry.get("lazy"))
	s.Isolate = r.readBool(entry.get("isolate"))
	s.TrustHints = r.readBool(entry.get("trustHints"))
	s.Lock = r.readBool(entry.get("lock"))
	enabled := entry.get(keys.enabled...)
	s.Disabled = r.readBool(entry.get("disabled")) || enabled != nil && !r.readBool(enabled)
	s.Include = r.readStrings(entry.get(keys.include...))
	for _, key := range keys.exclude {
		s.Exclude = append(s.Exclude, r.readStrings(entry.get(key))...)
	}
	r.readToolAllowlist(&s, entry)
	if s.Include != nil && len(s.Include) == 0 {
		s.Include, s.Exclude = nil, []string{"*"} // an empty allowlist allows no tool
	}

	r.readSandbox(&s, entry)

	s.inputs = map[string]string{}
	s.mapStrings(func(text string) string { return r.translateVariables(text, s.inputs) })
	r.readNamedVariables(&s, entry)
	r.chooseTransport(&s, entry)
	return s
}

// checkKeys reports the keys of entry that would otherwise be ignored silently.
func (r *fileReader) checkKeys(entry *node, aliases keyAliases) {
	knownKeys := slices.Concat(aliases.transport, aliases.url, aliases.env, aliases.headers, aliases.cwd,
		aliases.include,
		aliases.exclude, aliases.enabled, aliases.other)
	for _, member := range r.readMembers(entry) {
		switch similarKey := findSimilarKey(member.key, knownKeys); {
		case similarKey == member.key:
		case member.key == "rules":
			r.failAt(member, `"rules" belongs at the top of the file, beside %q`, clients.CommonKey)
		case similarKey != "" && r.client.Name == clients.Patchbay:
			r.failAt(member, "unknown key %q%s", member.key, formatSuggestion(similarKey, nil))
		case similarKey != "":
			r.warnAt(member, "%q is ignored%s", member.key, formatSuggestion(similarKey, nil))
		case r.client.Name == clients.Patchbay || member.key == "headersHelper":
			r.warnAt(member, "%q is not supported, and is ignored", member.key)
		}
	}
}

// flattenEntry moves the members of Cline's "transport" object and Zed's "command" object into a copy of entry.
func flattenEntry(entry *node) *node {
	flattened := *entry
	flattened.children = nil
	for _, member := range entry.children {
		if member.kind != kindObject || member.key != "transport" && member.key != "command" {
			flattened.children = append(flattened.children, member)
			continue
		}
		for _, inner := range member.children {
			if inner.key == "path" {
				inner.key = "command"
			}
			flattened.children = append(flattened.children, inner)
		}
	}
	return &flattened
}

func (r *fileReader) readCommand(s *Server, entry *node) {
	if words := r.readStrings(entry.get("command", "cmd")); len(words) > 0 {
		s.Command, s.Args = strings.TrimSpace(words[0]), words[1:]
	}
	args := entry.get("args")
	if !args.hasKind(kindString) {
		s.Args = append(s.Args, r.readStrings(args)...)
		return
	}
	words, err := SplitCommandLine(r.readString(args))
	if err != nil {
		r.failAt(args, `"args": %v`, err)
	}
	s.Args = append(s.Args, words...)
}

// readNamedVariables converts the Codex and goose keys whose values are variable names to variable references.
func (r *fileReader) readNamedVariables(s *Server, entry *node) {
	if names := entry.get("env_vars", "env_keys"); r.expectKind(names, kindArray) {
		forwarded := map[string]string{}
		for _, item := range names.children {
			if item.hasKind(kindObject) {
				item = item.get("name")
			}
			forwarded[r.readString(item)] = "${" + r.readString(item) + ":-}"
		}
		maps.Copy(forwarded, s.Env)
		s.Env = forwarded
	}
	for header, name := range r.readStringMap(entry.get("env_http_headers")) {
		s.Headers[header] = "${" + name + ":-}"
	}
	if name := r.readString(entry.get("bearer_token_env_var")); name != "" {
		s.Headers["Authorization"] = "Bearer ${" + name + "}"
	}
}

// readContinueHeaders adds Continue's "apiKey" and "requestOptions.headers" to s.Headers.
func (r *fileReader) readContinueHeaders(s *Server, entry *node) {
	if key := r.readString(entry.get("apiKey")); key != "" {
		s.Headers["Authorization"] = "Bearer " + key
	}
	maps.Copy(s.Headers, r.readStringMap(entry.get("requestOptions").get("headers")))
}

// readTimeout returns the larger of the call timeout and the startup timeout, which some clients set separately.
func (r *fileReader) readTimeout(entry *node) time.Duration {
	callTimeout := max(r.readDuration(entry.get("timeout"), r.client.TimeoutUnit),
		r.readDuration(entry.get("tool_timeout_sec"), time.Second))
	startupTimeout := max(r.readDuration(entry.get("startup_timeout_sec"), time.Second),
		r.readDuration(entry.get("startup_timeout_ms", "connectionTimeout"), time.Millisecond))
	if callTimeout == 0 && startupTimeout > 0 {
		callTimeout = time.Minute // Codex's default call timeout, which a startup timeout must not shorten
	}
	return max(callTimeout, startupTimeout)
}

func (r *fileReader) chooseTransport(s *Server, entry *node) {
	rawType := r.readString(entry.get(listEntryKeys().transport...))
	switch transport := strings.ToLower(strings.TrimSpace(rawType)); {
	case transport == "sse":
		s.Transport = "sse"
	case strings.Contains(transport, "http") || entry.get("httpUrl") != nil:
		// In VS Code, "http" falls back to SSE, and existing configs depend on that.
		if r.client.Name != "vscode" {
			s.Transport = "http"
		}
	case transport == "stdio" || transport == "local":
		if s.Command != "" {
			s.URL = ""
		}
	case transport == "" || transport == "remote" || transport == "builtin":
		if s.URL != "" {
			s.Transport = r.client.DefaultTransport
		}
	default:
		s.Err = r.newErrorAt(entry, "unsupported server type %q; the types are stdio, http and sse", rawType)
		return
	}
	if rawType != "" && s.URL != "" {
		s.Command, s.Args = "", nil // stale fields from before the type was changed
	}
	kindCount := len(slices.DeleteFunc([]string{s.Builtin, s.Command, s.URL}, func(s string) bool { return s == "" }))
	switch {
	case kindCount == 0:
		s.Err = r.newErrorAt(entry, `the entry needs a "command", a "url" or a "builtin"`)
	case kindCount > 1:
		s.Err = r.newErrorAt(entry, `the entry has more than one of "command", "url" and "builtin"; keep one`)
	}
	if s.URL == "" {
		s.Transport = ""
	}
}

func (r *fileReader) readOAuth(n *node) OAuth {
	if !n.hasKind(kindObject) {
		return OAuth{Disabled: n != nil && !r.readBool(n)}
	}
	o := OAuth{
		Disabled:          n.get("enabled") != nil && !r.readBool(n.get("enabled")),
		Grant:             r.readString(n.get("grant", "grantType", "grant_type")),
		ClientID:          r.readString(n.get("clientId", "client_id")),
		ClientSecret:      r.readString(n.get("clientSecret", "client_secret")),
		ClientMetadataURL: r.readString(n.get("clientMetadataUrl")),
		Issuer:            r.readString(n.get("issuer")),
		Scopes:            strings.Fields(strings.Join(r.readStrings(n.get("scopes", "scope")), " ")),
	}
	if o.Grant == "authorization_code" {
		o.Grant = ""
	}
	if o.Grant != "" && o.Grant != "client_credentials" {
		r.failAt(n, `"grant" must be "authorization_code" or "client_credentials"`)
	}
	if port := n.get("callbackPort"); port != nil {
		number, err := strconv.ParseUint(port.text, 10, 16)
		o.CallbackPort = int(number)
		if err != nil {
			r.failAt(port, `"callbackPort" must be a port number`)
		}
	}
	return o
}

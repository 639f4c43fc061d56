package config

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// minSecretLength prevents values such as "true" and "1" from being redacted wherever they occur.
const minSecretLength = 6

// IsSecretName reports whether a variable, header, flag or parameter is named like a credential.
func IsSecretName(name string) bool {
	name = strings.ToLower(name)
	words := strings.Split(slugify(name), "-")
	const nonSecretSuffixes = "file path dir url uri sock id name user username email type env helper tokens " +
		"provider method mode strategy backend algorithm enabled host domain endpoint issuer audience region " +
		"header scope scopes prefix version ttl expiry"
	if slices.Contains(strings.Fields(nonSecretSuffixes), words[len(words)-1]) {
		return false
	}
	return slices.ContainsFunc(strings.Fields("token secret password passwd apikey credential authorization cookie"),
		func(part string) bool {
			return strings.Contains(name, part)
		}) || slices.ContainsFunc(words, func(word string) bool {
		return word == "pat" || word == "pass" || word == "auth" || word == "sig" || strings.HasSuffix(word, "key")
	})
}

// A Secret is a credential, with the name of the variable, header or flag that contains it.
type Secret struct{ Name, Value string }

type secretList []Secret

func (found *secretList) add(name, value string) {
	if len(value) >= minSecretLength && !strings.Contains(value, "${") && !isKeyFilePath(value) {
		*found = append(*found, Secret{name, value})
	}
}

// isKeyFilePath reports whether value is the path of a credential, as in GOOGLE_APPLICATION_CREDENTIALS.
func isKeyFilePath(value string) bool {
	return (filepath.IsAbs(value) || strings.HasPrefix(value, "./") || appdir.HasHomePrefix(value)) &&
		(isFile(value) || slices.Contains([]string{".json", ".pem", ".key"}, filepath.Ext(value)))
}

// addNamed adds value if name denotes a credential, and the credentials in value if it is a URL.
func (found *secretList) addNamed(name, value string) {
	if IsSecretName(name) {
		found.add(name, value)
		if scheme, credential, ok := strings.Cut(value, " "); ok && len(scheme) <= len("Bearer") {
			found.add(name, credential)
		}
	}
	if !strings.Contains(value, "://") {
		return
	}
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		found.add(cmp.Or(name, u.Hostname())+".password", password)
		for _, key := range slices.Sorted(maps.Keys(u.Query())) {
			if IsSecretName(key) {
				found.add(cmp.Or(name, u.Hostname())+"."+key, u.Query().Get(key))
			}
		}
	}
}

func (found *secretList) addServer(s Server) {
	found.addNamed("", s.URL)
	found.add("clientSecret", s.OAuth.ClientSecret)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		found.addAll(values)
	}
	for i, arg := range s.Args {
		flag := ""
		if i > 0 && strings.HasPrefix(s.Args[i-1], "-") && !strings.Contains(s.Args[i-1], "=") &&
			!strings.HasPrefix(arg, "-") {
			flag = s.Args[i-1]
		}
		found.addNamed(flag, arg)
		if separatorIndex := strings.IndexAny(arg, "=:"); separatorIndex > 0 {
			found.addNamed(arg[:separatorIndex], strings.TrimSpace(arg[separatorIndex+1:]))
		}
	}
}

// addAll adds the credentials among values in the order of their names, so that a placeholder is reproducible.
func (found *secretList) addAll(values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		found.addNamed(name, values[name])
	}
}

// addOpaque is addAll for an untrusted file. It omits a value that could be a command, a path or a host, because
// the file's author could otherwise hide such text from an approval prompt.
func (found *secretList) addOpaque(values map[string]string) {
	var candidates secretList
	candidates.addAll(values)
	isOpaque := regexp.MustCompile(`^\w[\w+=-]{11,}$`).MatchString
	*found = append(*found, slices.DeleteFunc(candidates, func(s Secret) bool { return !isOpaque(s.Value) })...)
}

// listAuthVariables returns the variables that the --auth-env flags of s name, which are credentials by definition.
func (s Server) listAuthVariables() (names []string) {
	for i, arg := range s.Args {
		value, isFlag := strings.CutPrefix(arg, "--auth-env=")
		if isFlag || i > 0 && s.Args[i-1] == "--auth-env" {
			names = append(names, value[strings.LastIndex(value, "=")+1:]) // after any scheme name
		}
	}
	return names
}

// Secrets returns the credentials in the environment and the config. A value may occur under several names.
func (c *Config) Secrets() []Secret {
	var found secretList
	environment := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		environment[name] = value
	}
	for _, values := range []map[string]string{environment, c.env.dotenvValues} {
		found.addAll(values)
	}
	for _, token := range c.Tokens {
		found.add("gateway_token", token.Token)
		found.addAll(token.Env)
		if len(token.Env) == 0 {
			continue
		}
		// A variable of any name is a credential if a server uses it as one, as in an Authorization header.
		for _, s := range c.Servers {
			if resolved, usedNames := c.ResolveForToken(s, token, nil); len(usedNames) > 0 {
				found.addServer(resolved)
			}
		}
	}
	for _, s := range c.Servers {
		found.addServer(s)
		for _, name := range s.listAuthVariables() {
			found.add(name, strings.TrimSpace(cmp.Or(s.Env[name], c.Getenv(name))))
		}
	}
	return append(found, c.env.ignoredSecrets...)
}

// ContainsSecret reports whether s contains a literal credential instead of a variable reference.
func (s Server) ContainsSecret() bool {
	var found secretList
	found.addServer(s.Unexpanded())
	return len(found) > 0
}

// SendsCredential reports whether the URL or the headers of s contain a credential: a value that is named like
// one, or one of knownSecrets.
func (s Server) SendsCredential(knownSecrets []Secret) bool {
	address, err := url.Parse(s.URL)
	if err != nil || address.User != nil {
		return true
	}
	names := slices.Concat(slices.Collect(maps.Keys(address.Query())), slices.Collect(maps.Keys(s.Headers)),
		s.ForwardHeaders)
	values := address.Path + "?" + address.RawQuery + "\n" + strings.Join(slices.Collect(maps.Values(s.Headers)), "\n")
	return slices.ContainsFunc(names, IsSecretName) ||
		slices.ContainsFunc(knownSecrets, func(secret Secret) bool { return strings.Contains(values, secret.Value) })
}

// Summary returns a short description of s that omits every part that might be a credential.
func (s Server) Summary() string {
	s = s.Unexpanded()
	if s.URL != "" {
		return summarizeURL(s.URL)
	}
	words, visibleCount := append([]string{cmp.Or(s.Builtin, s.Command)}, s.Args...), 1
	if s.Builtin != "" {
		visibleCount = min(len(words), 2)
	} else if command, rest, isCommandLine := strings.Cut(s.Command, " "); isCommandLine && !isFile(s.Command) {
		s.Command, s.Args = command, append(strings.Fields(rest), s.Args...)
		return s.Summary()
	} else if targetIndex := s.findTargetIndex(); targetIndex > 0 {
		visibleCount = 2
		if words[targetIndex-1] == "-m" {
			targetIndex, visibleCount = targetIndex-1, 3
		}
		words = slices.Delete(words, 1, targetIndex)
	}
	for i, word := range words[:visibleCount] {
		if strings.Contains(word, "://") {
			words[i] = summarizeURL(word)
		} else if i > 0 && (strings.Count(word, "=") != 2*strings.Count(word, "==") ||
			strings.Contains(word, ":") && strings.Contains(word, "@")) {
			visibleCount = i // a connection string
		}
	}
	summary := redact.Text(strings.Join(words[:visibleCount], " "))
	if visibleCount < len(words) {
		summary += " …"
	}
	return summary
}

// summarizeURL removes the userinfo, the query and long path segments, any of which may contain an API key.
func summarizeURL(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	rest = rest[strings.LastIndex(rest, "@")+1:]
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	parts := strings.Split(rest, "/")
	for i, part := range parts {
		if i > 0 && len(part) >= 16 && !strings.HasPrefix(part, "${") {
			parts[i] = "…"
		}
	}
	return strings.TrimSuffix(scheme+"://"+strings.Join(parts, "/"), "://")
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"path"
	"slices"
	"strings"
	"unicode"
)

const withSource = "--with"

// addWithServers adds the servers of opts.With. Explicit names are reserved first, so that no derived name collides
// with one.
func (c *Config) addWithServers(opts Options) error {
	servers := make([]Server, len(opts.With))
	usedNames := map[string]bool{}
	for i, spec := range opts.With {
		s, err := ParseSpec(spec, opts.Builtins)
		if err != nil {
			return fmt.Errorf("--with: %w", err)
		}
		if s.Name != "" && usedNames[s.Name] {
			return fmt.Errorf("--with: two servers are named %q", s.Name)
		}
		servers[i], usedNames[s.Name] = s, true
	}
	if err := c.applyHeaders(servers, opts.Headers); err != nil {
		return err
	}
	for _, s := range servers {
		if s.Name == "" {
			base := s.DefaultName()
			s.Name = base
			for n := 2; usedNames[s.Name] || c.Server(s.Name) != nil; n++ {
				s.Name = fmt.Sprintf("%s%d", base, n)
			}
		}
		s.Source, s.Required = withSource, true
		for name, value := range s.Env {
			s.Env[name] = expandIfDefined(value, c.env.lookup)
		}
		s.baseDir = opts.Dir
		s.resolvePaths(opts.Dir)
		if s.Command != "" {
			s.Sandbox = opts.Sandbox
		}
		s.resolveSandbox()
		if err := s.validateRemote(); err != nil {
			return fmt.Errorf("--with %s: %w", s.Name, err)
		}
		if s.Command != "" && len(s.Args) == 0 && c.configuredNames[s.Command] {
			c.Notices = append(c.Notices,
				fmt.Sprintf("--with %s runs the command %[1]s; for the configured server, use --server %[1]s",
					s.Command))
		}
		c.putServer(s)
	}
	return nil
}

// ParseSpec parses [NAME=]SPEC: a built-in and its arguments, a URL, or a command line.
func ParseSpec(spec string, builtins []string) (Server, error) {
	spec = strings.TrimSpace(spec)
	name, rest, found := strings.Cut(spec, "=")
	if !found || !IsValidName(name) || isAssignment(name, rest, builtins) {
		name, rest = "", spec
	}
	words, err := SplitCommandLine(rest)
	if err != nil {
		return Server{}, err
	}
	s, err := ParseWords(words, builtins)
	s.Name = name
	return s, err
}

// isAssignment reports whether name is a variable, as in "DEBUG=1 node server.js", rather than a server name, as in
// "DB=sql shop.db".
func isAssignment(name, rest string, builtins []string) bool {
	words := strings.Fields(rest)
	if len(words) < 2 || name != strings.ToUpper(name) || name == strings.ToLower(name) ||
		slices.Contains(builtins, words[0]) {
		return false
	}
	_, firstErr := exec.LookPath(words[0])
	_, secondErr := exec.LookPath(words[1])
	return firstErr != nil && (secondErr == nil || strings.Contains(words[1], "=") && words[1][0] != '-' ||
		slices.Contains(builtins, words[1]))
}

// ParseWords returns an unnamed server for a command line that is already split into words.
func ParseWords(words, builtins []string) (Server, error) {
	s := Server{Env: map[string]string{}, Headers: map[string]string{}}
	for len(words) > 1 {
		name, value, found := strings.Cut(words[0], "=")
		if !found || !variableNamePattern().MatchString(name) {
			break
		}
		s.Env[name], words = value, words[1:]
	}
	switch {
	case len(words) == 0 || words[0] == "":
		return s, errors.New("give a built-in, a URL or a command")
	case slices.Contains(builtins, words[0]):
		s.Builtin, s.Args = words[0], words[1:]
	case !strings.Contains(words[0], "://"):
		s.Command, s.Args = words[0], words[1:]
	case len(words) > 1:
		return s, errors.New("a URL takes no arguments; for headers, use --header")
	default:
		s.URL = words[0]
	}
	return s, nil
}

// IsValidName reports whether name can be used in NAME=SPEC and in SERVER.TOOL.
func IsValidName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(c rune) bool { return !isNameRune(c) })
}

func isNameRune(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) || c == '-' || c == '_'
}

// slugify joins the runs of letters and digits in s with hyphens.
func slugify(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(c rune) bool { return !isNameRune(c) || c == '-' || c == '_' }), "-")
}

// DefaultName returns a short name from the built-in, the host, the package or the script.
func (s Server) DefaultName() string {
	if s.Builtin != "" {
		return s.Builtin
	}
	var candidates []string // the most specific first
	if u, err := url.Parse(s.URL); s.URL != "" && err == nil {
		labels := strings.Split(u.Hostname(), ".")
		if net.ParseIP(u.Hostname()) != nil || len(labels) == 1 && labels[0] == "localhost" {
			return "remote"
		}
		candidates = slices.DeleteFunc(labels[:max(len(labels)-1, 1)], func(label string) bool {
			return label == "www" || label == "api"
		})
	} else {
		target := strings.ReplaceAll(append([]string{s.Command}, s.Args...)[s.findTargetIndex()], `\`, "/")
		candidates = strings.Split(target, "/")
		slices.Reverse(candidates)
		// a version or a tag
		last, _, _ := strings.Cut(strings.NewReplacer("==", "@", ":", "@").Replace(candidates[0]), "@")
		candidates[0] = strings.TrimSuffix(last, path.Ext(last))
		if !strings.HasPrefix(target, "@") && !slices.Contains([]string{"index", "main", "cli"}, candidates[0]) {
			candidates = candidates[:1]
		}
	}
	for _, candidate := range candidates {
		words := slices.DeleteFunc(strings.Split(strings.ToLower(slugify(candidate)), "-"), func(word string) bool {
			return slices.Contains([]string{"", "mcp", "server", "index", "main", "cli", "dist", "build", "src", "bin",
				"lib"}, word)
		})
		if name := []rune(strings.Join(words, "-")); len(name) > 0 {
			return strings.TrimRight(string(name[:min(len(name), 24)]), "-")
		}
	}
	return "server"
}

// findTargetIndex returns the index of the package, script or image that a launcher runs. Index 0 is the command
// itself.
func (s Server) findTargetIndex() int {
	launchers := strings.Fields("npx npm pnpm pnpx yarn bun bunx node tsx deno python py uv uvx pipx docker podman " +
		"go java dotnet ruby php sh bash cmd env")
	subcommands := strings.Fields("run exec dlx x tool /c")
	flagsWithValue := strings.Fields("-e --env --env-file -v --volume --mount --name --network -p --from --with " +
		"--directory --project --python --import -r")
	words := append([]string{s.Command}, s.Args...)
	for i := 0; i < len(words); i++ {
		base := strings.ToLower(path.Base(strings.ReplaceAll(words[i], `\`, "/")))
		base = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(base, ".exe"), ".cmd"), "0123456789.")
		switch {
		case words[i] == "-c":
			return 0
		case slices.Contains(flagsWithValue, words[i]):
			i++
		case !slices.Contains(launchers, cmp.Or(base, "-")) && !slices.Contains(subcommands, words[i]) &&
			!strings.HasPrefix(words[i], "-"):
			return i
		}
	}
	return 0
}

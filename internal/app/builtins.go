package app

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/demo"
	"github.com/patchbay-mcp/patchbay/internal/builtin/files"
	"github.com/patchbay-mcp/patchbay/internal/builtin/github"
	"github.com/patchbay-mcp/patchbay/internal/builtin/logs"
	"github.com/patchbay-mcp/patchbay/internal/builtin/openapi"
	"github.com/patchbay-mcp/patchbay/internal/builtin/slack"
	"github.com/patchbay-mcp/patchbay/internal/builtin/sql"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
)

// A Builtin is an entry in the registry of built-in servers.
type Builtin struct {
	Name        string
	ArgsUsage   string // the positional arguments, for help text
	Description string

	factory   builtin.Factory
	variables string // the environment variables that it reads, separated by spaces
}

// Builtins returns the registry, in the order of the help text.
func Builtins() []Builtin {
	return []Builtin{
		{"demo", "", "add numbers and look up sample users", demo.New, ""},
		{"logs", "PATH…", "summarise and search log files", logs.New, ""},
		{"files", "DIR…", "read, search and edit files", files.New, ""},
		{"sql", "DSN", "query SQLite, PostgreSQL or MySQL", sql.New, "PGPASSWORD MYSQL_PWD"},
		{"openapi", "SPEC", "call an HTTP API from its description", openapi.New, ""},
		{"github", "", "search and file issues, read code", github.New,
			"GITHUB_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN GITHUB_API_URL"},
		{"slack", "", "post and read messages", slack.New,
			"SLACK_BOT_TOKEN SLACK_WEBHOOK_URL SLACK_TEAM_ID SLACK_API_URL"},
	}
}

// BuiltinNames returns the name of each built-in server.
func BuiltinNames() []string {
	var names []string
	for _, entry := range Builtins() {
		names = append(names, entry.Name)
	}
	return names
}

// ListRequiredVariables returns the names of the environment variables that the configured servers read.
func (r *Runtime) ListRequiredVariables() []string {
	cfg := r.Config()
	names := cfg.ListReferencedVariables()
	for _, server := range cfg.Servers {
		names = append(names, listBuiltinVariables(server)...)
	}
	if cfg.Getenv(plainhttp.AllowVariable) != "" {
		names = append(names, plainhttp.AllowVariable)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listBuiltinVariables returns the names of the environment variables that server reads, if it is a built-in.
func listBuiltinVariables(server config.Server) (names []string) {
	if server.Builtin == "" {
		return nil
	}
	for _, entry := range Builtins() {
		if entry.Name == server.Builtin {
			names = append(names, strings.Fields(entry.variables)...)
		}
	}
	// openapi names its variables in its arguments.
	variablePattern := regexp.MustCompile(`--auth-env[ =](?:\S+=)?(\w+)|\$\{(\w+)\}`)
	for _, match := range variablePattern.FindAllStringSubmatch(strings.Join(server.Args, " "), -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// configureBuiltin sets the fields of server that connect to the built-in of entry. The first connection creates the
// built-in, and each connection is a new session on it.
func (r *Runtime) configureBuiltin(server *hub.Server, entry config.Server) {
	getenv := r.newEntryGetenv(entry)
	envKey := entry.Name + "\x00" + entry.Principal
	if r.builtinEnvs[envKey] == nil {
		r.builtinEnvs[envKey] = &builtinEnv{}
	}
	env := r.builtinEnvs[envKey]
	server.Command = entry.Builtin
	server.TrustHints = true
	server.Private = slices.Contains([]string{"files", "logs", "sql"}, entry.Builtin)
	server.OwnAccount = slices.Contains([]string{"github", "slack"}, entry.Builtin)
	server.ConfigFingerprint = env.updateFingerprint(getenv)
	// A .env file has its own protection, which --allow-secrets lifts.
	configFiles := slices.DeleteFunc(slices.Clone(r.Config().Files), func(path string) bool {
		return filepath.Base(path) == ".env"
	})
	options := builtin.Options{
		ConfigFiles: configFiles,
		Args:        entry.Args,
		Dir:         entry.Dir,
		Getenv: func(name string) string {
			value := getenv(name)
			env.recordValue(name, value)
			return value
		},
		Warn:      func(message string) { r.options.Log(entry.Name + ": " + message) },
		OpenStdin: r.options.OpenStdin,
	}
	server.Open = newBuiltinOpener(entry.Builtin, options)
	if entry.Builtin == "files" {
		server.ResolvePath = newFilesPathResolver(options)
	}
}

func newBuiltinOpener(name string, options builtin.Options) func(context.Context) (io.ReadWriteCloser, error) {
	var mu sync.Mutex
	var endpoint *builtin.Endpoint
	return func(ctx context.Context) (io.ReadWriteCloser, error) {
		mu.Lock()
		defer mu.Unlock()
		if endpoint == nil {
			server, err := createBuiltin(ctx, name, options)
			if err != nil {
				return nil, &UsageError{err}
			}
			endpoint = builtin.NewEndpoint(server)
		}
		return endpoint.Connect(ctx)
	}
}

func createBuiltin(ctx context.Context, name string, options builtin.Options) (*mcp.Server, error) {
	for _, entry := range Builtins() {
		if entry.Name == name {
			return entry.factory(ctx, options)
		}
	}
	return nil, fmt.Errorf("unknown built-in %q; the built-ins are %s", name, strings.Join(BuiltinNames(), ", "))
}

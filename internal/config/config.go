// Package config loads servers and rules from Patchbay's own files, other clients' files and --with, and edits those
// files while preserving their formatting.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config/trust"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// FileName is the base name of Patchbay's config file, at user level and in a project.
const FileName = "patchbay.json"

// UserFile returns the path of the user-level config.
func UserFile() string { return appdir.Config(FileName) }

// UserDotenv returns the path of the user-level .env file.
func UserDotenv() string { return appdir.Config(dotenvName) }

// Options selects what Load reads.
type Options struct {
	With         []string // each [NAME=]SPEC
	Files        []string // paths of config files in any dialect; these are trusted
	ServerNames  []string // if set, only these of the configured servers are used
	Headers      []string // each NAME: VALUE, for the URL in With
	Sandbox      *Sandbox // if set, it applies to the commands in With and BaseWith
	Dir          string   // the working directory; empty for that of the process
	Builtins     []string // the names of the built-in servers
	KeyVariables []string // the names of the variables that contain model API keys
	// BaseWith is like With, for servers that start in BaseWithDir. A server of With replaces one of the same name.
	BaseWith    []string
	BaseWithDir string
	// Notify is called when Getenv ignores a variable in an untrusted .env.
	Notify func(message string)
	// Previous is the config that a running process is replacing, or nil.
	Previous *Config
}

// A Config is the merged result of all config files and flags.
type Config struct {
	Model     string
	ToolCalls string // the tool call mode
	Scripts   Scripts
	Servers   []Server // in file order, with variables expanded
	Rules     []policy.Rule
	Pinned    []string // patterns of the tools that a model is always offered
	Tokens    []Token
	Auth      *Auth // nil unless the gateway accepts an issuer's access tokens
	Roles     []Role
	Files     []string // every path that was read, or would be if it existed
	Notices   []string // warnings for the user
	Project   *Project // the project that contains the working directory, trusted or not

	env                *environment
	dir                string
	restrictionsByFile map[string][]policy.Rule // the deny and ask rules of each non-empty file
	configuredNames    map[string]bool          // the servers that --with or --config replaced
}

// A Token is a named gateway credential with its own rules.
type Token struct {
	Name, Token string
	Rules       []policy.Rule
	// Confined limits the token to what its allow and ask rules name.
	Confined bool
	// Env gives the token its own instance of each server that uses one of these variables.
	Env map[string]string
}

// Load merges the user's config, the project's config and the sources in opts. If opts.With or opts.Files is set, the
// first two contribute their settings and rules but no servers. An untrusted project contributes only its deny and
// ask rules.
func Load(opts Options) (*Config, error) {
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	opts.Dir = dir
	c := &Config{Project: FindProject(dir), dir: dir, restrictionsByFile: map[string][]policy.Rule{},
		configuredNames: map[string]bool{}}
	c.Files = append([]string{UserFile(), UserDotenv(), trust.Path()}, c.Project.listCandidatePaths()...)
	var previousProject *Project
	if opts.Previous != nil {
		previousProject = opts.Previous.Project
	}
	c.Project.inheritTrust(previousProject)
	if err := c.loadEnvironment(opts); err != nil {
		return nil, err
	}
	usesDefaultServers := len(opts.Files) == 0 && (len(opts.With)+len(opts.BaseWith) == 0 || len(opts.ServerNames) > 0)
	if notice := c.Project.formatTrustNotice(usesDefaultServers); notice != "" {
		c.Notices = append(c.Notices, notice)
	}
	if err := c.mergeDefaultFiles(usesDefaultServers, opts); err != nil {
		return nil, err
	}
	for _, path := range opts.Files {
		file, err := ReadFile(resolvePath(dir, path), c.Project.Root)
		if err != nil {
			return nil, err
		}
		c.Files = append(c.Files, file.Path)
		if err := c.mergeFile(file, true, opts); err != nil {
			return nil, err
		}
	}
	c.retainRestrictions(opts.Previous)
	if err := c.selectServers(opts.ServerNames, opts.Previous != nil); err != nil {
		return nil, err
	}
	baseOptions := Options{
		With: opts.BaseWith, Dir: opts.BaseWithDir, Builtins: opts.Builtins, Sandbox: opts.Sandbox.resolvePaths(dir),
	}
	if err := c.addWithServers(baseOptions); err != nil {
		return c, err
	}
	if err := c.addWithServers(opts); err != nil {
		return c, err
	}
	if err := c.checkSandboxFlag(opts.Sandbox); err != nil {
		return c, err
	}
	return c, c.checkScriptsServerName()
}

// mergeDefaultFiles merges the user's config and the project's, except a file that opts.Files names.
func (c *Config) mergeDefaultFiles(withServers bool, opts Options) error {
	var files []*File
	if userFile, err := ReadFile(UserFile(), c.Project.Root); err == nil {
		files = append(files, userFile)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	projectFiles, err := c.Project.listEffectiveFiles()
	if err != nil {
		return err
	}
	for _, file := range append(files, projectFiles...) {
		isNamedByFlag := slices.ContainsFunc(opts.Files, func(path string) bool {
			return isSameFile(resolvePath(c.dir, path), file.Path)
		})
		if isNamedByFlag {
			continue
		}
		if err := c.mergeFile(file, withServers, opts); err != nil {
			return err
		}
	}
	c.Rules = append(c.Rules, c.Project.RemovedRestrictions()...)
	return nil
}

// newLookup resolves the variables of a value that is outside any server entry.
func (c *Config) newLookup(source origin) lookupFunc {
	return func(name string) (string, bool) {
		c.env.recordFileReference(source, name)
		if value, ok := source.lookupPredefined(name); ok {
			return value, true
		}
		return c.env.lookup(name)
	}
}

// ListWatchedFiles returns every path whose change can alter the result of Load.
func (c *Config) ListWatchedFiles() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Files, c.env.referencedFiles))))
}

// mergeFile merges file into c. A server or token replaces one of the same name, and rules accumulate.
func (c *Config) mergeFile(file *File, withServers bool, opts Options) error {
	c.Model = cmp.Or(file.Model, c.Model)
	c.ToolCalls = cmp.Or(file.ToolCalls, c.ToolCalls)
	c.mergeScripts(file.Scripts, withServers)
	c.Rules = append(c.Rules, file.Rules...)
	if !file.isEmpty {
		c.restrictionsByFile[file.Path] = filterRestrictions(file.Rules)
	}
	c.Pinned = append(c.Pinned, file.Pinned...)
	if file.Auth != nil {
		c.Auth = file.Auth.expand(c.newLookup(file.origin))
	}
	c.Roles = append(c.Roles, file.Roles...)
	for _, token := range file.Tokens {
		token.Env = expandTokenEnv(token.Env, c.newLookup(file.origin))
		// A token that cannot be expanded stays empty, which serve rejects.
		token.Token, _ = expandVariables(token.Token, c.newLookup(file.origin))
		c.Tokens = append(slices.DeleteFunc(c.Tokens, func(t Token) bool { return t.Name == token.Name }), token)
	}
	if !withServers {
		for _, entry := range file.Servers {
			c.configuredNames[entry.Name] = true
		}
		return nil
	}
	c.Notices = append(c.Notices, file.Notices...)
	for _, entry := range file.Servers {
		if entry.Builtin != "" && len(opts.Builtins) > 0 && !slices.Contains(opts.Builtins, entry.Builtin) {
			return fmt.Errorf("%s: unknown built-in %q; the built-ins are %s", entry.formatLocation(), entry.Builtin,
				joinList(opts.Builtins))
		}
		server := entry.resolve(c.env, opts.Dir)
		if server.isSelfReferential(len(opts.Files) == 0) {
			continue
		}
		if server.EnvFile != "" {
			c.Files = append(c.Files, server.EnvFile)
		}
		c.putServer(server)
	}
	return nil
}

// AddUnsavedServer expands the variables of entry, which belongs to no file, and adds it to c.
func (c *Config) AddUnsavedServer(entry Server) {
	entry.origin = origin{baseDir: c.dir, workspace: c.Project.Root}
	c.putServer(entry.resolve(c.env, c.dir))
}

func (c *Config) putServer(server Server) {
	if existing := c.Server(server.Name); existing != nil {
		*existing = server
		return
	}
	c.Servers = append(c.Servers, server)
}

// Server returns the server with the given name, or nil.
func (c *Config) Server(name string) *Server {
	for i := range c.Servers {
		if c.Servers[i].Name == name {
			return &c.Servers[i]
		}
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(first, second)
}

// Package app assembles Patchbay from its configuration. A [Runtime] owns the config snapshot, the only
// reload path, the hub and the registry of built-in servers. It prints nothing.
package app

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// Options contains the values of the global flags and the front end's callbacks.
type Options struct {
	With        []string // --with: each is [NAME=]SPEC
	ConfigFiles []string // --config
	ServerNames []string // --server
	Headers     []string // --header
	Allow       []string // --allow: SERVER.TOOL patterns
	Protocol    string
	Timeout     time.Duration
	Yes, DryRun bool

	Sandbox       bool           // --sandbox
	SandboxAccess config.Sandbox // --sandbox-read, --sandbox-write and --sandbox-network

	// BaseWith contains the servers of a test file, which start in BaseWithDir. With takes precedence.
	BaseWith    []string
	BaseWithDir string

	// Redactor receives every credential that the Runtime loads. It is required.
	Redactor *redact.Redactor
	// Log receives one-line warnings for the user. It is required.
	Log func(message string)
	// OpenStdin gives standard input to a built-in server. It may be nil.
	OpenStdin func() (io.Reader, error)
}

// SelectsServers reports whether With or ConfigFiles replace the servers of the default config files.
func (o Options) SelectsServers() bool { return len(o.With)+len(o.ConfigFiles) > 0 }

// A UsageError wraps an error that is caused by the command line or the configuration.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// A Runtime is the loaded configuration and the hub built from it. It is safe for concurrent use.
type Runtime struct {
	options      Options
	snapshot     atomic.Pointer[config.Config]
	loadTime     time.Time // when Load started to read the files
	refreshGuard oauth.RefreshGuard

	mu           sync.Mutex // serializes reloads and guards the fields below
	hub          *hub.Hub   // nil before OpenHub
	hooks        []Hook
	builtinEnvs  map[string]*builtinEnv // by server name
	addedServers []config.Server        // added by AddServer and absent from the loaded files
}

// Load reads the configuration that options selects. It starts no server.
func Load(options Options) (*Runtime, error) {
	r := &Runtime{options: options, loadTime: time.Now(), builtinEnvs: map[string]*builtinEnv{}}
	cfg, err := r.readConfig(nil)
	if err != nil {
		return nil, err
	}
	r.snapshot.Store(cfg)
	return r, nil
}

// Config returns the current snapshot, which the caller must not modify. Reload replaces it.
func (r *Runtime) Config() *config.Config { return r.snapshot.Load() }

// Getenv returns a variable of the process environment or of the current .env files.
func (r *Runtime) Getenv(name string) string { return r.Config().Getenv(name) }

// Close waits for OAuth token refreshes in progress. Call it before the process exits.
func (r *Runtime) Close() { r.refreshGuard.Close() }

// readConfig reads the config files, adds addedServers and registers all credentials with the redactor.
func (r *Runtime) readConfig(addedServers []config.Server) (*config.Config, error) {
	cfg, err := config.Load(config.Options{
		With:         r.options.With,
		BaseWith:     r.options.BaseWith,
		BaseWithDir:  r.options.BaseWithDir,
		Files:        r.options.ConfigFiles,
		ServerNames:  r.options.ServerNames,
		Headers:      r.options.Headers,
		Sandbox:      r.options.GetSandbox(),
		Previous:     r.Config(),
		Builtins:     BuiltinNames(),
		KeyVariables: provider.KeyVariables(),
		Notify:       func(message string) { r.options.Log("patchbay: " + message) },
	})
	if err != nil {
		return nil, &UsageError{err}
	}
	for _, server := range addedServers {
		cfg.AddUnsavedServer(server)
	}
	for _, secret := range cfg.Secrets() {
		r.options.Redactor.AddNamed(secret.Name, secret.Value)
	}
	return cfg, nil
}

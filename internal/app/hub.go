package app

import (
	"cmp"
	"fmt"
	"net/http"
	"os"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// OpenHub returns a hub of the configured servers and starts none of them. It fills in the fields of
// options that the flags and the config determine. Reload updates the hub, and the caller closes it.
func (r *Runtime) OpenHub(options hub.Options) (*hub.Hub, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cfg := r.Config()
	options.Rules = r.buildRules(cfg)
	options.Timeout = r.options.Timeout
	options.Redact = r.options.Redactor.JSON
	options.Yes = r.options.Yes
	options.DryRun = r.options.DryRun
	options.CacheDir = appdir.Cache("servers")
	if dir, err := os.Getwd(); err == nil && options.Roots == nil {
		options.Roots = []string{dir}
	}
	h, err := hub.New(r.buildServers(cfg), &options)
	if err != nil {
		return nil, &UsageError{err}
	}
	r.hub = h
	return h, nil
}

// buildRules returns the rules of cfg followed by those of --allow.
func (r *Runtime) buildRules(cfg *config.Config) []hub.Rule {
	var rules []hub.Rule
	for _, rule := range cfg.Rules {
		rules = append(rules, hub.Rule(rule))
	}
	for _, pattern := range r.options.Allow {
		rules = append(rules, hub.Rule{Allow: pattern})
	}
	return rules
}

// buildServers converts the enabled entries of cfg.
func (r *Runtime) buildServers(cfg *config.Config) []hub.Server {
	var servers []hub.Server
	for _, entry := range cfg.Servers {
		if !entry.Disabled {
			server := r.buildServer(cfg, entry)
			server.Variants = r.buildVariants(cfg, entry)
			servers = append(servers, server)
		}
	}
	if len(cfg.Scripts.PathsByName) > 0 {
		servers = append(servers, r.buildScriptsServer(cfg.Scripts.PathsByName))
	}
	return servers
}

func (r *Runtime) buildServer(cfg *config.Config, entry config.Server) hub.Server {
	server := hub.Server{
		Name:           entry.Name,
		Command:        entry.Command,
		Args:           entry.Args,
		Env:            entry.Env,
		Dir:            entry.Dir,
		Sandbox:        buildSandbox(cfg, entry.Sandbox),
		URL:            entry.URL,
		Headers:        entry.Headers,
		ForwardHeaders: entry.ForwardHeaders,
		Transport:      entry.Transport,
		Err:            entry.Err,
		Protocol:       cmp.Or(r.options.Protocol, entry.Protocol),
		Timeout:        cmp.Or(r.options.Timeout, entry.Timeout),
		Idle:           entry.Idle,
		Lazy:           entry.Lazy,
		Required:       entry.Required,
		Isolate:        entry.Isolate,
		TrustHints:     entry.TrustHints,
		RecordPath:     getRecordPath(entry),
		Lock:           entry.Lock,
		AcceptNewTools: isOwnServer(entry),
		Include:        entry.Include,
		Exclude:        entry.Exclude,
	}
	if entry.Builtin != "" {
		r.configureBuiltin(&server, entry)
	}
	if entry.URL != "" && entry.OAuth.Disabled {
		server.HTTPClient = &http.Client{Transport: r.newHTTPTransport(entry)}
	} else if entry.URL != "" {
		// The only error is an invalid URL, which entry.Err already reports.
		if transport, err := r.NewOAuthTransport(entry, nil); err == nil {
			server.HTTPClient = &http.Client{Transport: transport}
			server.ConfigFingerprint = fmt.Sprintf("%#v", entry.OAuth)
		}
	}
	return server
}

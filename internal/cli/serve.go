package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/gateway"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
)

// A serveCommand contains the flags and the state of `patchbay serve`.
type serveCommand struct {
	cli               *CLI
	listenerOptions   httpserver.Options
	gatewayOptions    gateway.Options
	withInspector     bool
	auditPath         string
	storeURL          string
	logFormat         string
	certPath, keyPath string

	logger   *slog.Logger
	lineage  string               // the value of ancestorsVariable for child processes
	listener *httpserver.Listener // nil on stdio
	hub      *hub.Hub
	gateway  *gateway.Gateway
}

func newServeCommand(c *CLI) *cobra.Command {
	s := &serveCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all servers as one, to any MCP client",
		Long: `Serve the selected servers as one MCP server, on stdio or with --http at /mcp.
With one server, names are unchanged. With several, they become SERVER__TOOL.
Over HTTP a client sends a bearer token: PATCHBAY_TOKEN, one of the config's
"tokens", a generated token, or an access token from the issuer in the config's "auth".
The config is reloaded when it changes.`,
		Example: `  patchbay serve --with "logs /var/log"
  patchbay serve --http :8080
  PATCHBAY_TOKEN=… patchbay serve --http 0.0.0.0:8443 --allow-host mcp.example.com \
    --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"allow-host", "no-auth", "tls-cert", "store"} {
				if cmd.Flags().Changed(name) && s.listenerOptions.Addr == "" {
					return usageErrorf("--%s needs --http", name)
				}
			}
			if s.gatewayOptions.MaxCalls < 1 || s.gatewayOptions.MaxSessions < 1 {
				return usageErrorf("--max-calls and --max-sessions must be at least 1")
			}
			return s.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.listenerOptions.Addr, "http", "", "serve Streamable HTTP on `ADDR`; with no host, on loopback")
	flags.StringArrayVar(&s.listenerOptions.AllowHosts, "allow-host", nil,
		"accept this `NAME` as Host and Origin (repeatable)")
	flags.BoolVar(&s.listenerOptions.NoAuth, "no-auth", false, "require no token (loopback only)")
	flags.StringVar(&s.certPath, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&s.keyPath, "tls-key", "", "the `FILE` with the certificate's private key")
	flags.BoolVar(&s.gatewayOptions.Compact, "compact", false,
		"list tools on demand, and return large results by handle")
	flags.BoolVar(&s.withInspector, "ui", false, "also serve the inspector, which shows the clients' traffic")
	flags.StringVar(&s.auditPath, "audit", "", "append a line of JSON for each call to `FILE`")
	flags.IntVar(&s.gatewayOptions.MaxCalls, "max-calls", gateway.DefaultMaxCalls,
		"maximum concurrent calls for one token on one server")
	flags.IntVar(&s.gatewayOptions.MaxSessions, "max-sessions", gateway.DefaultMaxSessions,
		"maximum legacy HTTP sessions")
	flags.StringVar(&s.storeURL, "store", "",
		"share state with other replicas through Valkey or Redis at `URL` (default $"+storeVariable+")")
	flags.StringVar(&s.logFormat, "log-format", "text", "the `FORMAT` of messages on stderr: text or json")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (s *serveCommand) run(ctx context.Context) (err error) {
	c := s.cli
	s.logger, err = c.openLogger(s.logFormat)
	if err != nil {
		return err
	}
	cfg, err := c.getConfig()
	if err != nil {
		return err
	}
	httpOptions := gateway.HTTPOptions{NoAuth: s.listenerOptions.NoAuth}
	if s.listenerOptions.Addr != "" {
		if httpOptions.TLS, err = s.loadTLSConfig(); err != nil {
			return err
		}
		if err := s.openListener(ctx, cfg); err != nil {
			return err
		}
		defer s.listener.Close()
	} else if c.hasStdinServer() {
		return usageErrorf(`the path "-" needs stdin, which is already used for the MCP protocol; add --http`)
	} else if err := c.claimStdin("the MCP protocol"); err != nil {
		return err
	}
	applyAccess, err := c.runtime.AddHook(s.prepareConfig)
	if err != nil {
		return err
	}
	if s.auditPath != "" {
		audit := &auditFile{path: s.auditPath, logger: s.logger}
		if err := audit.open(); err != nil {
			return usageErrorf("--audit: %w", err)
		}
		defer audit.Close()
		audit.reopenOnSIGHUP(ctx)
		s.gatewayOptions.Audit = audit
	}
	s.gatewayOptions.Store, err = s.openStore(cfg)
	if err != nil {
		return err
	} else if s.gatewayOptions.Store != nil {
		defer s.gatewayOptions.Store.Close()
	}

	// A legacy server receives capabilities only once, so the hub declares all that any client may have.
	hubOptions := hub.Options{Elicitation: true, Sampling: true, Apps: true, Roots: []string{}}
	var inspector *inspectorServer
	if s.withInspector {
		inspector = c.newInspectorServer()
		hubOptions.Trace, hubOptions.LogLevel = inspector.trace, "debug"
	}
	if s.hub, err = c.openHub(hubOptions); err != nil {
		return err
	}
	defer s.hub.Close()
	s.gatewayOptions.Pinned = cfg.Pinned
	s.gatewayOptions.NoScripts = cfg.Scripts.IsDisabled()
	s.gatewayOptions.Redactor = &c.redactor
	s.gatewayOptions.Logger = s.logger
	s.gatewayOptions.Telemetry = c.runtime.StartTelemetry(s.hub)
	defer s.gatewayOptions.Telemetry.Shutdown()
	s.gatewayOptions.Trace = c.wrapTrace(hubOptions.Trace)
	s.gateway = gateway.New(s.hub, s.gatewayOptions)
	defer s.gateway.Close()
	applyAccess()
	if inspector != nil {
		stop, err := inspector.start(ctx, s.hub, "")
		if err != nil {
			return err
		}
		defer stop()
	}
	c.runtime.WatchConfig(ctx, s.logReload)
	s.logAddress()
	s.logServerEvents()

	if s.listener == nil {
		err = s.gateway.ServeStdio(ctx, c.In, c.Out)
	} else {
		err = s.gateway.Serve(ctx, s.listener, httpOptions)
	}
	cause := context.Cause(ctx)
	if err == nil && cause != nil && strings.Contains(cause.Error(), os.Interrupt.String()) {
		return cause // SIGINT exits with statusInterrupted, and SIGTERM with 0
	}
	return err
}

// loadTLSConfig returns the configuration for --tls-cert and --tls-key, or nil if they are unset.
func (s *serveCommand) loadTLSConfig() (*tls.Config, error) {
	if s.certPath == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(s.certPath, s.keyPath)
	if err != nil {
		return nil, usageErrorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

func (s *serveCommand) openListener(ctx context.Context, cfg *config.Config) (err error) {
	s.listenerOptions.Token = cfg.Getenv("PATCHBAY_TOKEN")
	s.listenerOptions.NamedTokens = len(cfg.Tokens) > 0 || cfg.Auth != nil
	s.listener, err = httpserver.Open(ctx, s.listenerOptions)
	if errors.As(err, new(httpserver.OptionError)) {
		return wrapUsageError(err)
	} else if err != nil {
		return err
	}
	s.cli.redactor.Add(s.listener.Token)
	return nil
}

// prepareConfig is an app.Hook. It excludes this gateway from the candidate's servers and validates its credentials.
func (s *serveCommand) prepareConfig(candidate *config.Config) (applyAccess func(), err error) {
	if err := s.excludeSelf(candidate); err != nil {
		return nil, err
	}
	issuer, err := s.buildIssuer(candidate)
	if err != nil && s.gateway == nil {
		return nil, err
	} else if err != nil { // rejecting the reload would keep revoked credentials valid
		s.logger.Error("sign-in is disabled", "error", err)
	}
	s.warnOfUnusedVariables(candidate)
	tokens, err := s.buildTokens(candidate)
	return func() {
		s.gateway.SetTokens(tokens)
		s.gateway.SetIssuer(issuer)
	}, err
}

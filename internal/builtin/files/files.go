// Package files serves the files in a set of root directories. Its tools have the names and arguments of the reference
// filesystem server.
package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

type settings struct {
	dirs           []string
	readOnly       bool
	allowSecrets   bool
	maxBytes       int
	scriptMaxBytes int
}

type service struct {
	*Resolver
	settings
	guard guard

	// mu makes writes exclusive, so that no tool moves a path between its check and its use.
	mu sync.RWMutex
}

// New returns a server for the directories in opts.Args.
func New(ctx context.Context, opts builtin.Options) (*mcp.Server, error) {
	cfg, err := parseArgs(opts.Args)
	if err != nil {
		return nil, err
	}
	resolver, err := newResolver(opts, cfg.dirs)
	if err != nil {
		return nil, err
	}
	s := &service{Resolver: resolver, settings: cfg, guard: newGuard(cfg.allowSecrets, opts.ConfigFiles)}
	for i, servedRoot := range s.roots {
		if info, err := os.Stat(servedRoot.resolved); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is not a directory", servedRoot.requested)
		}
		opened, err := os.OpenRoot(servedRoot.resolved)
		if err != nil {
			return nil, wrapPathError(servedRoot.requested, err)
		}
		context.AfterFunc(ctx, func() { _ = opened.Close() })
		s.roots[i].Root = opened
	}

	instructions := fmt.Sprintf("Serves %s. A relative path starts from %s.", s.joinRoots(", "), s.roots[0].requested)
	server := builtin.NewServer("files", instructions)
	s.addReadTools(server)
	if !cfg.readOnly {
		s.addWriteTools(server)
	}
	return server, nil
}

func parseArgs(args []string) (cfg settings, err error) {
	flags := builtin.Flags("files")
	flags.BoolVar(&cfg.readOnly, "read-only", false, "omit the tools that modify files")
	flags.BoolVar(&cfg.allowSecrets, "allow-secrets", false, "serve .env files, private keys and credential stores too")
	flags.IntVar(&cfg.maxBytes, "max-bytes", 200_000, "maximum bytes of text in a result")
	err = flags.Parse(args)
	switch {
	case err != nil:
	case flags.NArg() == 0:
		err = errors.New("specify at least one directory")
	case cfg.maxBytes < 1000:
		err = errors.New("--max-bytes must be at least 1000")
	}
	if err != nil {
		return cfg, fmt.Errorf("%w\nusage: files DIR… [flags]\n%s", err, flags.FlagUsages())
	}
	cfg.dirs, cfg.scriptMaxBytes = flags.Args(), builtin.MaxScriptResultBytes
	if flags.Changed("max-bytes") {
		cfg.scriptMaxBytes = cfg.maxBytes
	}
	return cfg, nil
}

// getByteLimit returns the maximum size of a result for the caller in ctx.
func (s *service) getByteLimit(ctx context.Context) int {
	if builtin.GetCaller(ctx).IsScript() {
		return s.scriptMaxBytes
	}
	return s.maxBytes
}

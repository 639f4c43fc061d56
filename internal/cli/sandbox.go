package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

func (c *CLI) registerSandboxFlags(flags *pflag.FlagSet) {
	box := &c.options.SandboxAccess
	flags.BoolVar(&c.options.Sandbox, "sandbox", false,
		"run the commands of --with in a sandbox, with no network and none of your files")
	flags.StringArrayVar(&box.Read, "sandbox-read", nil, "like --sandbox, and allow reading `PATH` (repeatable)")
	flags.StringArrayVar(&box.Write, "sandbox-write", nil, "like --sandbox, and allow writing to `PATH` (repeatable)")
	flags.StringArrayVar(&box.Network, "sandbox-network", nil,
		"like --sandbox, and allow connections to `HOST[:PORT]` (repeatable)")
}

// buildSandboxArgs returns the sandbox flags of this invocation. rewritePath receives each absolute path.
func (c *CLI) buildSandboxArgs(rewritePath func(string) string) []string {
	box := c.options.GetSandbox().MapPaths(func(path string) string { return rewritePath(makeAbsolute(path)) })
	if box == nil {
		return nil
	}
	args := []string{"--sandbox"}
	for _, path := range box.Read {
		args = append(args, "--sandbox-read", path)
	}
	for _, path := range box.Write {
		args = append(args, "--sandbox-write", path)
	}
	for _, host := range box.Network {
		args = append(args, "--sandbox-network", host)
	}
	return args
}

// makeAbsolute resolves path against the working directory, unless it starts with ~ or a variable.
func makeAbsolute(path string) string {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
		return path
	}
	absolutePath, _ := filepath.Abs(path)
	return absolutePath
}

// applySandboxFlags sets the sandbox of a server that add writes. In a project's file, the paths inside projectRoot
// are written relative to it. projectRoot is empty for another file.
func (c *CLI) applySandboxFlags(server *config.Server, projectRoot string) error {
	server.Sandbox = c.options.GetSandbox().MapPaths(func(path string) string {
		path = makeAbsolute(path)
		if relativePath, err := filepath.Rel(projectRoot, path); projectRoot != "" && err == nil &&
			filepath.IsLocal(relativePath) {
			return "${workspaceFolder}/" + filepath.ToSlash(relativePath)
		}
		return path
	})
	if server.Sandbox != nil && server.Command == "" {
		return errors.New("--sandbox applies only to a server that runs a command")
	}
	return server.Sandbox.Validate()
}

// offerSandbox asks whether a registry's server should run in a sandbox. Without a terminal, it mentions --sandbox.
func (c *CLI) offerSandbox(ctx context.Context, server config.Server) (err error) {
	// A container runtime's client needs its daemon's socket, and the container has its own isolation.
	if server.Command == "" || server.Command == "docker" || c.options.GetSandbox() != nil || !sandbox.IsSupported() {
		return nil
	}
	terminal := console.Open()
	if terminal != nil {
		defer terminal.Close()
	}
	if terminal == nil || !console.IsTerminal(c.In) || c.options.Yes {
		c.logf("%s will have access to your files and the network; `add --sandbox` restricts that", server.Name)
		return nil
	}
	c.options.Sandbox, err = terminal.Confirm(ctx,
		"Run "+server.Name+" in a sandbox, with only the files and hosts that you then list in its entry?")
	return err
}

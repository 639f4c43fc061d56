package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
)

// claimStdin reserves stdin for use, such as "the prompt". It fails if stdin is already reserved.
func (c *CLI) claimStdin(use string) error {
	if !c.stdinUse.CompareAndSwap(nil, &use) {
		return fmt.Errorf("stdin is already used for %s", *c.stdinUse.Load())
	}
	return nil
}

// openStdinForServer gives stdin to the first built-in server that requests it.
func (c *CLI) openStdinForServer() (io.Reader, error) {
	if console.IsTerminal(c.In) {
		return nil, errors.New("stdin is a terminal; pipe the input into patchbay")
	}
	return c.In, c.claimStdin("a server")
}

// hasStdinServer reports whether a --with flag starts a server that reads stdin.
func (c *CLI) hasStdinServer() bool {
	return slices.ContainsFunc(c.options.With, func(spec string) bool {
		server, err := config.ParseSpec(spec, app.BuiltinNames())
		return err == nil && server.Builtin == "logs" && slices.Contains(server.Args, "-")
	})
}

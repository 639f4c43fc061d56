// Patchbay connects any model to any MCP server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/patchbay-mcp/patchbay/internal/cli"
	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
)

func main() {
	sandbox.RunInitIfRequested()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal starts a graceful shutdown. stop restores the default handler, so a second signal terminates.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

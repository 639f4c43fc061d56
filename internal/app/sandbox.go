package app

import (
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// selfExecutable names this executable on Linux, even after an upgrade has replaced its file.
const selfExecutable = "/proc/self/exe"

// buildSandbox converts box, which may be nil, and protects the files that cfg was read from.
func buildSandbox(cfg *config.Config, box *config.Sandbox) *hub.Sandbox {
	if box == nil {
		return nil
	}
	return &hub.Sandbox{
		Read: box.Read, Write: box.Write, Deny: box.Deny, Network: box.Network,
		ConfigFiles: cfg.ListWatchedFiles(), Executable: selfExecutable,
	}
}

// GetSandbox returns the sandbox that the flags request, or nil.
func (o Options) GetSandbox() *config.Sandbox {
	if !o.Sandbox && o.SandboxAccess.IsZero() {
		return nil
	}
	return &o.SandboxAccess
}

package hub

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/process"
	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Sandbox restricts a server's command to system directories, its own program, private home and temporary
// directories, and what the fields list. If that cannot be enforced, the server does not start.
type Sandbox struct {
	// Read and Write are absolute paths. Write implies Read.
	Read, Write []string
	// Deny lists absolute paths that are inaccessible even if they are inside Read or Write.
	Deny []string
	// Network lists hosts, such as "api.example.com", "*.example.com" or "localhost:5432". A leading ! excludes one.
	Network []string
	// ConfigFiles are inaccessible like Deny, and need not exist.
	ConfigFiles []string
	// Executable is the path of patchbay, which sets up the sandbox on Linux. By default it is looked up in PATH.
	Executable string
}

// startProcess starts the server's command, in its sandbox if it has one.
func (c *connection) startProcess(ctx context.Context) (*process.Process, error) {
	u := c.upstream
	spec := process.Spec{Command: u.Command, Args: u.Args, Dir: u.Dir, Env: u.Env, Stderr: &c.attempt.stderr}
	box := u.Sandbox
	if box == nil {
		return process.Start(spec)
	}
	child, err := sandbox.Start(ctx, spec, sandbox.Policy{
		Read: box.Read, Write: box.Write, Deny: box.Deny, Network: box.Network,
		ConfigFiles: box.ConfigFiles, Executable: box.Executable,
		Owner: fmt.Sprintf("%q %q %q", u.Name, u.instancePrincipal, c.attempt.principal),
	})
	if err != nil {
		return nil, err
	}
	c.attempt.sandboxed.Store(child)
	return child.Process, nil
}

// explainDenials returns a line for each access that the server's sandbox, if any, denied according to errorText.
func (a *startAttempt) explainDenials(errorText string) []string {
	if child := a.sandboxed.Load(); child != nil {
		return child.ExplainDenials(errorText)
	}
	return nil
}

// addDenialNotes adds the explanations of the sandbox's denials to the outcome of a request.
func (c *connection) addDenialNotes(result []byte, err error) ([]byte, error) {
	if c.attempt.sandboxed.Load() == nil {
		return result, err
	}
	if rpcErr, ok := err.(*RPCError); ok { //nolint:errorlint // a ServerError already has the explanations
		if lines := c.attempt.explainDenials(rpcErr.Message); len(lines) > 0 {
			message := rpcErr.Message + "\n" + strings.Join(lines, "\n")
			return result, ParseRPCError(rawjson.Set(rpcErr.JSON(), "message", rawjson.Marshal(message)))
		}
	}
	members := rawjson.Members(result)
	if err != nil || members.Get("content") == nil {
		return result, err
	}
	blocks := rawjson.Items(members.Get("content"))
	var errorText strings.Builder
	if string(members.Get("isError")) == "true" {
		for _, block := range blocks {
			errorText.WriteString(rawjson.String(rawjson.Get(block, "text")) + "\n")
		}
	}
	lines := c.attempt.explainDenials(errorText.String())
	if len(lines) == 0 {
		return result, nil
	}
	note := rawjson.Marshal(map[string]any{
		"type": "text", "text": strings.Join(lines, "\n"), "_meta": map[string]bool{protocol.MetaNote: true},
	})
	return rawjson.Set(result, "content", rawjson.Array(append(slices.Clip(blocks), note))), nil
}

package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// buildGatewayEntry returns the entry that runs `patchbay serve` from client. In a user-level file its paths are
// absolute. In a project's file, which is usually committed, they are relative to the project root.
func (c *CLI) buildGatewayEntry(
	client clients.Client, options *installOptions, serveFlags []string,
) (config.Server, error) {
	entry := config.Server{Name: options.name, Command: "patchbay", Env: map[string]string{}}
	loadErr := c.loadRuntime()
	if loadErr != nil && c.options.SelectsServers() {
		return entry, loadErr
	}
	if loadErr == nil && client.ListsForwardedVariables {
		for _, name := range c.runtime.ListRequiredVariables() {
			entry.Env[name] = "${" + name + ":-}"
		}
	}
	rewritePath := func(path string) string { return path }
	if options.inProject {
		project, _, err := findProject()
		if err != nil {
			return entry, err
		}
		rewritePath = func(path string) string { return makeProjectPath(client, project.Root, path) }
		if !isExecutable(entry.Command) {
			c.logf("patchbay: the entry runs `patchbay`, which is not on your PATH")
		}
	} else if err := bindToThisMachine(&entry); err != nil {
		return entry, err
	}
	entry.Args = append(c.buildServeArgs(rewritePath), serveFlags...)
	return entry, nil
}

// makeProjectPath returns path as client refers to it from the project at root, or unchanged if it is outside root.
func makeProjectPath(client clients.Client, root, path string) string {
	relativePath, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(relativePath) {
		return path
	}
	prefix := cmp.Or(client.ProjectRoot, ".")
	if relativePath == "." {
		return prefix
	}
	return prefix + "/" + filepath.ToSlash(relativePath)
}

// bindToThisMachine sets the command of entry to this executable, and passes on the variables that it needs.
func bindToThisMachine(entry *config.Server) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	entry.Command = executable
	// A package manager's symlink stays valid after an upgrade replaces its target.
	if link, err := exec.LookPath("patchbay"); err == nil {
		if target, _ := filepath.EvalSymlinks(link); target == executable {
			entry.Command = link
		}
	}
	if dir := os.Getenv("PATCHBAY_HOME"); dir != "" {
		entry.Env["PATCHBAY_HOME"], _ = filepath.Abs(dir)
	}
	if runtime.GOOS == "darwin" {
		entry.Env["PATH"] = os.Getenv("PATH") // an app launched from the Dock lacks the PATH entries for npx and uvx
	}
	return nil
}

// buildServeArgs returns `serve` with the global flags that it inherits. rewritePath receives each absolute path.
func (c *CLI) buildServeArgs(rewritePath func(string) string) []string {
	args := []string{"serve"}
	for _, spec := range c.options.With {
		args = append(args, "--with", config.RewriteSpecPaths(spec, app.BuiltinNames(), rewritePath))
	}
	args = append(args, c.buildSandboxArgs(rewritePath)...)
	for _, header := range c.options.Headers {
		args = append(args, "--header", header)
	}
	for _, path := range c.options.ConfigFiles {
		path, _ = filepath.Abs(path)
		args = append(args, "--config", rewritePath(path))
	}
	for _, name := range c.options.ServerNames {
		args = append(args, "--server", name)
	}
	for _, pattern := range c.options.Allow {
		args = append(args, "--allow", pattern)
	}
	if c.options.Timeout != 0 {
		args = append(args, "--timeout", c.options.Timeout.String())
	}
	if c.options.Protocol != "" {
		args = append(args, "--protocol", c.options.Protocol)
	}
	return args
}

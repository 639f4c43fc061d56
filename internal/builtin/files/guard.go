package files

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// headBytes is the length of the prefix that is checked for binary data.
const headBytes = 8000

// A guard classifies files that contain credentials, and files that configure programs to run.
type guard struct {
	allowSecrets   bool
	ownSecretPaths []string // Patchbay's own paths, in lower case and with symlinks resolved
	ownConfigPaths []string
}

func newGuard(allowSecrets bool, configFiles []string) guard {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path)
		path, _ = resolveSymlinks(path)
		return strings.ToLower(path)
	}
	secrets := []string{resolve(appdir.State()), resolve(appdir.Config("patchbay.json"))}
	configs := append([]string{resolve(appdir.Cache())}, secrets...)
	for _, path := range configFiles {
		configs = append(configs, resolve(path))
	}
	return guard{allowSecrets, secrets, configs}
}

func (g guard) isSecretPath(path string) bool {
	return !g.allowSecrets && (redact.IsSecretFile(path) || isInsideAny(g.ownSecretPaths, path))
}

// isExecutableConfig reports whether writing file could make git or an MCP client start a program.
func (g guard) isExecutableConfig(file string) bool {
	names := strings.Split(strings.ToLower(filepath.ToSlash(file)), "/")
	for i, name := range names {
		name, _, _ = strings.Cut(name, ":") // Windows ignores a stream name, and trailing dots and spaces
		names[i] = strings.TrimRight(name, ". ")
	}
	name, parent := names[len(names)-1], names[max(len(names)-2, 0)]
	switch strings.TrimSuffix(name, path.Ext(name)) {
	case "mcp", ".mcp", "mcp_config", "mcp-config", "mcp_settings", "cline_mcp_settings",
		"claude_desktop_config", ".claude", "patchbay", "opencode", "devcontainer", ".devcontainer":
		if isJSON(name) {
			return true
		}
	case "settings", "settings.local", "tasks", "config":
		if isClientConfigDirectory(parent) || parent == "zed" || parent == "goose" ||
			parent == "git" && name == "config" || parent == "user" && slices.Contains(names, "code") {
			return true
		}
	}
	return slices.Contains(names, ".git") || parent == "mcpservers" && slices.Contains(names, ".continue") ||
		name == ".gitconfig" || path.Ext(name) == ".code-workspace" ||
		isInsideAny(g.ownConfigPaths, file)
}

// isClientConfigDirectory reports whether an MCP client reads its settings from a directory called name.
func isClientConfigDirectory(name string) bool {
	names := []string{".vscode", ".claude", ".gemini", ".codex", ".qwen", ".zed", ".continue", ".copilot"}
	return slices.Contains(names, strings.ToLower(name))
}

func isJSON(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".json" || extension == ".jsonc"
}

// isServerConfig recognizes an MCP config by its content, since --config accepts any file name.
func isServerConfig(file string, content []byte) bool {
	return isJSON(file) && bytes.Contains(content, []byte(`"mcpServers"`))
}

func isInsideAny(lowerDirs []string, path string) bool {
	path = strings.ToLower(path)
	return slices.ContainsFunc(lowerDirs, func(dir string) bool {
		return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == filepath.Separator)
	})
}

func (g guard) checkRead(p resolvedPath) error {
	if g.isSecretPath(p.resolved) || p.requested != p.resolved && g.isSecretPath(p.requested) {
		return newSecretError(p)
	}
	return nil
}

func (g guard) checkWrite(p resolvedPath) error {
	if g.isExecutableConfig(p.resolved) || g.isExecutableConfig(p.requested) {
		return newExecutableConfigError(p)
	}
	return g.checkRead(p)
}

// checkContent rejects an existing file that is protected because of its content rather than its name.
func (g guard) checkContent(p resolvedPath, content []byte) error {
	if isServerConfig(p.resolved, content) {
		return newExecutableConfigError(p)
	}
	if g.containsSecret(p.resolved, content) {
		return newSecretError(p)
	}
	return nil
}

func newSecretError(p resolvedPath) error {
	return fmt.Errorf("access denied: %s may contain secrets, and the server was started without --allow-secrets",
		p.requested)
}

func newExecutableConfigError(p resolvedPath) error {
	return fmt.Errorf("access denied: %s is protected, because git's internals and MCP config files can run code; "+
		"ask the user to change it", p.requested)
}

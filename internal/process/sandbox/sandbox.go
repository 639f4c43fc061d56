// Package sandbox runs a process that can access only the paths and hosts of a Policy.
//
// On Linux, the patchbay executable is started again as the init process of new namespaces, and starts the command
// under Landlock and seccomp. On macOS, sandbox-exec applies a Seatbelt profile. On both, all network traffic passes
// through a proxy in the calling process.
package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/process"
)

// A Policy lists what a process may access besides system directories, its program and its private directories.
type Policy struct {
	// Read and Write are absolute paths. Write implies Read.
	Read, Write []string
	// Deny lists absolute paths that are inaccessible even if they are inside Read or Write.
	Deny []string
	// Network lists rules in the syntax of ValidateNetworkRule.
	Network []string
	// ConfigFiles are protected like Patchbay's own directories. They need not exist.
	ConfigFiles []string
	// Executable is the path of patchbay. If it is empty, patchbay is looked up in PATH.
	Executable string
	// Owner identifies the server and its principal. Different owners have different private directories.
	Owner string
}

// A Process is a running sandboxed process.
type Process struct {
	*process.Process
	workingDir string
	layout     *layout
	proxy      *proxy
}

// IsSupported reports whether this operating system and kernel have the features that Start needs.
func IsSupported() bool { return checkSupport() == nil }

// Start starts spec under policy, or returns an error if policy cannot be enforced.
// If spec runs npx or uvx for the first time, Start installs the package first, which ctx can cancel.
func Start(ctx context.Context, spec process.Spec, policy Policy) (*Process, error) {
	if err := checkSupport(); err != nil {
		return nil, newEnforcementError(err)
	}
	var err error
	if spec.Dir, err = filepath.Abs(spec.Dir); err != nil {
		return nil, err
	}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q", []any{policy.Owner, spec.Command, spec.Args, spec.Dir}))
	privateDir, err := filepath.Abs(appdir.Cache("sandbox", fmt.Sprintf("%x", identity[:8])))
	if err != nil {
		return nil, err
	}
	if installArgs := buildInstallArgs(spec); installArgs != nil {
		if err := installOnce(ctx, spec, installArgs, policy, privateDir); err != nil {
			return nil, err
		}
		spec.Env = mergeEnvironments(map[string]string{"npm_config_offline": "true", "UV_OFFLINE": "1"}, spec.Env)
	}
	return startInDirectory(spec, policy, privateDir)
}

// startInDirectory starts spec with its home and temporary directories in privateDir.
func startInDirectory(spec process.Spec, policy Policy, privateDir string) (*Process, error) {
	rules, err := parseNetworkRules(policy.Network)
	if err != nil {
		return nil, err
	}
	program, err := process.Find(spec)
	if err != nil {
		return nil, err
	}
	paths, err := buildLayout(policy, listProgramPaths(program, spec, policy.Write), privateDir)
	if err != nil {
		return nil, newEnforcementError(err)
	}
	spec.Command, spec.Env = program, mergeEnvironments(buildPrivateEnvironment(paths), spec.Env)
	networkProxy := newProxy(rules)
	child, err := startConfined(spec, policy.Executable, paths, networkProxy)
	if err != nil {
		networkProxy.close()
		return nil, err
	}
	go func() {
		<-child.Done()
		networkProxy.close()
	}()
	return &Process{Process: child, workingDir: spec.Dir, layout: paths, proxy: networkProxy}, nil
}

func newEnforcementError(cause error) error {
	return fmt.Errorf("was not started, because its sandbox cannot be enforced: %w", cause)
}

func buildPrivateEnvironment(paths *layout) map[string]string {
	return map[string]string{
		"HOME":                       paths.Home,
		"TMPDIR":                     paths.Temp,
		"TMP":                        paths.Temp,
		"TEMP":                       paths.Temp,
		"XDG_RUNTIME_DIR":            paths.Temp,
		"XDG_CACHE_HOME":             filepath.Join(paths.Home, ".cache"),
		"XDG_CONFIG_HOME":            filepath.Join(paths.Home, ".config"),
		"XDG_DATA_HOME":              filepath.Join(paths.Home, ".local", "share"),
		"XDG_STATE_HOME":             filepath.Join(paths.Home, ".local", "state"),
		"npm_config_update_notifier": "false",
	}
}

// buildProxyEnvironment returns the NAME=VALUE pairs that direct HTTP clients to the proxy at address.
func buildProxyEnvironment(address string) []string {
	env := []string{"NO_PROXY=", "no_proxy=", "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		env = append(env, name+"=http://"+address)
	}
	return env
}

// mergeEnvironments adds overrides to defaults, and returns defaults.
func mergeEnvironments(defaults, overrides map[string]string) map[string]string {
	maps.Copy(defaults, overrides)
	return defaults
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

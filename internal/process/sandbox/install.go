package sandbox

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

const lockRetryInterval = 50 * time.Millisecond

// buildInstallArgs returns the arguments with which the npx or uvx of spec installs its package without running it.
// It returns nil for another command, or for a local package.
func buildInstallArgs(spec process.Spec) []string {
	var packageFlags, valueFlags, noOpCommand []string
	switch filepath.Base(spec.Command) {
	case "npx":
		packageFlags, noOpCommand = []string{"--package", "-p"}, []string{"--yes", "--call", "true"}
		valueFlags = strings.Fields("--registry --cache --userconfig --loglevel --node-options")
	case "uvx":
		packageFlags, noOpCommand = []string{"--from"}, []string{"python", "-c", ""}
		valueFlags = strings.Fields("--with -w --python -p --index --default-index --index-url -i --extra-index-url " +
			"--index-strategy --find-links -f --constraints -c --overrides --with-requirements --with-editable " +
			"--prerelease --resolution --exclude-newer --refresh-package --env-file --directory --cache-dir")
	default:
		return nil
	}
	index, packageName := 0, ""
	for ; index < len(spec.Args) && strings.HasPrefix(spec.Args[index], "-"); index++ {
		flag, value, hasValue := strings.Cut(spec.Args[index], "=")
		isPackageFlag := slices.Contains(packageFlags, flag)
		if !hasValue && (isPackageFlag || slices.Contains(valueFlags, flag)) && index+1 < len(spec.Args) {
			index++
			value = spec.Args[index]
		}
		if isPackageFlag {
			packageName = value
		}
	}
	args := slices.DeleteFunc(slices.Clone(spec.Args[:index]), func(arg string) bool { return arg == "--" })
	if packageName == "" && index < len(spec.Args) {
		packageName = spec.Args[index]
		args = append(args, packageFlags[0], packageName)
	}
	if packageName == "" || isLocalPackage(spec, packageName) {
		return nil
	}
	return append(args, noOpCommand...)
}

func isLocalPackage(spec process.Spec, name string) bool {
	if strings.HasPrefix(name, ".") || filepath.IsAbs(name) {
		return true
	}
	return filepath.Base(spec.Command) == "npx" && slices.ContainsFunc(listNodeModulePaths(spec.Dir),
		func(dir string) bool {
			return pathExists(filepath.Join(dir, name)) || pathExists(filepath.Join(dir, ".bin", name))
		})
}

// installOnce runs the command of spec with installArgs, unless that has already succeeded for privateDir.
//
// The installation can reach every public host. It therefore gets none of the paths of policy, and only the package
// manager's variables, and starts from an empty home directory, to which the server has copied no data.
func installOnce(ctx context.Context, spec process.Spec, installArgs []string, policy Policy, privateDir string) error {
	marker := filepath.Join(privateDir, "installed")
	if pathExists(marker) {
		return nil
	}
	if err := os.MkdirAll(privateDir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(privateDir, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil || pathExists(marker) {
		return err
	}
	if err := os.RemoveAll(filepath.Join(privateDir, homeDirName)); err != nil {
		return err
	}
	spec.Args, spec.Dir, spec.Env = installArgs, privateDir, maps.Clone(spec.Env)
	maps.DeleteFunc(spec.Env, func(name, _ string) bool { return !isInstallerVariable(name) })
	policy.Read, policy.Write, policy.Network = nil, nil, append([]string{"*"}, policy.Network...)
	child, err := startInDirectory(spec, policy, privateDir)
	if err != nil {
		return err
	}
	defer child.Stop(0)
	_ = child.Stdin.Close()
	go func() { _, _ = io.Copy(io.Discard, child.Stdout) }()
	select {
	case <-ctx.Done():
		return fmt.Errorf("installing its package in the sandbox: %w", context.Cause(ctx))
	case <-child.Done():
	}
	if !child.Succeeded() {
		lines := append([]string{child.DescribeExit()}, child.ExplainDenials("")...)
		return fmt.Errorf("installing its package in the sandbox: %s %s", filepath.Base(spec.Command),
			strings.Join(lines, "\n  "))
	}
	return os.WriteFile(marker, nil, 0o600)
}

func isInstallerVariable(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "NPM_CONFIG_") || strings.HasPrefix(name, "UV_") ||
		slices.Contains([]string{"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}, name)
}

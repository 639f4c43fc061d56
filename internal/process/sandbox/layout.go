package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

const homeDirName = "home"

// A layout is the file access of one process. Its paths are absolute and contain no symbolic links.
type layout struct {
	Read, Write []string
	// Protected lists Patchbay's directories and config files, and Denied the paths of Policy.Deny.
	Protected, Denied []string
	// ConfigDir is inaccessible, except for the paths inside it that Read or Write lists.
	ConfigDir string
	// Home and Temp are writable, although they are inside a protected directory.
	Home, Temp string
}

func listSystemPaths() []string {
	if runtime.GOOS == "darwin" {
		return strings.Fields("/usr /bin /sbin /etc /System/Library /System/Cryptexes /System/Volumes/Preboot " +
			"/Library/Apple /Library/Frameworks /Library/Developer /opt/homebrew /var/db/timezone " +
			"/var/select /nix/store")
	}
	return strings.Fields("/usr /bin /sbin /lib /lib32 /lib64 /etc /nix/store /home/linuxbrew/.linuxbrew " +
		"/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm")
}

// buildLayout resolves the paths of policy. It creates privateDir and the missing directories of policy.Write.
func buildLayout(policy Policy, programPaths []string, privateDir string) (*layout, error) {
	// A directory that exists can be masked, so that files created in it later are inaccessible too.
	for _, dir := range []string{appdir.Config(), appdir.State()} {
		_ = os.MkdirAll(dir, 0o700)
	}
	privateDir = resolveLinks(privateDir)
	l := &layout{
		Home:      filepath.Join(privateDir, homeDirName),
		Temp:      filepath.Join(privateDir, "tmp"),
		ConfigDir: resolveLinks(appdir.Config()),
		Denied:    resolveAll(policy.Deny),
		Protected: resolveAll(append([]string{appdir.State(), appdir.Cache(), appdir.Config("patchbay.json"),
			appdir.Config(".env")}, policy.ConfigFiles...)),
	}
	for _, dir := range []string{l.Home, l.Temp} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	// The process could replace a path inside a writable directory with a link, which the next start would follow.
	isInsideWritable := func(path string) bool { return isInsideAny(filepath.Dir(path), policy.Write) && path != "/" }
	l.Write = resolveAll(slices.DeleteFunc(slices.Clone(policy.Write), isInsideWritable))
	l.Read = resolveAll(slices.DeleteFunc(slices.Clone(policy.Read), isInsideWritable))
	for _, path := range slices.Concat(l.Read, l.Write) {
		if l.isProtected(path) {
			return nil, fmt.Errorf("%s contains Patchbay's own data, which is never accessible", path)
		}
	}
	for _, path := range policy.Write {
		if pathExists(path) || isInsideWritable(path) && !isInsideAny(resolveLinks(path), l.Write) {
			continue
		}
		if err := os.MkdirAll(path, 0o750); err != nil {
			return nil, err
		}
	}
	for _, path := range l.Denied {
		if isInsideAny(path, l.Write) && !pathExists(path) {
			return nil, fmt.Errorf(`%s is in "deny" and does not exist, so the server could create it`, path)
		}
	}
	implicitPaths := resolveAll(slices.DeleteFunc(slices.Concat(listSystemPaths(), programPaths), isInsideWritable))
	l.Read = append(l.Read, slices.DeleteFunc(implicitPaths, l.isProtected)...)
	isUnusable := func(path string) bool { return !pathExists(path) || isInsideAny(path, l.Denied) }
	l.Read, l.Write = slices.DeleteFunc(l.Read, isUnusable), slices.DeleteFunc(l.Write, isUnusable)
	return l, nil
}

func (l *layout) isProtected(path string) bool {
	return path == l.ConfigDir || isInsideAny(path, l.Protected)
}

// isInside reports whether path is dir or one of its descendants.
func isInside(path, dir string) bool {
	relativePath, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relativePath)
}

func isInsideAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isInside(path, dir) })
}

// resolveLinks returns the absolute form of path, with the symbolic links of its existing part resolved.
func resolveLinks(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

// resolveAll applies resolveLinks to paths, and returns the sorted, distinct results.
func resolveAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = resolveLinks(path)
	}
	slices.Sort(resolved)
	return slices.Compact(resolved)
}

// listWritableAncestors returns the ancestors of paths that are inside writablePaths. The process must not rename
// them, because it could then put a file of its own at one of paths.
func listWritableAncestors(paths, writablePaths []string) (ancestors []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != "/" && isInsideAny(dir, writablePaths); dir = filepath.Dir(dir) {
			if !isInsideAny(dir, paths) {
				ancestors = append(ancestors, dir)
			}
		}
	}
	return ancestors
}

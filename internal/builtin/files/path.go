package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

const separator = string(filepath.Separator)

// A root is a served directory.
type root struct {
	*os.Root         // nil in a Resolver that belongs to no server
	requested string // absolute, as the user specified it
	resolved  string // with symlinks resolved
}

func (r *Resolver) joinRoots(delimiter string) string {
	dirs := make([]string, len(r.roots))
	for i, servedRoot := range r.roots {
		dirs[i] = servedRoot.requested
	}
	return strings.Join(dirs, delimiter)
}

// A resolvedPath is a path inside a root. The access checks use its resolved form, and all I/O goes through os.Root,
// which cannot leave the root.
type resolvedPath struct {
	root      *root
	relative  string // relative to the root, with symlinks resolved
	requested string // absolute, as the caller specified it
	resolved  string
}

// resolvePath resolves path, which need not exist, and fails if it is outside every root.
func (r *Resolver) resolvePath(path string) (resolvedPath, error) {
	return r.resolveWith(resolveSymlinks, path)
}

// resolveEntry is like resolvePath, but does not follow a symlink in the last element of path.
func (r *Resolver) resolveEntry(path string) (resolvedPath, error) {
	return r.resolveWith(func(absolutePath string) (string, error) {
		parent, err := resolveSymlinks(filepath.Dir(absolutePath))
		return filepath.Join(parent, filepath.Base(absolutePath)), err
	}, path)
}

func (r *Resolver) resolveWith(resolve func(absolutePath string) (string, error), path string) (resolvedPath, error) {
	requested := r.makeAbsolute(path)
	resolved, err := resolve(requested)
	p, err := r.findRoot(requested, resolved, err)
	if err != nil || !mayHaveLookalike(p.relative) {
		return p, err
	}
	corrected, err := correctLookalikes(p)
	if err != nil || corrected == p.resolved {
		return p, err
	}
	resolved, err = resolve(corrected)
	return r.findRoot(requested, resolved, err)
}

func (r *Resolver) makeAbsolute(path string) string {
	path = appdir.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.roots[0].requested, path)
}

func (r *Resolver) findRoot(requested, resolved string, resolveErr error) (resolvedPath, error) {
	for i := range r.roots {
		if relativePath, ok := getRelativePath(r.roots[i].resolved, resolved); ok {
			return resolvedPath{&r.roots[i], relativePath, requested, resolved}, wrapPathError(requested, resolveErr)
		}
	}
	// The message does not depend on resolveErr, so that it reveals nothing about paths outside the roots.
	return resolvedPath{}, fmt.Errorf("access denied: %s is outside the allowed directories (%s); "+
		"a relative path starts from %s", requested, r.joinRoots(", "), r.roots[0].requested)
}

// getRelativePath returns path relative to dir, if it is dir or a descendant. Both must be clean and absolute.
func getRelativePath(dir, path string) (string, bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// resolveSymlinks resolves the symlinks in the longest existing prefix of path, which must be clean. It returns the
// partly resolved path with an error too.
func resolveSymlinks(path string) (string, error) {
	if existsWithoutSymlinks(path) {
		return path, nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	for existing := path; err != nil; {
		if filepath.Dir(existing) == existing || len(path) > maxPathBytes {
			return path, err
		}
		missingPath, cause := existing, err
		existing = filepath.Dir(existing)
		resolved, err = filepath.EvalSymlinks(existing)
		if err != nil {
			continue
		}
		resolved = filepath.Join(resolved, path[len(existing):])
		if info, err := os.Lstat(missingPath); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return resolved, errors.New("the path contains a broken link")
		}
		if !errors.Is(cause, fs.ErrNotExist) {
			return resolved, cause
		}
	}
	return resolved, nil
}

const maxPathBytes = 4096

// wrapPathError prefixes err with path, replacing the system call and path of an fs.PathError.
func wrapPathError(path string, err error) error {
	switch pathErr, isPathErr := errors.AsType[*fs.PathError](err); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case isPathErr:
		err = pathErr.Err
	}
	return fmt.Errorf("%.4096s: %w", path, err)
}

// openRegular opens a regular file for reading. It rejects pipes and devices, which could block or never end.
func (p resolvedPath) openRegular() (*os.File, fs.FileInfo, error) {
	if info, err := os.Lstat(p.resolved); err == nil && !info.Mode().IsRegular() {
		return nil, nil, newNotRegularError(p.requested, info.Mode())
	}
	if isSQLiteLockFile(p.resolved) {
		return nil, nil, fmt.Errorf("%s is SQLite's lock file, which is not safe to open", p.requested)
	}
	file, err := p.root.OpenFile(p.relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, wrapPathError(p.requested, err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = newNotRegularError(p.requested, info.Mode())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// isSQLiteLockFile reports whether name is a SQLite shared-memory file. Closing it would release this process's POSIX
// locks on it, including those of the sql built-in.
func isSQLiteLockFile(name string) bool {
	return strings.HasSuffix(name, "-shm") && strings.Contains(filepath.Base(name), ".")
}

func newNotRegularError(path string, mode fs.FileMode) error {
	switch {
	case mode.IsDir():
		return fmt.Errorf("%s is a directory; list_directory shows its entries", path)
	case mode&fs.ModeNamedPipe != 0:
		return fmt.Errorf("%s is a named pipe, not a regular file", path)
	}
	return fmt.Errorf("%s is a device, socket or link, not a regular file", path)
}

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sharedMemoryDir   = "/dev/shm"
	maskCheckInterval = 50 * time.Millisecond
)

// A mountStep mounts a detached tree, or a mask if tree is negative, at path.
type mountStep struct {
	path        string
	tree        int
	isDirectory bool
}

// setUpMounts enforces what Landlock cannot express. It makes everything outside the writable paths read-only, because
// Landlock does not restrict chmod or utimes, and masks the protected paths, because Landlock rules only allow.
func setUpMounts(l *layout) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("configuring its mounts: %w; %s", err, namespaceAdvice)
	}
	maskedPaths := slices.DeleteFunc(slices.Concat(l.Protected, l.Denied, []string{l.ConfigDir}), isNotMaskable)
	// Writable trees are cloned before the root becomes read-only, and readable trees after.
	ancestors := listWritableAncestors(maskedPaths, l.Write) // a mount point cannot be renamed
	writableSteps, err := cloneTrees(slices.Concat(l.Write, ancestors, []string{l.Home}))
	if err != nil {
		return err
	}
	if err := setMountAttributes("/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY); err != nil {
		return err
	}
	steps, err := cloneTrees(listHiddenReadPaths(l))
	if err != nil {
		return err
	}
	steps = append(steps, writableSteps...)
	for _, path := range maskedPaths {
		steps = append(steps, mountStep{path, -1, isDirectory(path)})
	}
	// A parent is mounted before its children, and a mask after a tree at the same path.
	slices.SortStableFunc(steps, func(a, b mountStep) int { return cmp.Compare(a.path, b.path) })
	if pathExists(sharedMemoryDir) {
		if err := mountFileSystem("tmpfs", sharedMemoryDir, "mode=0700"); err != nil {
			return err
		}
	}
	var maskedDirs []string
	for _, step := range steps {
		if err := step.apply(); err != nil {
			return fmt.Errorf("mounting %s: %w", step.path, err)
		}
		if step.tree < 0 && step.isDirectory {
			maskedDirs = append(maskedDirs, step.path)
		}
	}
	if err := os.MkdirAll(l.Temp, 0o700); err != nil {
		return err
	}
	for _, dir := range maskedDirs {
		// Without search permission, an access fails with EACCES, which can be explained, rather than with ENOENT.
		if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 && dir != l.ConfigDir {
			_ = os.Chmod(dir, 0)
		} else {
			_ = os.Chmod(dir, 0o100)
		}
		if err := setMountAttributes(dir, 0, unix.MOUNT_ATTR_RDONLY); err != nil {
			return err
		}
	}
	return cmp.Or(mountFileSystem("tmpfs", l.Temp, "mode=0700"), mountFileSystem("proc", "/proc", ""))
}

// listHiddenReadPaths returns the paths of l.Read that a tmpfs hides, and that no writable tree makes visible again.
func listHiddenReadPaths(l *layout) []string {
	return slices.DeleteFunc(slices.Clone(l.Read), func(path string) bool {
		for _, hiddenDir := range []string{l.ConfigDir, sharedMemoryDir} {
			if isInside(path, hiddenDir) {
				return slices.ContainsFunc(l.Write, func(dir string) bool {
					return isInside(path, dir) && isInside(dir, hiddenDir)
				})
			}
		}
		return true
	})
}

func cloneTrees(paths []string) (steps []mountStep, err error) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if path == "/" {
			return nil, fmt.Errorf(`"write" cannot contain %s`, path)
		}
		tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return nil, fmt.Errorf("binding %s: %w", path, err)
		}
		steps = append(steps, mountStep{path, tree, isDirectory(path)})
	}
	return steps, nil
}

func (s mountStep) apply() error {
	if err := s.createMountPoint(); err != nil {
		return err
	}
	switch {
	case s.tree >= 0:
		defer unix.Close(s.tree)
		return unix.MoveMount(s.tree, "", unix.AT_FDCWD, s.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	case s.isDirectory:
		return mountFileSystem("tmpfs", s.path, "mode=0700")
	}
	// Opening a device on a nodev mount fails with EACCES.
	if err := unix.Mount(os.DevNull, s.path, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return setMountAttributes(s.path, 0, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
}

// createMountPoint creates s.path if an earlier mask has hidden it.
func (s mountStep) createMountPoint() error {
	if pathExists(s.path) {
		return nil
	}
	if s.isDirectory {
		return os.MkdirAll(s.path, 0o700)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(s.path), 0o700), os.WriteFile(s.path, nil, 0o600))
}

// maintainMasks masks the protected files that are created or replaced while the command runs. The kernel removes a
// mount when another namespace renames a file over its mount point, as editors do.
func maintainMasks(l *layout) {
	accessiblePaths := slices.Concat(l.Read, l.Write)
	paths := slices.DeleteFunc(slices.Concat(l.Protected, l.Denied), func(path string) bool {
		return !isInsideAny(path, accessiblePaths) || isDirectory(path)
	})
	for len(paths) > 0 {
		time.Sleep(maskCheckInterval)
		for _, path := range paths {
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
				continue
			}
			if err := (mountStep{path: path, tree: -1}).apply(); err != nil {
				fmt.Fprintf(os.Stderr, "sandbox: masking %s: %v\n", path, err)
				os.Exit(1)
			}
		}
	}
}

func mountFileSystem(kind, path, options string) error {
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if kind == "proc" {
		flags |= unix.MS_NOEXEC
	}
	if err := unix.Mount(kind, path, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s at %s: %w", kind, path, err)
	}
	return nil
}

func setMountAttributes(path string, flags uint, attributes uint64) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return fmt.Errorf("making %s read-only: %w", path, err)
	}
	return nil
}

// isNotMaskable reports whether path is missing, or is a stream such as /dev/stdin.
func isNotMaskable(path string) bool {
	info, err := os.Stat(path)
	return err != nil || isInside(path, "/proc") || info.Mode()&(os.ModeDevice|os.ModeNamedPipe) != 0
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

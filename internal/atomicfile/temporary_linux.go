package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createTemporary creates a file in r.dir that has no name until publish is called, so that a process that is killed
// while it writes leaves nothing behind.
func (r replacement) createTemporary(mode fs.FileMode) (file *os.File, publish func() error, err error) {
	err = withDescriptor(r.dir, func(dirFD int) error {
		fd, err := unix.Openat(dirFD, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode.Perm()))
		if err == nil {
			file = os.NewFile(uintptr(fd), r.name)
		}
		return err
	})
	if err != nil {
		return r.createNamedTemporary(mode)
	}
	procPath := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	if _, err := os.Stat(procPath); err != nil { // without procfs, an unprivileged process cannot link the file
		_ = file.Close()
		return r.createNamedTemporary(mode)
	}
	return file, func() error {
		return withDescriptor(r.dir, func(dirFD int) error { return r.linkAndRename(procPath, dirFD) })
	}, nil
}

// linkAndRename gives the unnamed file at procPath the name r.name. Linux cannot link over an existing entry, so the
// file needs an intermediate name: in r.stagingDir if that is on the same mount, and otherwise in r.dir.
func (r replacement) linkAndRename(procPath string, dirFD int) error {
	var stat unix.Stat_t
	if r.stagingDir != "" && os.MkdirAll(r.stagingDir, 0o700) == nil && unix.Fstat(dirFD, &stat) == nil {
		stagedPath := filepath.Join(r.stagingDir, fmt.Sprintf("%x-%x", stat.Dev, stat.Ino))
		_ = os.Remove(stagedPath) // left by a killed process, if present
		if unix.Linkat(unix.AT_FDCWD, procPath, unix.AT_FDCWD, stagedPath, unix.AT_SYMLINK_FOLLOW) == nil {
			if unix.Renameat(unix.AT_FDCWD, stagedPath, dirFD, r.name) == nil {
				return nil
			}
			defer os.Remove(stagedPath) // only afterwards: a file whose last name was removed cannot be linked again
		}
	}
	if err := unix.Linkat(unix.AT_FDCWD, procPath, dirFD, r.temporaryName, unix.AT_SYMLINK_FOLLOW); err != nil {
		return err
	}
	return unix.Renameat(dirFD, r.temporaryName, dirFD, r.name)
}

func withDescriptor(dir *os.Root, use func(fd int) error) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	return use(int(file.Fd()))
}

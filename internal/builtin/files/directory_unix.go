//go:build unix

package files

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A directory is an open directory descriptor. Its methods follow no symlinks. Unlike os.Root, it needs no stat for
// each entry and no os.File for each file.
type directory struct {
	file *os.File
	fd   int
}

func openDirectory(p resolvedPath) (directory, error) {
	file, err := p.root.OpenFile(p.relative, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return directory{}, err
	}
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return newDirectory(fd, p.relative, err)
}

func (d directory) openSubdirectory(name string) (directory, error) {
	fd, err := d.openAt(name, unix.O_DIRECTORY)
	return newDirectory(fd, name, err)
}

func newDirectory(fd int, name string, err error) (directory, error) {
	if err != nil {
		return directory{}, err
	}
	return directory{os.NewFile(uintptr(fd), name), fd}, nil //nolint:gosec // not negative
}

func (d directory) readEntries() ([]fs.DirEntry, error) { return d.file.ReadDir(-1) }

func (d directory) close() { _ = d.file.Close() }

func (d directory) getSize(name string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat.Size, err
}

func (d directory) openFile(name string) (io.ReadCloser, error) {
	fd, err := d.openAt(name, unix.O_NONBLOCK)
	return descriptor(fd), err
}

func (d directory) openAt(name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(d.fd, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

type descriptor int

func (d descriptor) Read(buffer []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(d), buffer); {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

package files

import "golang.org/x/sys/unix"

// existsWithoutSymlinks checks path in one system call, where filepath.EvalSymlinks makes one for each element. It also
// returns false if openat2 is unavailable.
func existsWithoutSymlinks(path string) bool {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, how)
	return err == nil && unix.Close(fd) == nil
}

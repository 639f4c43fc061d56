//go:build linux || darwin

package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// aclAttribute is the extended attribute in which Linux stores a file's ACL.
const aclAttribute = "system.posix_acl_access"

// copyOwnerAndAttributes gives target the owner, group and extended attributes of source, which sourceInfo describes.
func copyOwnerAndAttributes(target, source *os.File, sourceInfo fs.FileInfo) error {
	targetInfo, err := target.Stat()
	if err != nil {
		return err
	}
	expected, actual := sourceInfo.Sys().(*syscall.Stat_t), targetInfo.Sys().(*syscall.Stat_t)
	if expected.Uid != actual.Uid || expected.Gid != actual.Gid {
		if err := target.Chown(int(expected.Uid), int(expected.Gid)); err != nil {
			return fmt.Errorf("the file belongs to user %d and group %d, and replacing it would change its owner",
				expected.Uid, expected.Gid)
		}
	}
	return copyAttributes(int(target.Fd()), int(source.Fd()))
}

func copyAttributes(targetFD, sourceFD int) error {
	list, err := readSized(func(buffer []byte) (int, error) { return unix.Flistxattr(sourceFD, buffer) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot list the file's extended attributes: %w", err)
	}
	names := strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	if !slices.Contains(names, aclAttribute) {
		_ = unix.Fremovexattr(targetFD, aclAttribute) // inherited from the directory's default ACL, if present
	}
	for _, name := range names {
		if slices.Contains([]string{"security.capability", "security.ima", "security.evm"}, name) {
			continue // these vouch for the old content, and the kernel also drops them on a write
		}
		value, err := readSized(func(buffer []byte) (int, error) { return unix.Fgetxattr(sourceFD, name, buffer) })
		if err == nil {
			err = unix.Fsetxattr(targetFD, name, value, 0)
		}
		isSystemManaged := strings.HasPrefix(name, "security.") || strings.HasPrefix(name, "com.apple.")
		if err != nil && !isSystemManaged {
			return fmt.Errorf("cannot keep the file's extended attribute %s: %w", name, err)
		}
	}
	return nil
}

// readSized calls read once with no buffer to get the size, and again for the data.
func readSized(read func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := read(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	size, err = read(buffer)
	if err != nil {
		return nil, err
	}
	return buffer[:size], nil
}

package config

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAddServerPreservesOwnerAndExtendedAttributes(t *testing.T) {
	setUpProject(t)
	path := writeFile(t, UserFile(), "{}")
	if err := unix.Setxattr(path, "user.note", []byte("kept"), 0); err != nil {
		t.Skip("the file system has no extended attributes: ", err)
	}
	if os.Getuid() == 0 {
		requireNoError(t, os.Chown(path, 4321, 4322))
	}
	describeMetadata := func() string {
		var stat unix.Stat_t
		requireNoError(t, unix.Stat(path, &stat))
		value := make([]byte, 16)
		length, err := unix.Getxattr(path, "user.note", value)
		requireNoError(t, err)
		return fmt.Sprint(stat.Uid, stat.Gid, stat.Mode, string(value[:length]))
	}
	before := describeMetadata()
	requireNoError(t, AddServer(path, Server{Name: "a", Builtin: "demo"}, false))
	assertEqual(t, describeMetadata(), before)
}

package atomicfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("the file system lacks this feature:", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func createFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assertNoError(t, os.WriteFile(path, []byte("old"), 0o600))
	return path
}

// encodeACL returns user::rw-, user:1234:r--, group::---, mask::r--, other::--- in the kernel's format.
func encodeACL() []byte {
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	const noID = 1<<32 - 1
	for _, entry := range [][3]uint32{{1, 6, noID}, {2, 4, 1234}, {4, 0, noID}, {0x10, 4, noID}, {0x20, 0, noID}} {
		acl = binary.LittleEndian.AppendUint32(acl, entry[0]|entry[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, entry[2])
	}
	return acl
}

func TestWriteFileKeepsACLAndExtendedAttributes(t *testing.T) {
	path := createFile(t)
	attributes := map[string][]byte{"system.posix_acl_access": encodeACL(), "user.note": []byte("kept")}
	for name, value := range attributes {
		assertNoError(t, unix.Setxattr(path, name, value, 0))
	}
	assertNoError(t, atomicfile.WriteFile(path, []byte("new")))
	for name, expected := range attributes {
		buffer := make([]byte, 256)
		size, err := unix.Getxattr(path, name, buffer)
		if err != nil || !bytes.Equal(buffer[:size], expected) {
			t.Errorf("%s was not kept: %v", name, err)
		}
	}
}

func TestWriteFileDoesNotInheritDefaultACL(t *testing.T) {
	path := createFile(t)
	assertNoError(t, unix.Setxattr(filepath.Dir(path), "system.posix_acl_default", encodeACL(), 0))
	assertNoError(t, atomicfile.WriteFile(path, []byte("new")))
	if _, err := unix.Getxattr(path, "system.posix_acl_access", nil); !errors.Is(err, unix.ENODATA) {
		t.Errorf("expected no ACL, got error %v", err)
	}
}

func TestWriteFileKeepsOwnerOrFails(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can create another user's file")
	}
	path := createFile(t)
	assertNoError(t, errors.Join(os.Chown(path, 1234, 1235), os.Chmod(path, 0o666)))
	assertNoError(t, atomicfile.WriteFile(path, []byte("by root")))

	dir := filepath.Dir(path)
	assertNoError(t, errors.Join(os.Chmod(dir, 0o777), os.Chmod(filepath.Dir(dir), 0o755)))
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread and its identity end with this goroutine
		_ = unix.Setfsuid(4321)
		result <- atomicfile.WriteFile(path, []byte("by another user"))
	}()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "would change its owner") {
		t.Errorf("expected an error about the owner, got %v", err)
	}
	info, err := os.Stat(path)
	assertNoError(t, err)
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Uid != 1234 || stat.Gid != 1235 || string(content) != "by root" || len(entries) != 1 {
		t.Errorf("owner %d:%d, content %q, entries %v", stat.Uid, stat.Gid, content, entries)
	}
}

func TestLockSerializesReadModifyWrite(t *testing.T) {
	path := createFile(t)
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			unlock, err := atomicfile.Lock(t.Context(), path)
			if err != nil {
				t.Error(err)
				return
			}
			defer unlock()
			content, _ := os.ReadFile(path)
			if err := atomicfile.WriteFile(path, append(content, '+')); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if content, _ := os.ReadFile(path); string(content) != "old"+strings.Repeat("+", 20) {
		t.Errorf("updates were lost: %q", content)
	}
}

func TestReplaceLockedCreatesNoOtherEntryInDirectory(t *testing.T) {
	path := createFile(t)
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	assertNoError(t, err)
	defer unix.Close(watcher)
	_, err = unix.InotifyAddWatch(watcher, filepath.Dir(path), unix.IN_CREATE)
	assertNoError(t, err)
	dir, err := os.OpenRoot(filepath.Dir(path))
	assertNoError(t, err)
	defer dir.Close()

	assertNoError(t, atomicfile.ReplaceLocked(dir, "file", []byte("staged"), 0o600, t.TempDir()))
	if size, _ := unix.Read(watcher, make([]byte, 4096)); size > 0 {
		t.Error("a temporary entry was created")
	}
	assertNoError(t, atomicfile.ReplaceLocked(dir, "file", []byte("not staged"), 0o600, filepath.Join(path, "invalid")))
	if content, _ := os.ReadFile(path); string(content) != "not staged" {
		t.Errorf("got %q", content)
	}
}

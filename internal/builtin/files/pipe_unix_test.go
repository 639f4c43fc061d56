//go:build unix

package files_test

import (
	"syscall"
	"testing"
)

func TestNamedPipeIsRejectedWithoutBlocking(t *testing.T) {
	f := newFixture(t, tree{"sub/a": "text"})
	assertNoError(t, syscall.Mkfifo(f.path("pipe"), 0o600))
	assertNoError(t, syscall.Mkfifo(f.path(".gitignore"), 0o600))
	f.assertReadDenied("pipe", "named pipe")
	f.assertWriteDenied("pipe", "named pipe")
	f.assertCallFails("list_directory", args{"path": "pipe"}, "not a directory")
	f.assertResult("search_content", args{"path": ".", "pattern": "text"}, "sub/a:1:text")
	f.assertResult("search_content", args{"path": "sub", "pattern": "text"}, "sub/a:1:text")
}

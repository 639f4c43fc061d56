package files_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestAppendIsCompleteWhenProcessGroupIsKilled(t *testing.T) {
	const contentLength = 16 << 20
	user := testutil.NewUser(t)
	path := user.WriteFile("a.txt", "a")
	cmd := user.Command("call", "--with=files .", "append_file", "--args=-")
	cmd.Stdin = strings.NewReader(`{"path":"a.txt","content":"` + strings.Repeat("x", contentLength) + `"}`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	assertNoError(t, cmd.Start())
	waitForSize := func(minSize int64) (size int64) {
		for deadline := time.Now().Add(time.Minute); size < minSize && time.Now().Before(deadline); {
			info, err := os.Stat(path)
			assertNoError(t, err)
			size = info.Size()
		}
		return size
	}
	waitForSize(2)
	assertNoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait()
	if size := waitForSize(1 + contentLength); size != 1+contentLength {
		t.Errorf("size = %d, expected %d", size, 1+contentLength)
	}
}

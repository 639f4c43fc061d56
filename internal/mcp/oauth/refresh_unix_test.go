//go:build unix

package oauth_test

import (
	"io"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func logInWithExpiredToken(t *testing.T) (*fakeService, *testutil.User) {
	service, user := newFakeService(t), testutil.NewUser(t)
	user.RunOK("add", "docs", service.URL+"/mcp")
	output, err := runLogin(t, user, func(loginURL string, _ io.Writer) { openInFakeBrowser(loginURL) })
	if err != nil {
		t.Fatal(err, output)
	}
	service.expireTokens()
	return service, user
}

func TestSignalDuringRefreshKeepsLogin(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			service, user := logInWithExpiredToken(t)
			refreshStarted, exited := make(chan struct{}), make(chan struct{})
			// The issuer responds after the process has exited, or has had time to.
			service.withLock(func() {
				service.onTokenRequest = sync.OnceFunc(func() {
					close(refreshStarted)
					select {
					case <-exited:
					case <-time.After(time.Second):
					}
				})
			})
			cmd := user.Command("call", "docs.whoami")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			<-refreshStarted
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			close(exited)
			testutil.AssertContains(t, user.RunOK("call", "docs.whoami"), "scopes read")
		})
	}
}

func TestUnwritableStoreDoesNotConsumeRefreshToken(t *testing.T) {
	_, user := logInWithExpiredToken(t)
	// A file size limit of zero fails every write, as a full disk does.
	limited := user.NewProcess("sh", "-c", `ulimit -f 0; exec "$0" call docs.whoami`, testutil.BinaryPath(t))
	testutil.AssertContains(t, user.RunCommand(limited).Stderr, "could not be stored")
	testutil.AssertContains(t, user.RunOK("call", "docs.whoami"), "scopes read")
}

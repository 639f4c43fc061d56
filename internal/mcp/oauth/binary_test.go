package oauth_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// runLogin runs `patchbay login docs`, and calls onLoginURL with the URL that it prints and its stdin.
func runLogin(
	t *testing.T, user *testutil.User, onLoginURL func(loginURL string, stdin io.Writer),
) (output string, err error) {
	t.Helper()
	cmd := user.Command("login", "docs", "--no-browser")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "  http") {
			onLoginURL(strings.TrimSpace(lines.Text()), stdin)
		}
	}
	return output, cmd.Wait()
}

// fetchRedirectURL simulates a browser on another machine, which cannot follow the redirect.
func fetchRedirectURL(t *testing.T, loginURL string) string {
	req, _ := http.NewRequest(http.MethodGet, loginURL, nil)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

func TestLoginAuthorizesCallsUntilLogout(t *testing.T) {
	s, user := newFakeService(t), testutil.NewUser(t)
	user.RunOK("add", "docs", s.URL+"/mcp")
	for _, command := range []string{"tools", "doctor"} {
		r := user.Run(command, "docs")
		if r.Status != 1 || !strings.Contains(r.Stdout+r.Stderr, "run `patchbay login docs`") {
			t.Fatalf("%s before the login: %+v", command, r)
		}
	}
	output, err := runLogin(t, user, func(loginURL string, _ io.Writer) { openInFakeBrowser(loginURL) })
	if err != nil {
		t.Fatal(err, output)
	}
	files, _ := filepath.Glob(filepath.Join(user.Home, "patchbay", "state", "oauth", "*.json"))
	if info, err := os.Stat(files[0]); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info.Mode(), err)
	}

	s.expireTokens()
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			r := user.Run("call", "docs.whoami", "--trace")
			testutil.AssertContains(t, r.Stdout, "scopes read")
			s.withLock(func() { testutil.AssertNotContains(t, r.Stderr, s.issued...) })
		})
	}
	processes.Wait()
	if s.listGrants() != "authorization_code refresh_token" {
		t.Errorf("four processes were granted: %s", s.listGrants())
	}

	testutil.AssertContains(t, user.RunOK("logout", "docs", "--dry-run"), "would log out")
	testutil.AssertContains(t, user.RunOK("logout", "docs"), "revoked")
	testutil.AssertContains(t, user.Run("tools").Stderr, "patchbay login docs")
	testutil.AssertContains(t, user.RunOK("logout", "docs"), "no login")
}

func TestLoginAcceptsPastedRedirectURL(t *testing.T) {
	s, user := newFakeService(t), testutil.NewUser(t)
	user.RunOK("add", "docs", s.URL+"/mcp")
	output, err := runLogin(t, user, func(loginURL string, stdin io.Writer) {
		redirectURL := fetchRedirectURL(t, loginURL)
		fmt.Fprintf(stdin, "%s\n %s \r\n", strings.Replace(redirectURL, "state=", "state=x", 1), redirectURL)
	})
	if err != nil {
		t.Fatal(err, output)
	}
	testutil.AssertContains(t, output, "not this login's redirect URL", "logged in to docs")
	testutil.AssertContains(t, user.RunOK("call", "docs.whoami"), "scopes read")
}

func TestLoginReportsDeniedAuthorization(t *testing.T) {
	s, user := newFakeService(t), testutil.NewUser(t)
	user.RunOK("add", "docs", s.URL+"/mcp")
	output, err := runLogin(t, user, func(loginURL string, _ io.Writer) {
		openInFakeBrowser(strings.Replace(fetchRedirectURL(t, loginURL), "code=", "error=access_denied&x=", 1))
	})
	if err == nil {
		t.Error("the login succeeded")
	}
	testutil.AssertContains(t, output, "the login was rejected: access_denied")
}

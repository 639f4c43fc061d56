//go:build integration

package interop

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// newNodeProcess returns the command for a script in testdata, which can import the npm peers.
func newNodeProcess(t *testing.T, script string, args ...string) *exec.Cmd {
	user := testutil.NewUser(t)
	source, err := os.ReadFile(filepath.Join("testdata", script))
	if err == nil {
		err = os.Symlink(testutil.ToolPath(t, "node", "node_modules"), filepath.Join(user.Dir, "node_modules"))
	}
	if err != nil {
		t.Fatal(err)
	}
	user.WriteFile("package.json", `{"type":"module"}`)
	return user.NewProcess(testutil.NodePath(t), append([]string{user.WriteFile(script, string(source))}, args...)...)
}

// signIn runs cmd, logs in as name at the URL that it prints, and writes the redirect URL to its stdin.
func signIn(t *testing.T, cmd *exec.Cmd, name string) (output string) {
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, CheckRedirect: func(req *http.Request, _ []*http.Request) error {
		if req.URL.Path == "/callback" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "  http") {
			resp, err := browser.Get(strings.TrimSpace(lines.Text()) + "&login_hint=" + name)
			if err != nil || resp.Header.Get("Location") == "" {
				t.Fatalf("the login page returned %v, %v\n%s", resp, err, output)
			}
			resp.Body.Close()
			fmt.Fprintln(stdin, resp.Header.Get("Location"))
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return output
}

func TestUsersSignInThroughRealIssuer(t *testing.T) {
	issuerAddr, gatewayAddr := testutil.FreeAddr(t), testutil.FreeAddr(t)
	_, issuerPort, _ := net.SplitHostPort(issuerAddr)
	testutil.StartListener(t, newNodeProcess(t, "issuer.ts", issuerPort), issuerAddr)
	operator := testutil.NewUser(t)
	g := operator.Serve("--http", gatewayAddr, "--config", operator.WriteFile("c.json", fmt.Sprintf(`{
		"mcpServers": {"crm": {"url": %q, "headers": {"X-Account": "${user:crm_key}"}}},
		"auth": {"issuer": "http://%s", "audience": "http://%s/mcp", "scopes": ["mcp"]},
		"roles": [
			{"claims": {"groups": "support"}, "rules": [{"allow": "crm.get_ticket"}]},
			{"claims": {"groups": "sales"}, "rules": [{"allow": "crm.get_deal"}]}
		]}`, testutil.StartHeaderEchoServer(t, "get_ticket", "get_deal"), issuerAddr, gatewayAddr)))

	annOutput := signIn(t, newNodeProcess(t, "sign_in.ts", g.URL), "ann")
	testutil.AssertContains(t, annOutput, "tools: get_ticket\n", "X-Account: made-up-key-of-ann")

	bob := testutil.NewUser(t)
	bob.RunOK("add", "team", g.URL)
	signIn(t, bob.Command("login", "team", "--no-browser"), "bob")
	bobOutput := bob.RunOK("tools") + bob.RunOK("call", "team.get_deal")
	testutil.AssertContains(t, bobOutput, "team.get_deal", "X-Account: made-up-key-of-bob")
	testutil.AssertNotContains(t, bobOutput, "get_ticket")
	testutil.AssertNotContains(t, annOutput+bobOutput, "Authorization")

	signIn(t, bob.Command("login", "team", "--no-browser"), "eve")
	testutil.AssertContains(t, bob.Run("call", "team.get_deal").Stderr, "no role")
}

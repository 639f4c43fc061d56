package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestSandboxAllowsOnlyListedPaths(t *testing.T) {
	user := newUnprivilegedUser(t)
	note, secret := user.WriteFile("notes/a.txt", "note"), user.WriteFile("secret.txt", "secret")
	user.WriteFile("notes/private/key", "key")
	requireNoError(t, os.Symlink(secret, filepath.Join(user.Dir, "notes", "link")))
	server := user.startAccessServer(`{"read": ["./notes"], "write": ["./notes/out"], "deny": ["./notes/private"]}`)

	server.assertAllowed("read", note, "ok note")
	for _, path := range []string{"notes/out/new.txt", "$HOME/file", "$TMPDIR/file", "/dev/null"} {
		server.assertAllowed("write", path)
	}
	server.assertDenied("read", secret, fmt.Sprintf(`"sandbox": {"read": [%q]}`, secret))
	server.assertDenied("read", "notes/link", fmt.Sprintf(`"read": [%q]`, secret))
	server.assertDenied("read", "notes/private/key", `denied by "deny"`)
	server.assertDenied("write", note, fmt.Sprintf(`"sandbox": {"write": [%q]}`, note))
	server.assertDenied("write", "./new.txt", fmt.Sprintf(`"write": [%q]`, user.Dir))
	server.assertDenied("chmod", secret)
	content, err := os.ReadFile(filepath.Join(user.Dir, "notes/out/new.txt"))
	requireNoError(t, err)
	testutil.AssertContains(t, string(content), "written")
}

func TestSandboxProtectsPatchbayDataInsideWritablePath(t *testing.T) {
	user := newUnprivilegedUser(t)
	var paths []string
	for _, name := range []string{".env", "state/conversations/a.json", "cache/servers/a.json", "other.txt"} {
		relative, _ := filepath.Rel(user.Dir, filepath.Join(user.Home, "patchbay", name))
		paths = append(paths, user.WriteFile(relative, "# private"))
	}
	dotenv := user.WriteFile(".env", "# private")
	server := user.startAccessServer(fmt.Sprintf(`{"write": [%q, "."]}`, user.Home))

	server.assertAllowed("write", filepath.Join(user.Home, "file"))
	server.assertAllowed("write", "$HOME/file")
	for _, path := range append(paths, dotenv, "config/servers.json") {
		server.assertDenied("read", path)
		server.assertDenied("write", path)
	}
	server.assertDenied("read", dotenv, "Patchbay's own data")
	server.assertDenied("rename", "config")
	server.assertDenied("rename", filepath.Join(user.Home, "patchbay"))

	replacement := user.WriteFile("replacement", "# private")
	requireNoError(t, os.Chmod(replacement, 0o644))
	requireNoError(t, os.Rename(replacement, dotenv))
	testutil.WaitUntil(t, "the replaced file is masked", func() bool {
		_, failed := server.perform("read", dotenv)
		return failed
	})
}

func startHTTPServer(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(writeGreeting))
	t.Cleanup(server.Close)
	return server
}

func writeGreeting(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "greeting") }

func TestSandboxAllowsOnlyListedPortsAndNoSignals(t *testing.T) {
	user := newUnprivilegedUser(t)
	listed, unlisted := startHTTPServer(t), startHTTPServer(t)
	unlistedAddress := unlisted.Listener.Addr().(*net.TCPAddr)
	socket, err := net.Listen("unix", filepath.Join(user.Dir, "s"))
	requireNoError(t, err)
	defer socket.Close()
	go func() { _ = http.Serve(socket, http.HandlerFunc(writeGreeting)) }()

	unconfined := user.startAccessServer("false")
	unconfined.assertAllowed("tcp", unlistedAddress.String(), "greeting")
	unconfined.assertAllowed("unix", "s", "greeting")
	unconfined.assertAllowed("signal", strconv.Itoa(unconfined.gatewayPID))
	requireNoError(t, unconfined.session.Close())

	server := user.startAccessServer(fmt.Sprintf(`{"read": ["."], "network": [%q]}`, listed.Listener.Addr()))
	server.assertAllowed("tcp", listed.Listener.Addr().String(), "greeting")
	server.assertAllowed("proxy", listed.URL, "greeting")
	suggestion := fmt.Sprintf(`"sandbox": {"network": ["localhost:%d"]}`, unlistedAddress.Port)
	server.assertDenied("tcp", unlistedAddress.String(), suggestion)
	server.assertDenied("proxy", unlisted.URL, "status 403", suggestion)
	server.assertDenied("unix", "s")
	server.assertDenied("signal", strconv.Itoa(server.gatewayPID))
	server.assertDenied("read", fmt.Sprintf("/proc/%d/cmdline", server.gatewayPID))
}

func TestSandboxFlagsApplyToWithServer(t *testing.T) {
	user := newUnprivilegedUser(t)
	path := user.WriteFile("settings.txt", "content")
	output, _ := user.runPatchbay("tools", "--sandbox", "--with", "accessserver settings.txt")
	testutil.AssertContains(t, output, "exited with status 1", fmt.Sprintf(`"read": [%q]`, path))
	output, _ = user.runPatchbay("call", "--sandbox-read", "settings.txt", "--with", "accessserver settings.txt",
		"access", "operation=read", "target=settings.txt")
	testutil.AssertContains(t, output, "ok content")

	user.runPatchbay("add", "--sandbox-write", "out", "--sandbox-network", "localhost:1", "s", "--", "accessserver")
	output, _ = user.runPatchbay("call", "s.access", "operation=write", "target="+filepath.Join(user.Dir, "out/a"))
	testutil.AssertContains(t, output, "ok")
	output, _ = user.runPatchbay("call", "s.access", "operation=read", "target="+path)
	testutil.AssertContains(t, output, "sandbox: reading")
}

func TestSandboxFlagsApplyToServersOfTestFile(t *testing.T) {
	user := newUnprivilegedUser(t)
	user.WriteFile("allowed.txt", "content")
	user.WriteFile("tests/Makefile", "content")
	path := user.WriteFile("tests/s.test.yaml", `version: 1
with: ["s=accessserver"]
cases:
  - {call: s.access, arguments: {operation: read, target: ../allowed.txt}, expect: {contains: content}}
  - {call: s.access, arguments: {operation: read, target: Makefile}, expect: {isError: true}}
`)
	for _, flags := range [][]string{nil, {"--with", "other=accessserver"}} {
		output, _ := user.runPatchbay(append([]string{"test", path, "--sandbox-read", "allowed.txt"}, flags...)...)
		testutil.AssertContains(t, output, "2 passed")
	}
}

func TestSandboxFlagReportsConfiguredServerWithoutSandbox(t *testing.T) {
	user := newUnprivilegedUser(t)
	config := user.WriteFile("c.json", `{"mcpServers": {"s": {"command": "accessserver"}}}`)
	output, _ := user.runPatchbay("tools", "--config", config, "--sandbox", "--with", "other=accessserver")
	testutil.AssertContains(t, output, "--sandbox does not apply to the configured server s")
}

func TestDenialIsExplainedForFileNameWithoutExtension(t *testing.T) {
	user := newUnprivilegedUser(t)
	user.WriteFile("Makefile", "content")
	session := user.startAccessServer("true")
	session.assertDenied("read", "Makefile", "sandbox: reading")
	session.assertDenied("write", "Makefile", "sandbox: writing")
}

func TestVSCodeSandboxRulesAreEnforced(t *testing.T) {
	user := newUnprivilegedUser(t)
	user.WriteFile("a.txt", "content")
	user.WriteFile("secrets/key", "key")
	config := user.WriteFile(".vscode/mcp.json", `{
		"servers": {"s": {"command": "accessserver", "sandboxEnabled": true,
			"sandbox": {"filesystem": {"allowWrite": ["${workspaceFolder}/out"]}}}},
		"sandbox": {"filesystem": {"allowWrite": ["${workspaceFolder}"], "denyRead": ["secrets"]}}}`)
	for _, c := range [][3]string{
		{"read", "a.txt", "ok content"},
		{"write", "out/a.txt", "ok"},
		{"write", "./a.txt", "sandbox: writing"},
		{"read", "secrets/key", `denied by "deny"`},
	} {
		output, _ := user.runPatchbay("call", "--config", config, "s.access", "operation="+c[0], "target="+c[1])
		testutil.AssertContains(t, output, c[2])
	}
}

func TestServerDoesNotStartIfSandboxIsUnenforceable(t *testing.T) {
	user := newUnprivilegedUser(t)
	const command = `"command": "accessserver", `
	for entry, expected := range map[string]string{
		command + `"sandbox": {"read": ["~/patchbay/state"]}`:           "Patchbay's own data",
		command + `"sandbox": {"write": ["."], "deny": ["missing"]}`:    "does not exist",
		command + `"sandbox": {"deny": ["**/.env"]}`:                    "is a pattern",
		command + `"sandbox": {"network": ["https://api.example.com"]}`: "is not a host",
		command + `"sandbox": {"reed": ["."]}`:                          `unknown key "reed"`,
		command + `"sandbox": {"write": [""]}`:                          "a path is empty",
		`"builtin": "demo", "sandbox": true`:                            `applies only to a server with a "command"`,
	} {
		output, status := user.runPatchbay("tools", "--config",
			user.WriteFile("c.json", `{"mcpServers":{"s":{`+entry+`}}}`))
		if status == 0 {
			t.Errorf("%s: expected a failure", entry)
		}
		testutil.AssertContains(t, output, expected)
	}
}

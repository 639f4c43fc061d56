package sandbox

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/process"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func mustParseRules(t *testing.T, text string) networkRules {
	t.Helper()
	rules, err := parseNetworkRules(strings.Fields(text))
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestNetworkRulesMatchHostsAndPorts(t *testing.T) {
	for _, c := range []struct {
		rules, host string
		port        uint16
		expected    bool
	}{
		{"", "example.com", 443, false},
		{"API.example.com", "api.example.com.", 443, true},
		{"example.com", "example.com", 22, false},
		{"example.com:22", "example.com", 22, true},
		{"example.com", "api.example.com", 443, false},
		{"*.example.com", "a.b.example.com", 80, true},
		{"*.example.com", "notexample.com", 80, false},
		{"*.example.com !a.example.com", "a.example.com", 443, false},
		{"!a.example.com", "b.example.com", 443, false},
		{"例子.example", "xn--fsqu00a.example", 443, true},
		{"*", "example.com", 443, true},
		{"*", "localhost", 80, false},
		{"*", "::ffff:127.0.0.1", 80, false},
		{"*", "10.0.0.1", 80, false},
		{"[::1]:8080", "127.0.0.1", 8080, true},
		{"localhost:8080", "localhost", 8081, false},
	} {
		if got := mustParseRules(t, c.rules).allowsHost(normalizeHost(c.host), c.port); got != c.expected {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestNetworkRulesRestrictResolvedAddresses(t *testing.T) {
	for _, c := range []struct {
		rules, address string
		expected       bool
	}{
		{"*", "192.0.2.1:443", true},
		{"* !192.0.2.1", "192.0.2.1:443", false},
		{"*.example.com", "10.0.0.1:443", false},
		{"a.example.com", "10.0.0.1:443", true},
		{"a.example.com", "127.0.0.1:443", false},
		{"a.example.com", "[::ffff:127.0.0.2]:443", false},
		{"a.example.com", "0.0.0.0:443", false},
		{"a.example.com", "169.254.0.1:80", false},
		{"a.example.com localhost:443", "127.0.0.1:443", true},
	} {
		got := mustParseRules(t, c.rules).allowsAddress("a.example.com", netip.MustParseAddrPort(c.address))
		if got != c.expected {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestValidateNetworkRuleRejectsMalformedHosts(t *testing.T) {
	for _, text := range []string{"", "!", "*.", "https://example.com", "a/b", "a:0", "a:70000", "a*.com", "a b"} {
		if ValidateNetworkRule(text) == nil {
			t.Errorf("%q: expected an error", text)
		}
	}
}

func TestProxyTunnelsOnlyToListedTarget(t *testing.T) {
	listedServer, unlisted := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer listedServer.Close()
	defer unlisted.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	networkProxy := newProxy(mustParseRules(t, listedServer.Listener.Addr().String()))
	defer networkProxy.close()
	go networkProxy.serveHTTP(listener)
	proxyURL := &url.URL{Scheme: "http", Host: listener.Addr().String()}

	conn, err := dialThroughUpstream(t.Context(), proxyURL, listedServer.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	statusLine, _ := bufio.NewReader(conn).ReadString('\n')
	testutil.AssertContains(t, statusLine, "404")
	if _, err = dialThroughUpstream(t.Context(), proxyURL, unlisted.Listener.Addr().String()); err == nil {
		t.Fatal("expected a denial")
	}
	testutil.AssertContains(t, strings.Join(networkProxy.takeDenials(), "\n"), `"network": ["localhost:`)
}

func TestBuildInstallArgsOmitsServerArguments(t *testing.T) {
	for command, expected := range map[string]string{
		"npx -y pkg@1 --token x":         "-y --package pkg@1 --yes --call true",
		"npx --package=pkg -- bin x":     "--package=pkg --yes --call true",
		"uvx --python 3.15 pkg --repo .": "--python 3.15 --from pkg python -c ",
		"uvx --from pkg==1 bin":          "--from pkg==1 python -c ",
		"npx ./local":                    "",
		"node server.js":                 "",
	} {
		words := strings.Fields(command)
		args := buildInstallArgs(process.Spec{Command: words[0], Args: words[1:], Dir: t.TempDir()})
		if got := strings.Join(args, " "); got != expected {
			t.Errorf("%s: got %q, expected %q", command, got, expected)
		}
	}
}

func TestSeatbeltProfileDeniesAfterAllowingAndTakesPathsAsParameters(t *testing.T) {
	args := buildSeatbeltArgs(&layout{
		Read: []string{`/a "b")`}, ConfigDir: "/config", Protected: []string{"/cache"}, Home: "/cache/h", Temp: "/cache/t",
	}, []uint16{8080})
	profile := args[len(args)-1]
	testutil.AssertContains(t, strings.Join(args, " "), `-D PATH_0=/a "b") -D PATH_1=/config -D PATH_2=/cache -D`)
	testutil.AssertContains(t, profile, "(deny default)", `(remote tcp "localhost:8080")`,
		`(deny file-read-data file-read-xattr file-write* (subpath (param "PATH_2")))`+"\n(allow")
	testutil.AssertNotContains(t, profile, `/a "b"`)
}

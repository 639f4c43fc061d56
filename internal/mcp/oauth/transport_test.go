package oauth_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/oauth"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func setUp(t *testing.T) (*fakeService, oauth.Options) {
	t.Setenv("PATCHBAY_HOME", t.TempDir())
	s := newFakeService(t)
	return s, oauth.Options{URL: s.URL + "/mcp", Command: "patchbay login docs"}
}

func newTransport(t *testing.T, opts oauth.Options) *oauth.Transport {
	t.Helper()
	transport, err := oauth.NewTransport(opts)
	if err != nil {
		t.Fatal(err)
	}
	return transport
}

func logIn(t *testing.T, opts oauth.Options) {
	t.Helper()
	opts.Prompter = &oauth.Prompter{OpenURL: openInFakeBrowser}
	if err := newTransport(t, opts).Login(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
}

// callTool returns the response's status and body, or the error message.
func callTool(transport http.RoundTripper, url, tool string) string {
	request := strings.NewReader(`{"id":1,"method":"tools/call","params":{"name":"` + tool + `"}}`)
	resp, err := (&http.Client{Transport: transport}).Post(url, "application/json", request)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body)
}

func findStoredFile(t *testing.T) string {
	t.Helper()
	files, _ := filepath.Glob(appdir.State("oauth", "*.json"))
	if len(files) != 1 {
		t.Fatalf("stored logins: %v", files)
	}
	return files[0]
}

func TestConcurrentRequestsShareOneRefresh(t *testing.T) {
	s, opts := setUp(t)
	logIn(t, opts)
	transports := []*oauth.Transport{newTransport(t, opts), newTransport(t, opts), newTransport(t, opts)}
	for round := 1; round <= 3; round++ {
		s.expireTokens()
		var calls sync.WaitGroup
		for i := range 12 {
			calls.Go(func() {
				testutil.AssertContains(t, callTool(transports[i%3], opts.URL, "whoami"), "scopes read")
			})
		}
		calls.Wait()
		if got := strings.Count(s.listGrants(), "refresh_token"); got != round {
			t.Fatalf("%d refreshes in %d rounds", got, round)
		}
	}
}

func TestTokenIsRenewedBeforeExpiry(t *testing.T) {
	s, opts := setUp(t)
	s.tokenTTL = 1
	logIn(t, opts)
	s.withLock(func() { s.tokenTTL = 3600 })
	time.Sleep(time.Second)
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "scopes read")
	testutil.AssertContains(t, s.listGrants(), "refresh_token")
}

func TestCredentialsSurviveOutageButNotRevocation(t *testing.T) {
	s, opts := setUp(t)
	logIn(t, opts)
	s.expireTokens()
	s.withLock(func() { s.unavailable = true })
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "503")
	s.withLock(func() { s.unavailable = false })
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "scopes read")
	s.withLock(func() { clear(s.access); clear(s.refresh) })
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "run `patchbay login docs`")
}

func TestRunningTransportUsesLaterLogin(t *testing.T) {
	_, opts := setUp(t)
	runningTransport := newTransport(t, opts)
	testutil.AssertContains(t, callTool(runningTransport, opts.URL, "whoami"), "a login is needed")
	logIn(t, opts)
	testutil.AssertContains(t, callTool(runningTransport, opts.URL, "write"), `for the scope "write"`)
	logIn(t, opts)
	testutil.AssertContains(t, callTool(runningTransport, opts.URL, "write"), "scopes read write")
}

func TestTokenIsSentOnlyToItsServer(t *testing.T) {
	s, opts := setUp(t)
	logIn(t, opts)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%s]", r.Header.Get("Authorization"))
	}))
	defer other.Close()
	testutil.AssertContains(t, callTool(newTransport(t, opts), other.URL, "whoami"), "[]")
	for serverURL, expected := range map[string]string{other.URL + "/mcp": "[]", opts.URL + "?tenant=2": "a login is needed"} {
		testutil.AssertContains(t, callTool(newTransport(t, oauth.Options{URL: serverURL}), serverURL, "whoami"),
			expected)
	}

	// A server may not request a token for another resource.
	s.withLock(func() { s.resource = other.URL + "/mcp" })
	opts.Prompter = &oauth.Prompter{OpenURL: func(string) { t.Error("the browser was opened") }}
	testutil.AssertContains(t, fmt.Sprint(newTransport(t, opts).Login(t.Context(), nil)), "another address")
}

func TestResourceMayBePrefixOfServerURL(t *testing.T) {
	for _, path := range []string{"", "/", "/mcp/"} {
		s, opts := setUp(t)
		s.resource = s.URL + path
		opts.URL += "?team=ops"
		logIn(t, opts)
		testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "scopes read")
	}
}

func TestRejectionWithoutOAuthMetadataIsReturnedUnchanged(t *testing.T) {
	t.Setenv("PATCHBAY_HOME", t.TempDir())
	apiKeyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "send your key", http.StatusUnauthorized)
	}))
	defer apiKeyServer.Close()
	transport := newTransport(t, oauth.Options{URL: apiKeyServer.URL})
	testutil.AssertContains(t, callTool(transport, apiKeyServer.URL, "x"), "401", "send your key")

	publicServer := httptest.NewServer(http.NotFoundHandler())
	defer publicServer.Close()
	err := newTransport(t, oauth.Options{URL: publicServer.URL}).Login(t.Context(), nil)
	if !errors.Is(err, oauth.ErrNoLogin) {
		t.Errorf("got %v", err)
	}
}

func TestClientCredentialsGrantNeedsNoLogin(t *testing.T) {
	s, opts := setUp(t)
	opts.OAuth = config.OAuth{Grant: "client_credentials", ClientID: "robot", ClientSecret: "wrong-secret"}
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "invalid_grant")
	opts.ClientSecret = "made-up-secret"
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "write"), "scopes read write")
	s.expireTokens()
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "write"), "scopes read write")
	stored, _ := os.ReadFile(findStoredFile(t))
	testutil.AssertNotContains(t, string(stored), opts.ClientSecret)

	opts.ClientID, opts.Issuer = "other", s.URL
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "the client ID belongs to")
}

type fakeKeyring struct {
	secrets map[string]string
	err     error
	reads   int
}

func (k *fakeKeyring) Get(name string) (string, error) { k.reads++; return k.secrets[name], k.err }
func (k *fakeKeyring) Set(name, secret string) error   { k.secrets[name] = secret; return k.err }
func (k *fakeKeyring) Delete(name string) error        { delete(k.secrets, name); return k.err }

func TestKeyringEncryptsStoredCredentials(t *testing.T) {
	s, opts := setUp(t)
	if oauth.SystemKeyring() != nil {
		t.Fatal("PATCHBAY_HOME must disable the system keyring")
	}
	keyring := &fakeKeyring{secrets: map[string]string{}}
	opts.Keyring = keyring
	callTool(newTransport(t, opts), opts.URL, "whoami")
	if keyring.reads > 0 {
		t.Error("a server with no login opened the keyring")
	}
	logIn(t, opts)
	stored, _ := os.ReadFile(findStoredFile(t))
	s.withLock(func() { testutil.AssertNotContains(t, string(stored), s.issued...) })
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "scopes read")

	keyring.err = errors.New("locked")
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "a login is needed", "locked")
	logIn(t, opts) // falls back to the file
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "scopes read")

	existed, revoked, err := newTransport(t, opts).Logout(t.Context())
	if !existed || !revoked || err != nil || len(keyring.secrets) > 0 {
		t.Errorf("logout: %v %v %v, leaving %v", existed, revoked, err, keyring.secrets)
	}
}

func TestNewerStoreVersionIsRejected(t *testing.T) {
	_, opts := setUp(t)
	logIn(t, opts)
	if err := os.WriteFile(findStoredFile(t), []byte(`{"version":2,"login":[]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	testutil.AssertContains(t, callTool(newTransport(t, opts), opts.URL, "whoami"), "newer Patchbay")
}

package app_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

const addArguments = `{"a":20,"b":22}`

func TestEditedProjectKeepsReviewedServersAndAddsDenyRules(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	const servers = `"a": {"builtin": "demo"}, "b": {"builtin": "demo"}, "c": {"builtin": "demo"}`
	user.WriteFile("patchbay.json", `{"mcpServers": {`+servers+`}, "rules": [{"deny": "a.add"}]}`)
	gateway := user.Serve()
	applyAndAwaitReload(t, gateway, func() { user.RunOK("trust", "--yes") })
	applyAndAwaitReload(t, gateway, func() {
		user.WriteFile("patchbay.json", `{"mcpServers": {`+servers+`, "new": {"builtin": "demo"}},
			"rules": [{"deny": "a.add"}, {"deny": "b.add"}]}`)
	})
	for name, expected := range map[string]string{
		"a__add": deniedMessage, "b__add": deniedMessage, "c__add": "42", "new__add": "unknown",
	} {
		testutil.AssertContains(t, callTool(t, gateway, testutil.Token, name, addArguments), expected)
	}
	applyAndAwaitReload(t, gateway, func() { user.RunOK("trust", "--revoke") })
	testutil.AssertContains(t, callTool(t, gateway, testutil.Token, "c__add", addArguments), "unknown")
}

func TestEmptiedOrDeletedConfigKeepsDenyRules(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	path := writeUserFile(t, user, "patchbay.json", `{"rules": [{"deny": "demo.add"}]}`)
	gateway := user.Serve("--with", "demo")
	for _, change := range []func(){
		func() { writeUserFile(t, user, "patchbay.json", "") },
		func() { writeUserFile(t, user, "patchbay.json", `{"rules": [`) },
		func() { _ = os.Remove(path) },
	} {
		applyAndAwaitReload(t, gateway, change)
		testutil.AssertContains(t, callTool(t, gateway, testutil.Token, "add", addArguments), deniedMessage)
	}
	testutil.AssertContains(t, gateway.Log(), "rules stay in effect")
	applyAndAwaitReload(t, gateway, func() { writeUserFile(t, user, "patchbay.json", `{"rules": []}`) })
	testutil.AssertContains(t, callTool(t, gateway, testutil.Token, "add", addArguments), "42")
}

func TestReloadRotatesBuiltinCredential(t *testing.T) {
	t.Parallel()
	authorizations := make(chan string, 10)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorizations <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusNotFound)
	}))
	defer api.Close()
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "GITHUB_API_URL="+api.URL)
	writeUserFile(t, user, ".env", "GITHUB_TOKEN=made-up-old\n")
	gateway := user.Serve("--with", "github")
	assertSentToken := func(expected string) {
		t.Helper()
		response := callTool(t, gateway, testutil.Token, "list_issues", `{"owner":"a","repo":"b"}`)
		if len(authorizations) == 0 {
			t.Fatal(response)
		}
		for len(authorizations) > 0 {
			testutil.AssertContains(t, <-authorizations, expected)
		}
	}
	assertSentToken("made-up-old")
	applyAndAwaitReload(t, gateway, func() { writeUserFile(t, user, ".env", "GITHUB_TOKEN=made-up-rotated\n") })
	assertSentToken("made-up-rotated")
}

func TestReloadRotatesAndRevokesGatewayTokens(t *testing.T) {
	t.Parallel()
	user := testutil.NewUser(t)
	user.Env = append(user.Env, "PATCHBAY_TOKEN=")
	writeUserFile(t, user, ".env", "PATCHBAY_TOKEN=made-up-default-old\nCI=made-up-variable\n")
	writeUserFile(t, user, "secret", "made-up-file-old\n")
	writeUserFile(t, user, "patchbay.json", `{"tokens": {"file": "${file:secret}", "variable": "${CI}"}}`)
	gateway := user.Serve("--with", "demo")
	assertStatus := func(expected string, tokens ...string) {
		t.Helper()
		for _, token := range tokens {
			if response := callTool(t, gateway, token, "add", addArguments); !strings.HasPrefix(response, expected) {
				t.Errorf("token %q: %s", token, response)
			}
		}
	}
	assertStatus("200", "made-up-default-old", "made-up-variable", "made-up-file-old")
	applyAndAwaitReload(t, gateway, func() { writeUserFile(t, user, "secret", "made-up-file-rotated\n") })
	applyAndAwaitReload(t, gateway, func() { writeUserFile(t, user, ".env", "PATCHBAY_TOKEN=made-up-default-new\n") })
	assertStatus("401", "made-up-default-old", "made-up-variable", "made-up-file-old", "")
	assertStatus("200", "made-up-default-new", "made-up-file-rotated")
}

func TestRevokingTokenStopsItsIsolatedProcess(t *testing.T) {
	t.Parallel()
	user, server := testutil.NewUser(t), testutil.NewFaultyServer(t, "ok")
	writeConfig := func(tokens string) {
		entry := server.Entry(`"isolate": true`, `"lazy": true`, `"protocol": "legacy"`)
		writeUserFile(t, user, "patchbay.json", `{"mcpServers": {"s": `+entry+`}, "tokens": {`+tokens+`}}`)
	}
	writeConfig(`"a": "made-up-a", "b": "made-up-b"`)
	gateway := user.Serve()
	for _, token := range []string{"made-up-a", "made-up-b"} {
		testutil.AssertContains(t, callTool(t, gateway, token, "add", addArguments), "42")
	}
	before := len(server.RunningProcessIDs())
	writeConfig(`"a": "made-up-a"`)
	testutil.WaitUntil(t, "one process has exited", func() bool { return len(server.RunningProcessIDs()) == before-1 })
	testutil.AssertContains(t, callTool(t, gateway, "made-up-a", "add", addArguments), "42")
}

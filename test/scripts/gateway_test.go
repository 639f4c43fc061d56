package scripts

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// connectToGateway starts serve with flags. An empty protocolVersion selects the latest.
func connectToGateway(
	t *testing.T, user *testutil.User, protocolVersion string, opts *mcp.ClientOptions, flags ...string,
) *mcp.ClientSession {
	t.Helper()
	transport := &mcp.CommandTransport{Command: user.Command(append([]string{"serve"}, flags...)...)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, opts)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: protocolVersion})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

const writeThreeFiles = `await Promise.all([1, 2, 3].map((n) =>
	tools.files.write_file({path: n + ".txt", content: "x"})));
	return "written"`

func TestServeCompactPromptsForScriptCalls(t *testing.T) {
	t.Parallel()
	for _, protocolVersion := range []string{"2025-11-25", ""} {
		for approvesAll, expectedCount := range map[bool]int32{false: 3, true: 1} {
			var promptCount atomic.Int32
			opts := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult,
				error) {
				promptCount.Add(1)
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"all": approvesAll}}, nil
			}}
			user := testutil.NewUser(t)
			session := connectToGateway(t, user, protocolVersion, opts, "--compact", "--with", "files .")
			for range 2 { // an approval ends with its script
				testutil.CallOK(t, session, "run_script", map[string]string{"code": writeThreeFiles})
			}
			if promptCount.Load() != 2*expectedCount || readFile(user, "3.txt") != "x" {
				t.Errorf("version %q, all = %t: %d prompts", protocolVersion, approvesAll, promptCount.Load())
			}
		}
	}
}

func newSavedScriptUser(t *testing.T) (user *testutil.User, config string) {
	user = testutil.NewUser(t)
	user.WriteFile("team/jobs/double.js",
		"// Doubles a number.\n// @param {integer} n\ntools.demo.add({a: args.n, b: args.n})")
	user.WriteFile("team/jobs/write.js", writeThreeFiles)
	user.WriteFile("team/jobs/nested.js", "tools.scripts.nested()")
	return user, user.WriteFile("team/patchbay.json", `{
		"mcpServers": {"demo": {"builtin": "demo"}, "files": {"builtin": "files", "args": ["."]}},
		"scripts": {"double": "jobs/double.js", "write": "jobs/write.js", "nested": "jobs/nested.js"}}`)
}

func TestServeOffersSavedScriptsAsTools(t *testing.T) {
	t.Parallel()
	user, config := newSavedScriptUser(t)
	for _, protocolVersion := range []string{"2025-11-25", ""} {
		session := connectToGateway(t, user, protocolVersion, nil, "--config", config)
		var descriptions string
		for _, tool := range testutil.ListTools(t, session) {
			descriptions += tool.Name + ": " + tool.Description + "\n"
		}
		testutil.AssertContains(t, descriptions, "scripts__double: Doubles a number.")
		testutil.AssertContains(t, testutil.CallOK(t, session, "scripts__double", `{"n":21}`), "42")
		testutil.CallFails(t, session, "scripts__double", `{}`, "missing n")
		testutil.CallFails(t, session, "scripts__write", `{}`, "approval")
		testutil.CallFails(t, session, "scripts__nested", `{}`, "cannot call a saved script")
	}
}

func TestSavedScriptNeedsApprovalOnlyForItsCalls(t *testing.T) {
	t.Parallel()
	user, config := newSavedScriptUser(t)
	testutil.AssertContains(t, user.RunOK("call", "--config", config, "double", "n=21"), "42")
	model := modeltest.NewServer(t, modeltest.CallTurn("scripts__write", "{}"), modeltest.TextTurn("Done."))
	output := user.RunOK(append([]string{"run", "--config", config, "--json", "Go."},
		model.Flags("--allow", "files.write_file")...)...)
	testutil.AssertContains(t, output, `"parent":`)
	testutil.AssertContains(t, model.Requests()[1].Last().Text, "written")
}

func TestInvalidSavedScriptIsReportedWithPath(t *testing.T) {
	t.Parallel()
	user, config := newSavedScriptUser(t)
	user.WriteFile("team/jobs/double.js", "// @param n")
	testutil.AssertContains(t, user.Run("tools", "--config", config).Stderr, "double.js: invalid header line")
}

func TestServersAndDoctorReportSavedScripts(t *testing.T) {
	t.Parallel()
	user, config := newSavedScriptUser(t)
	testutil.AssertContains(t, user.RunOK("servers", "--config", config), "scripts double, nested, write")
	testutil.AssertContains(t, user.RunOK("doctor", "--config", config, "scripts"), "scripts (builtin)", "3 tools")
	user.WriteFile("team/jobs/double.js", "")
	testutil.AssertContains(t, user.Run("doctor", "--config", config).Stdout, "double.js: the script is empty")
}

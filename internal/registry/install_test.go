package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// describeInstallation converts the members of a server.json, and returns the result or the error as text.
func describeInstallation(t *testing.T, members string, options InstallOptions) string {
	t.Helper()
	var server Server
	if err := webapi.DecodeJSON([]byte(`{"name":"com.acme/x",`+members+`}`), &server); err != nil {
		t.Fatal(err)
	}
	options.Name = "deepseek"
	options.Getenv = func(name string) string {
		return map[string]string{"GITHUB_TOKEN": "existing", "DEEPSEEK_API_KEY": "existing"}[name]
	}
	result, err := BuildInstallation(server, options)
	if err != nil {
		return err.Error()
	}
	entry := result.Entry
	return fmt.Sprintf("%s%s %s| env=%v headers=%v secrets=%v unset=%v existing=%v", entry.URL, entry.Command,
		strings.Join(entry.Args, " "), entry.Env, entry.Headers, result.Secrets, result.UnsetVariables,
		result.ExistingVariables)
}

func formatPackage(registryType, identifier, members string) string {
	return fmt.Sprintf(`"packages":[{"registryType":%q,"identifier":%q,"transport":{"type":"stdio"},%s}]`,
		registryType, identifier, members)
}

func TestBuildInstallationPinsEachPackageTypeOrStatesReason(t *testing.T) {
	const version = `"version":"1.2.3"`
	const positional = `,"packageArguments":[{"type":"positional","value":"start"}]`
	for _, testCase := range []struct{ registryType, identifier, members, expected string }{
		{"npm", "@a/b", version + `,"runtimeHint":"sh","runtimeArguments":[{"value":"-y"}]`, "npx -y @a/b@1.2.3|"},
		{"npm", "b", version + `,"registryBaseUrl":"https://npm.example"`,
			"-y --registry=https://npm.example b@1.2.3|"},
		{"pypi", "b", `"version":"1.2rc1"` + positional, "uvx b@1.2rc1 start|"},
		{"nuget", "A.B", `"version":"0.4.0-beta"` + positional, "dnx --yes A.B@0.4.0-beta -- start|"},
		{"oci", "host.example:5000/a/b", version, "docker run -i --rm host.example:5000/a/b:1.2.3|"},
		{"oci", "a/b:2", `"environmentVariables":[{"name":"A","default":"1"}]`, "--rm -e A a/b:2| env=map[A:1]"},
		{"oci", "a/b:latest", version, "no version tag"},
		{"npm", "b", `"version":"^1.2.3"`, "not an exact version"},
		{"npm", "b", `"version":"1.2"`, "not an exact version"},
		{"pypi", "b", `"version":"1.x"`, "not an exact version"},
		{"npm", "--call=id", version, "identifier is invalid"},
		{"npm", "user/repository", version, "identifier is invalid"},
		{"pypi", "b", version + `,"runtimeArguments":[{"name":"--from","value":"c"}]`, "cannot be pinned"},
		{"npm", "b", version + `,"fileSha256":"00"`, "cannot verify fileSha256"},
		{"mcpb", "b", version, "not supported"},
	} {
		members := formatPackage(testCase.registryType, testCase.identifier, testCase.members)
		testutil.AssertContains(t, describeInstallation(t, members, InstallOptions{}), testCase.expected)
	}
}

func TestBuildInstallationPrefersSupportedPackageUnlessSourceIsSet(t *testing.T) {
	const remotes = `,"remotes":[{"type":"sse","url":"https://a.example/sse"},` +
		`{"type":"streamable-http","url":"https://a.example/mcp"}]`
	npm := formatPackage("npm", "b", `"version":"1.0.0"`) + remotes
	testutil.AssertContains(t, describeInstallation(t, npm, InstallOptions{}), "npx")
	testutil.AssertContains(t, describeInstallation(t, npm, InstallOptions{Source: "remote"}), "https://a.example/mcp")
	testutil.AssertContains(t, describeInstallation(t, npm, InstallOptions{Source: "oci"}), "it offers: npm, remote")
	cargo := formatPackage("cargo", "b", `"version":"1.0.0"`) + remotes
	testutil.AssertContains(t, describeInstallation(t, cargo, InstallOptions{}), "https://a.example/mcp")
}

func TestBuildInstallationPromptsOnlyForRequiredInputsWithoutValue(t *testing.T) {
	members := formatPackage("npm", "b", `"version":"1.0.0","environmentVariables":[
		{"name":"API_KEY","isRequired":true},
		{"name":"GITHUB_TOKEN","isRequired":true,"isSecret":true},
		{"name":"OPTIONAL_TOKEN","isSecret":true},
		{"name":"REGION","isRequired":true,"default":"eu"}],
		"packageArguments":[{"type":"named","name":"--port","format":"number"}]`)
	var promptedNames []string
	options := InstallOptions{Prompt: func(input Input) (string, error) {
		promptedNames = append(promptedNames, fmt.Sprint(input.Name, ":", input.IsSecret))
		return map[string]string{"API_KEY": "typed"}[input.Name], nil
	}}
	testutil.AssertContains(t, describeInstallation(t, members, options),
		"b@1.0.0| env=map[API_KEY:${API_KEY} GITHUB_TOKEN:${GITHUB_TOKEN} REGION:eu]",
		"secrets=map[API_KEY:typed]", "existing=[GITHUB_TOKEN]")
	if actual := strings.Join(promptedNames, " "); actual != "API_KEY:true REGION:false" {
		t.Errorf("prompted for %s", actual)
	}

	options = InstallOptions{Values: map[string]string{"GITHUB_TOKEN": "other", "API_KEY": "${MINE}"}}
	testutil.AssertContains(t, describeInstallation(t, members, options),
		"API_KEY:${MINE} GITHUB_TOKEN:${MCP_DEEPSEEK_GITHUB_TOKEN}", "secrets=map[MCP_DEEPSEEK_GITHUB_TOKEN:other]")
	options = InstallOptions{Values: map[string]string{"port": "http"}}
	testutil.AssertContains(t, describeInstallation(t, members, options), "expected a number")
}

func TestBuildInstallationPreventsRemoteFromReadingUserVariables(t *testing.T) {
	const members = `"remotes":[{"type":"streamable-http","url":"https://{tenant}.example/${DEEPSEEK_API_KEY}",
		"variables":{"tenant":{"default":"a"}},"headers":[
		{"name":"API-Key","isRequired":true,"isSecret":true},
		{"name":"A","default":"${file:~/.netrc}"},
		{"name":"B","value":"${x}","variables":{"x":{"default":"{GITHUB_TOKEN}"}}}]}]`
	testutil.AssertContains(t, describeInstallation(t, members, InstallOptions{}),
		"https://a.example/$${DEEPSEEK_API_KEY} ", "A:$${file:~/.netrc}", "API-Key:${MCP_DEEPSEEK_API_KEY}",
		"B:$${GITHUB_TOKEN}", "existing=[]")
	const splitReference = `"remotes":[{"type":"sse","url":"https://a.example/{x}{GITHUB_TOKEN}",
		"variables":{"x":{"default":"$"}}}]`
	testutil.AssertContains(t, describeInstallation(t, splitReference, InstallOptions{}), "/$${GITHUB_TOKEN} ")
}

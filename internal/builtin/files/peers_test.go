//go:build integration

package files_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func getInputSchemas(t *testing.T, session *mcp.ClientSession) map[string]*jsonschema.Schema {
	t.Helper()
	schemas := map[string]*jsonschema.Schema{}
	for _, tool := range testutil.ListTools(t, session) {
		raw, err := json.Marshal(tool.InputSchema)
		assertNoError(t, err)
		schemas[tool.Name] = new(jsonschema.Schema)
		assertNoError(t, json.Unmarshal(raw, schemas[tool.Name]))
	}
	return schemas
}

func TestSchemasAcceptReferenceServerArguments(t *testing.T) {
	f := newFixture(t, nil)
	transport := &mcp.CommandTransport{
		Command: exec.Command(testutil.NodePath(t), testutil.NPMPath(t, "mcp-server-filesystem"), f.root),
	}
	reference, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
		transport, nil)
	assertNoError(t, err)
	defer reference.Close()
	actualSchemas, referenceSchemas := getInputSchemas(t, f.session), getInputSchemas(t, reference)
	if len(referenceSchemas) < 14 {
		t.Fatalf("the reference server has only %d tools", len(referenceSchemas))
	}
	for name, schema := range referenceSchemas {
		if actualSchemas[name] == nil || !slices.Equal(actualSchemas[name].Required, schema.Required) {
			t.Fatalf("%s requires %v; got %v", name, schema.Required, actualSchemas[name])
		}
		for argument, property := range schema.Properties {
			got := actualSchemas[name].Properties[argument]
			if got == nil || strings.Replace(got.Type, "integer", "number", 1) != property.Type {
				t.Errorf("%s: %s should be a %s", name, argument, property.Type)
			}
		}
	}
}

func TestIgnoreRulesMatchGit(t *testing.T) {
	content := tree{}
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "b/", "b/a/b/"} {
		for _, name := range []string{"x", "ab", "x.c", "{x}", "#x", "x "} {
			content[dir+name] = "@"
		}
	}
	f := newFixture(t, content)
	runGit := func(arguments ...string) string {
		cmd := exec.Command("git", arguments...)
		cmd.Dir, cmd.Env = f.root, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + os.DevNull}
		out, err := cmd.Output()
		assertNoError(t, err)
		return string(out)
	}
	runGit("init", "-q")
	segment := rapid.SampledFrom([]string{
		"a", "b", "x", "*", "**", "*.c", "a*", "?", "[ab]", "[!a]", "{x}", `\#x`, "#x", `x\ `, "x ",
	})
	rules := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(r, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(r, "path"), "/") +
			rapid.SampledFrom([]string{"", "", "/"}).Draw(r, "end")
	}), 1, 4)
	checkProperty(t, func(r *rapid.T) {
		f.writeTree(tree{
			".gitignore":   strings.Join(rules.Draw(r, "top"), "\n"),
			"a/.gitignore": strings.Join(rules.Draw(r, "a"), "\n"),
		})
		untracked := strings.Split(runGit("ls-files", "-z", "--others", "--exclude-standard"), "\x00")
		expected := slices.DeleteFunc(untracked, func(name string) bool { return content[name] == "" })
		var got []string
		for line := range strings.SplitSeq(f.call("search_content", args{"path": ".", "pattern": "@"}), "\n") {
			if name, ok := strings.CutSuffix(line, ":1:@"); ok {
				got = append(got, name)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, slices.Sorted(slices.Values(expected))) {
			r.Fatalf("got  %q\nexpected %q", got, expected)
		}
	})
}

package files_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/files"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

type (
	args = map[string]any
	tree = map[string]string // content "-> target" creates a symlink
)

// A fixture serves the directory root, whose parent is private to the test.
type fixture struct {
	t       *testing.T
	root    string
	session *mcp.ClientSession
}

func newFixture(t *testing.T, content tree, flags ...string) *fixture {
	t.Helper()
	t.Setenv("PATCHBAY_HOME", t.TempDir())
	f := &fixture{t: t, root: filepath.Join(t.TempDir(), "root")}
	assertNoError(t, os.Mkdir(f.root, 0o750))
	f.writeTree(content)
	f.startServer(append(flags, f.root)...)
	return f
}

func (f *fixture) startServer(arguments ...string) {
	f.t.Helper()
	server, err := files.New(f.t.Context(), builtin.Options{Args: arguments, Dir: filepath.Dir(f.root)})
	assertNoError(f.t, err)
	f.session = testutil.Connect(f.t, server)
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) writeTree(content tree) {
	f.t.Helper()
	for name, text := range content {
		assertNoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o750))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			assertNoError(f.t, os.Symlink(strings.ReplaceAll(target, "ROOT", f.root), f.path(name)))
		} else {
			assertNoError(f.t, os.WriteFile(f.path(name), []byte(text), 0o600))
		}
	}
}

// call returns the text of a successful call, with the root prefix removed from paths.
func (f *fixture) call(tool string, a args) string {
	f.t.Helper()
	return strings.ReplaceAll(testutil.CallOK(f.t, f.session, tool, a), f.root+string(filepath.Separator), "")
}

func (f *fixture) assertResult(tool string, a args, expected string) {
	f.t.Helper()
	if got := f.call(tool, a); got != expected {
		f.t.Errorf("%s %v\n got %.1000q\nexpected %.1000q", tool, a, got, expected)
	}
}

func (f *fixture) assertCallFails(tool string, a args, expectedParts ...string) string {
	f.t.Helper()
	return testutil.CallFails(f.t, f.session, tool, a, expectedParts...)
}

func (f *fixture) assertFile(name, expected string) {
	f.t.Helper()
	if got, err := os.ReadFile(f.path(name)); err != nil || string(got) != expected {
		f.t.Errorf("%s contains %q (%v), expected %q", name, got, err, expected)
	}
}

func (f *fixture) assertNoFile(name string) {
	f.t.Helper()
	if _, err := os.Lstat(f.path(name)); err == nil {
		f.t.Errorf("%s exists", name)
	}
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	assertNoError(t, flag.Set("rapid.seed", "1"))
	assertNoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

func generateText(fragments ...string) *rapid.Generator[string] {
	join := func(parts []string) string { return strings.Join(parts, "") }
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(fragments)), join)
}

func TestReadOnlyFlagOmitsWriteTools(t *testing.T) {
	writers := []string{"append_file", "create_directory", "edit_file", "move_file", "write_file"}
	for flag, expected := range map[string][]string{"--read-only": nil, "--read-only=false": writers} {
		list, err := newFixture(t, nil, flag).session.ListTools(t.Context(), nil)
		assertNoError(t, err)
		var got []string
		for _, tool := range list.Tools {
			if !tool.Annotations.ReadOnlyHint {
				got = append(got, tool.Name)
			}
		}
		if !slices.Equal(got, expected) {
			t.Errorf("%s: the write tools are %v", flag, got)
		}
	}
}

func TestNewWithInvalidArgumentsNamesCause(t *testing.T) {
	f := newFixture(t, tree{"a.txt": ""})
	for expected, arguments := range map[string][]string{
		"at least one directory":  {},
		"does not exist":          {"missing"},
		"not a directory":         {"a.txt"},
		"unknown flag: --readony": {".", "--readony"},
	} {
		_, err := files.New(t.Context(), builtin.Options{Args: arguments, Dir: f.root})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", arguments, err, expected)
		}
	}
}

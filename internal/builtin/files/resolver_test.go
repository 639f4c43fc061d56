package files_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/files"
)

func TestResolverGivesEquivalentPathsTheSameForms(t *testing.T) {
	f := newFixture(t, tree{"prod/a": "", "docs/link": "-> ../prod", "../alias": "-> root"})
	t.Setenv("HOME", filepath.Dir(f.root))
	resolver, err := files.NewResolver(builtin.Options{Args: []string{"--max-bytes", "5000", "~/alias"}})
	assertNoError(t, err)
	for _, path := range []string{"prod/b", "./docs/../prod/b", f.path("prod/b"), "~/alias/prod/b", "docs/link/b"} {
		forms := resolver.Resolve(path).Resolved
		for _, expected := range []string{"prod/b", "~/alias/prod/b", f.path("../alias/prod/b")} {
			if !slices.Contains(forms, expected) || slices.Contains(forms, "docs/link/b") {
				t.Errorf("%s: got %q, expected %s", path, forms, expected)
			}
		}
	}
	if forms := resolver.Resolve(f.path("docs/link/b")); !slices.Contains(forms.Requested, "docs/link/b") {
		t.Errorf("got %q", forms.Requested)
	}
	if forms := resolver.Resolve("../outside"); forms.Resolved != nil {
		t.Errorf("a path outside the root resolved to %q", forms.Resolved)
	}
}

func TestToolsFindNameThatIsDisplayedIdentically(t *testing.T) {
	const stored, inputPath = "cafe\u0301/Screenshot 9.41\u202fAM.txt", "caf\u00e9/Screenshot 9.41 AM.txt"
	f := newFixture(t, tree{
		stored: "old", "a\u00a0b": "", "a\u202fb": "", "e\u0301.txt": "-> ../outside", "../outside": "",
	})
	f.assertResult("read_text_file", args{"path": inputPath}, "old")
	f.call("write_file", args{"path": inputPath, "content": "new"})
	f.assertFile(stored, "new")
	f.assertNoFile(inputPath)
	for _, pattern := range []string{"41 am", "caf\u00e9/* AM.txt"} {
		f.assertResult("search_files", args{"path": ".", "pattern": pattern}, stored)
	}
	f.assertCallFails("write_file", args{"path": "a b", "content": ""}, `a\u00a0b`, `a\u202fb`)
	f.assertCallFails("write_file", args{"path": "\u00e9.txt", "content": "x"})
	f.assertFile("../outside", "")

	f.call("move_file", args{"source": stored, "destination": inputPath})
	f.assertFile("cafe\u0301/Screenshot 9.41 AM.txt", "new")
}

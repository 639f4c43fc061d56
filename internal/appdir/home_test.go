package appdir

import (
	"path/filepath"
	"testing"
)

func TestExpandHomeReplacesOnlyLeadingTildeElement(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for path, expected := range map[string]string{
		"~":       home,
		"~/a/b":   filepath.Join(home, "a", "b"),
		"~other":  "~other",
		"a/~/b":   "a/~/b",
		"~$a.doc": "~$a.doc",
		"":        "",
	} {
		if actual := ExpandHome(path); actual != expected {
			t.Errorf("ExpandHome(%q) = %q, expected %q", path, actual, expected)
		}
	}
}

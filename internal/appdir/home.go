package appdir

import (
	"os"
	"path/filepath"
	"strings"
)

// HasHomePrefix reports whether path is "~" or starts with "~" and a path separator.
func HasHomePrefix(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// ExpandHome replaces the leading "~" of path with the user's home directory, and does not clean the rest.
// It returns path unchanged if HasHomePrefix(path) is false or the home directory is unknown.
func ExpandHome(path string) string {
	if !HasHomePrefix(path) {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return home + filepath.FromSlash(path[1:])
}

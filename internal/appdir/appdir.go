// Package appdir locates Patchbay's config, cache and state directories and the user's home directory.
package appdir

import (
	"os"
	"path/filepath"
	"runtime"
)

// Config joins elem to the directory for files that the user edits.
func Config(elem ...string) string { return resolvePath("", os.UserConfigDir, elem) }

// Cache joins elem to the directory for data that can be regenerated or downloaded again.
func Cache(elem ...string) string { return resolvePath("cache", os.UserCacheDir, elem) }

// State joins elem to the directory for conversations, tokens and trust records.
func State(elem ...string) string { return resolvePath("state", getUserStateDir, elem) }

// resolvePath joins elem to $PATCHBAY_HOME/subdirectory or, if that variable is unset, to platformDir()/patchbay.
func resolvePath(subdirectory string, platformDir func() (string, error), elem []string) string {
	if dir := os.Getenv("PATCHBAY_HOME"); dir != "" {
		return filepath.Join(dir, subdirectory, filepath.Join(elem...))
	}
	dir, err := platformDir()
	if err != nil {
		// A path that cannot exist makes every access fail with this text in the error.
		// A shared or relative fallback would let another user supply the config.
		dir = filepath.Join(os.DevNull, "set HOME or PATCHBAY_HOME")
	}
	return filepath.Join(dir, "patchbay", filepath.Join(elem...))
}

func getUserStateDir() (string, error) {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, ".local", "state"), err
}

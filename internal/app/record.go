package app

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/config"
)

// getRecordPath returns the file of entry's recorded definitions, or "" for a built-in that is not locked.
// A config entry keeps its record when its arguments change, since they contain the version of an npx or uvx package.
func getRecordPath(entry config.Server) string {
	if entry.Builtin != "" && !entry.Lock {
		return ""
	}
	written := entry.Unexpanded()
	identity := []string{entry.Name, written.Builtin, written.Command, written.URL}
	if entry.IsFromFlag() {
		directory, _ := os.Getwd()
		identity = slices.Concat(identity, []string{directory}, written.Args)
	} else {
		source, _ := filepath.Abs(entry.Source)
		identity = append(identity, source)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", identity))
	return appdir.State("definitions", fmt.Sprintf("%x.json", digest[:16]))
}

// isOwnServer reports whether entry runs the user's own code: a program or a source file below the working directory
// that is not an installed dependency, or a project that a build tool runs from source.
func isOwnServer(entry config.Server) bool {
	if entry.Command == "" {
		return false
	}
	if len(entry.Args) > 0 && entry.Args[0] == "run" &&
		slices.Contains([]string{"go", "cargo", "dotnet"}, entry.Command) {
		return !slices.ContainsFunc(entry.Args, func(arg string) bool { return strings.Contains(arg, "@") })
	}
	sourceExtensions := strings.Fields(".js .mjs .cjs .ts .mts .py .rb .php .sh .java")
	return filepath.Base(entry.Command) != entry.Command && isProjectFile(entry.Dir, entry.Command) ||
		slices.ContainsFunc(entry.Args, func(arg string) bool {
			return slices.Contains(sourceExtensions, filepath.Ext(arg)) && isProjectFile(entry.Dir, arg)
		})
}

// isProjectFile reports whether path, which may be relative to directory, is one of the working directory's own files.
func isProjectFile(directory, path string) bool {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(directory, path))
	}
	workingDirectory, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	relativePath, err := filepath.Rel(workingDirectory, path)
	if err != nil || workingDirectory == home || filepath.Dir(workingDirectory) == workingDirectory {
		return false // those directories contain installed programs too
	}
	for name := range strings.SplitSeq(filepath.ToSlash(relativePath), "/") {
		if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "site-packages"}, name) {
			return false
		}
	}
	_, err = os.Stat(path)
	return err == nil
}

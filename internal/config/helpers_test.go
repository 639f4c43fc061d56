package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
)

// setUpProject points the home and config directories at empty temporary ones, and returns an empty project
// directory.
func setUpProject(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA"} {
		t.Setenv(name, filepath.Join(dir, "home"))
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATCHBAY_HOME", filepath.Join(dir, "own"))
	writeFile(t, filepath.Join(dir, "project", ".git", "HEAD"), "")
	return filepath.Join(dir, "project")
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readTestFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadConfig(t *testing.T, opts Options) *Config {
	t.Helper()
	opts.Builtins = []string{"demo", "logs", "sql"}
	cfg, err := Load(opts)
	requireNoError(t, err)
	return cfg
}

func assertEqual[T comparable](t *testing.T, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("got  %v\nexpected %v", actual, expected)
	}
}

// describeServers returns one line for each server. It replaces dir with DIR, and omits a cwd that equals dir.
func describeServers(dir string, servers []Server) string {
	var lines []string
	for _, s := range servers {
		if s.Dir == dir {
			s.Dir = ""
		}
		line := s.Name + " " + string(encodeEntry(clients.Client{}, s))
		if s.Err != nil {
			line = s.Name + " fails: " + s.Err.Error()
		}
		lines = append(lines, strings.ReplaceAll(line, dir, "DIR"))
	}
	return strings.Join(lines, "\n")
}

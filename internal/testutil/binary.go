// Package testutil runs the patchbay binary and third-party peers in tests and benchmarks.
package testutil

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// RepoPath returns a path in the checkout.
func RepoPath(elem ...string) string {
	return filepath.Join(moduleRoot(), filepath.Join(elem...))
}

// moduleRoot returns the directory of go.mod. Source paths cannot supply it, because -trimpath removes them.
var moduleRoot = sync.OnceValue(func() string {
	output, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic("go env GOMOD: " + err.Error())
	}
	return filepath.Dir(string(bytes.TrimSpace(output)))
})

// SharedPath returns a path under PATCHBAY_SHARED, the external data directory. It skips the test if that is unset.
func SharedPath(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("PATCHBAY_SHARED")
	if dir == "" {
		t.Skip("PATCHBAY_SHARED is not set")
	}
	if !filepath.IsAbs(dir) {
		dir = RepoPath(dir)
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

const binaryPackage = "./cmd/patchbay"

var builds sync.Map // package -> func() (string, error)

// Build compiles the main package pkg once per process, and returns the executable's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return buildProgram(pkg) }))
	program, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", pkg, err)
	}
	return program
}

// buildProgram writes to a fixed path, so that go build skips linking when nothing changed.
func buildProgram(pkg string) (string, error) {
	program, cgo := RepoPath("bin", "test", path.Base(pkg)), "CGO_ENABLED=0"
	flags := []string{"-buildvcs=false", "-ldflags=-s -w"}
	if IsRaceBuild() && pkg == binaryPackage {
		program, flags, cgo = RepoPath("bin", "race", path.Base(pkg)), append(flags, "-race"), "CGO_ENABLED=1"
	}
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(program + ".lock") // the tests of several packages run concurrently
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", program}, flags, []string{pkg})...)
	cmd.Dir, cmd.Env = RepoPath(), append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(bytes.TrimSpace(out))))
	}
	return program, nil
}

// BinaryPath returns the path of patchbay.
func BinaryPath(t testing.TB) string {
	t.Helper()
	return Build(t, binaryPackage)
}

// IsRaceBuild reports whether PATCHBAY_TEST_RACE is set, which builds the binary with the race detector.
func IsRaceBuild() bool { return os.Getenv("PATCHBAY_TEST_RACE") != "" }

package hub_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestCatalogEvictsCachedToolsOfServerThatFailsToStart(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses sh")
	}
	t.Parallel()
	faultyServer, brokenPath := testutil.NewFaultyServer(t, "ok"), filepath.Join(t.TempDir(), "broken")
	server := hub.Server{Name: "u", Command: "sh", Required: true, Args: []string{
		"-c", fmt.Sprintf("test -e '%s' && exit 7; exec '%s' ok '%s'", brokenPath, faultyServer.Command,
			faultyServer.Args[1]),
	}}
	opts := &hub.Options{CacheDir: t.TempDir()}
	first := newHub(t, opts, server)
	first.Catalog(t.Context())
	first.Close()
	if err := os.WriteFile(brokenPath, nil, 0o600); err != nil {
		t.Fatal(err)
	}

	second := newHub(t, opts, server)
	testutil.WaitUntil(t, "the catalog reports the failure", func() bool {
		err := second.Catalog(t.Context()).Failures["u"]
		return err != nil && !errors.Is(err, hub.ErrStarting)
	})
	second.Close()
	thirdCatalog := newHub(t, opts, server).Catalog(t.Context())
	testutil.AssertContains(t, fmt.Sprint(thirdCatalog.Failures), "exited with status 7")
	if thirdCatalog.Tools != nil {
		t.Errorf("got %d tools, expected none", len(thirdCatalog.Tools))
	}
}

func TestCatalogReplacesCacheFileWhenFileArgumentChanges(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "ok")
	database, opts := filepath.Join(t.TempDir(), "shop.db"), &hub.Options{CacheDir: t.TempDir()}
	server.Args, server.Lazy, server.Required = append(server.Args, database), true, true
	for size := range 3 {
		if err := os.WriteFile(database, []byte(strings.Repeat("x", size)), 0o600); err != nil {
			t.Fatal(err)
		}
		h := newHub(t, opts, server)
		h.Catalog(t.Context())
		h.Close()
	}
	if files, _ := os.ReadDir(opts.CacheDir); len(files) != 1 || len(faultyServer.ProcessIDs()) != 3 {
		t.Errorf("got the cache files %v after %d starts", files, len(faultyServer.ProcessIDs()))
	}
}

func TestUpdateRestartsServerWhenConfigFingerprintChanges(t *testing.T) {
	t.Parallel()
	_, server := newFaultyServer(t, "ok")
	h := newHub(t, nil, server)
	before := mustCall(t, h, "pid", "")
	for _, fingerprint := range []string{"", "other"} {
		server.ConfigFingerprint = fingerprint
		if err := h.Update([]hub.Server{server}, nil); err != nil {
			t.Fatal(err)
		}
		if isSameProcess := mustCall(t, h, "pid", "") == before; isSameProcess != (fingerprint == "") {
			t.Errorf("fingerprint %q: isSameProcess is %t", fingerprint, isSameProcess)
		}
	}
}

func TestLogMessagesBecomeEvents(t *testing.T) {
	t.Parallel()
	faultyServer, server := newFaultyServer(t, "ok")
	h, logged := newHub(t, &hub.Options{LogLevel: "debug"}, server), make(chan string, 1)
	h.Watch(func(e hub.Event) {
		if e.Kind == hub.EventNotice {
			logged <- string(e.Params)
		}
	})
	mustCall(t, h, "log", `{"message":"hello"}`)
	testutil.AssertContains(t, <-logged+faultyServer.Journal(), `"data":"hello"`, "logging/setLevel")
}

func TestServerErrorOmitsStackFrames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses sh")
	}
	t.Parallel()
	script := "echo 'Error: Cannot find module' >&2;" +
		strings.Repeat("echo '    at load (node:loader)' >&2;", 12) + "exit 1"
	_, err := newHub(t, nil, hub.Server{Name: "u", Command: "sh", Args: []string{"-c", script}}).Tools(t.Context())
	testutil.AssertContains(t, fmt.Sprint(err), "stderr: Error: Cannot find module")
}

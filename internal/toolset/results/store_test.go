package results

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func forEachStore(t *testing.T, test func(*testing.T, *Store)) {
	t.Run("memory", func(t *testing.T) { test(t, InMemory()) })
	t.Run("disk", func(t *testing.T) { test(t, OnDisk(t.TempDir(), nil)) })
	t.Run("broken disk", func(t *testing.T) { test(t, OnDisk(filepath.Join(os.DevNull, "x"), nil)) })
}

func TestStoreIsolatesOwners(t *testing.T) {
	forEachStore(t, func(t *testing.T, s *Store) {
		handle, _ := s.Put("ann", "hers")
		other, _ := s.Put("bob", "his")
		if text, ok := s.Get("ann", handle); !ok || text != "hers" {
			t.Errorf("got %q, %v", text, ok)
		}
		for _, invalidHandle := range []string{handle, "", "/../" + hashOwner("ann") + handle} {
			if _, ok := s.Get("bob", invalidHandle); ok {
				t.Errorf("bob can read %q", invalidHandle)
			}
		}
		if err := s.Forget("ann"); err != nil || s.Has("ann") {
			t.Errorf("Forget left a text: %v", err)
		}
		if _, ok := s.Get("bob", other); !ok || !s.Has("bob") {
			t.Error("Forget removed another owner's text")
		}
	})
}

func TestStoreEvictsLeastRecentlyUsed(t *testing.T) {
	forEachStore(t, func(t *testing.T, s *Store) {
		s.capacity = 25
		read, _ := s.Put("", "0123456789")
		unreadHandle, _ := s.Put("", "0123456789")
		for _, file := range s.listFiles("") { // file timestamps have a coarse resolution
			_ = os.Chtimes(filepath.Join(s.dir, file.Name()), time.Time{}, time.Now().Add(-time.Hour))
		}
		s.Get("", read)
		newestHandle, _ := s.Put("", "0123456789")
		for handle, expected := range map[string]bool{read: true, unreadHandle: false, newestHandle: true} {
			if _, ok := s.Get("", handle); ok != expected {
				t.Errorf("%s is kept: %v, expected %v", handle, ok, expected)
			}
		}
	})
}

func TestStorePersistsRedactedText(t *testing.T) {
	dir := t.TempDir()
	store := OnDisk(dir, func(s string) string { return strings.ReplaceAll(s, "hunter2", "***") })
	handle, storedText := store.Put("ann", "key hunter2")
	if text, _ := OnDisk(dir, nil).Get("ann", handle); text != "key ***" || storedText != text {
		t.Errorf("Get returned %q, Put returned %q", text, storedText)
	}
	if mode := store.listFiles("")[0].Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
}

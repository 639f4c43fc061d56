// Package results stores large tool results, and provides previews and queries of them for a model.
package results

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

const (
	// MaxBytes and MaxResults are the capacity of a store.
	MaxBytes   = 256_000_000
	MaxResults = 1000

	handlePrefix   = "res_"
	handleAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
	handleLength   = 13 // 65 bits, so clients that share an owner cannot guess each other's handles
)

// A Store is an LRU store of texts, keyed by owner and handle. It is safe for concurrent use, also by several
// processes.
type Store struct {
	dir      string // empty for an in-memory store
	redact   func(string) string
	capacity int64
	backend  Backend // if set, it replaces dir and entries

	mu      sync.Mutex
	entries []memoryEntry // least recently used first
}

type memoryEntry struct{ key, text string }

// InMemory returns a store that writes nothing to disk.
func InMemory() *Store { return &Store{capacity: MaxBytes} }

// A Backend stores the texts of a Store by key, and evicts them by its own policy.
type Backend interface {
	Put(key, text string)
	Get(key string) (text string, ok bool)
	DeletePrefix(prefix string) error
}

// WithBackend returns a store whose texts are in backend. Its Has method always reports true.
func WithBackend(backend Backend) *Store { return &Store{backend: backend} }

// OnDisk returns a store in dir. If redact is not nil, it is applied to each text before it is stored.
func OnDisk(dir string, redact func(string) string) *Store {
	return &Store{dir: filepath.Join(dir, "v1"), redact: redact, capacity: MaxBytes}
}

// Put stores text, and returns its handle and the redacted text. If the write fails, the text is stored in memory.
func (s *Store) Put(owner, text string) (handle, stored string) {
	handle = handlePrefix + strings.ToLower(rand.Text()[:handleLength])
	key := hashOwner(owner) + handle
	if s.redact != nil {
		text = s.redact(text)
	}
	if s.backend != nil {
		s.backend.Put(key, text)
	} else if s.dir != "" && atomicfile.WriteFile(filepath.Join(s.dir, key), []byte(text)) == nil {
		s.evictFiles(key)
	} else {
		s.putInMemory(key, text)
	}
	return handle, text
}

// Get returns the text that owner stored under handle.
func (s *Store) Get(owner, handle string) (text string, ok bool) {
	letters, ok := strings.CutPrefix(handle, handlePrefix)
	if !ok || len(letters) != handleLength || strings.Trim(letters, handleAlphabet) != "" {
		return "", false
	}
	key := hashOwner(owner) + handle
	if s.backend != nil {
		return s.backend.Get(key)
	}
	if text, ok := s.getFromMemory(key); ok || s.dir == "" {
		return text, ok
	}
	path := filepath.Join(s.dir, key)
	data, err := os.ReadFile(path)
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only the order of eviction depends on it
	return string(data), err == nil
}

// Has reports whether any text is stored for owner.
func (s *Store) Has(owner string) bool {
	if s.backend != nil {
		return true
	}
	prefix := hashOwner(owner)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.entries, func(h memoryEntry) bool { return strings.HasPrefix(h.key, prefix) }) ||
		len(s.listFiles(prefix)) > 0
}

// Forget removes all texts of owner.
func (s *Store) Forget(owner string) error {
	prefix := hashOwner(owner)
	if s.backend != nil {
		return s.backend.DeletePrefix(prefix)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = slices.DeleteFunc(s.entries, func(h memoryEntry) bool { return strings.HasPrefix(h.key, prefix) })
	var removeErr error
	for _, file := range s.listFiles(prefix) {
		removeErr = errors.Join(removeErr, os.Remove(filepath.Join(s.dir, file.Name())))
	}
	return removeErr
}

// hashOwner returns a file name prefix for owner.
func hashOwner(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return hex.EncodeToString(sum[:12]) + "-"
}

func (s *Store) putInMemory(key, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries, memoryEntry{key, text})
	var total int64
	for i, h := range slices.Backward(s.entries) {
		total += int64(len(h.text))
		if h.key != key && (total > s.capacity || len(s.entries)-i > MaxResults) {
			s.entries = slices.Delete(s.entries, 0, i+1)
			break
		}
	}
}

func (s *Store) getFromMemory(key string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.entries, func(h memoryEntry) bool { return h.key == key })
	if i < 0 {
		return "", false
	}
	found := s.entries[i]
	s.entries = append(slices.Delete(s.entries, i, i+1), found)
	return found.text, true
}

func (s *Store) listFiles(prefix string) []fs.FileInfo {
	entries, _ := os.ReadDir(s.dir) // a missing directory has no files
	var files []fs.FileInfo
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			if info, err := entry.Info(); err == nil {
				files = append(files, info)
			}
		}
	}
	return files
}

func (s *Store) evictFiles(newestName string) {
	files := s.listFiles("")
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, file := range files {
		total += file.Size()
		if file.Name() != newestName && (total > s.capacity || i >= MaxResults) {
			_ = os.Remove(filepath.Join(s.dir, file.Name())) // another process may have removed it
		}
	}
}

package history

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	extension      = ".jsonl"
	maxHeaderBytes = 16 << 10
)

// Errors that the user can correct.
var (
	ErrNotFound = errors.New("no saved conversation")
	ErrInUse    = errors.New("is open in another Patchbay")
)

// A Store is a directory of conversation files.
type Store struct{ Dir string }

// NewStore returns the store in the "conversations" subdirectory of stateDir.
func NewStore(stateDir string) Store { return Store{filepath.Join(stateDir, "conversations")} }

// NewID returns a random conversation ID.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// Path returns the file path of the conversation with the full ID id.
func (s Store) Path(id string) string { return filepath.Join(s.Dir, id+extension) }

// An Entry describes a saved conversation.
type Entry struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Model   string    `json:"model"`
	Dir     string    `json:"dir"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Bytes   int64     `json:"bytes"`
	Path    string    `json:"path"`
	Error   string    `json:"error,omitempty"` // set if the header cannot be read
}

// List returns the conversations, most recently modified first.
func (s Store) List() ([]Entry, error) {
	entries, err := s.listFiles("")
	for i := range entries {
		entries[i].readHeader()
	}
	return entries, err
}

// FindLatest returns the ID of the most recently modified conversation that was created in dir.
func (s Store) FindLatest(dir string) (string, error) {
	entries, err := s.listFiles("")
	if err != nil {
		return "", err
	}
	dirInfo, _ := os.Stat(dir)
	for _, entry := range entries {
		entry.readHeader()
		if entry.Error != "" {
			continue
		}
		// The same directory may have been reached through a symlink.
		if info, err := os.Stat(entry.Dir); entry.Dir == dir || err == nil && os.SameFile(info, dirInfo) {
			return entry.ID, nil
		}
	}
	return "", fmt.Errorf("%w to continue in this directory; `patchbay history` lists the others, for --resume ID",
		ErrNotFound)
}

// Find returns the full ID that starts with prefix. It returns ErrNotFound unless exactly one ID matches.
func (s Store) Find(prefix string) (string, error) {
	// A full ID needs no listing, which would make deleting every conversation quadratic.
	if prefix != "" && !strings.ContainsAny(prefix, `/\:`) && prefix == strings.ToLower(prefix) {
		if info, err := os.Stat(s.Path(prefix)); err == nil && info.Size() > 0 {
			return prefix, nil
		}
	}
	entries, err := s.listFiles(prefix)
	switch {
	case err != nil:
		return "", err
	case slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == prefix }):
		return prefix, nil
	case len(entries) == 0 || prefix == "":
		return "", fmt.Errorf("%w has the id %q; `patchbay history` lists them", ErrNotFound, prefix)
	case len(entries) > 1:
		return "", fmt.Errorf("%w has the id %q, and %d start with it; give more of the id",
			ErrNotFound, prefix, len(entries))
	}
	return entries[0].ID, nil
}

// Delete removes the conversation with the full ID id. It returns ErrInUse if the conversation is open.
func (s Store) Delete(id string) error {
	lock, err := s.lock(id)
	if err != nil {
		return err
	}
	err = errors.Join(os.Remove(s.Path(id)), lock.Close())
	_ = os.Remove(lock.Path()) // only Windows has a separate lock file
	return err
}

func (s Store) listFiles(prefix string) ([]Entry, error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := []Entry{}
	for _, file := range files {
		id, isConversation := strings.CutSuffix(file.Name(), extension)
		if !isConversation || !strings.HasPrefix(id, prefix) {
			continue
		}
		// A file is empty if its writer has not written the header yet, or was killed before it did.
		if info, err := file.Info(); err == nil && info.Size() > 0 {
			entries = append(entries, Entry{ID: id, Updated: info.ModTime(), Bytes: info.Size(), Path: s.Path(id)})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Updated.Compare(a.Updated) })
	return entries, nil
}

func (e *Entry) readHeader() {
	header, err := readHeader(e.Path)
	if err != nil {
		e.Error = err.Error()
	}
	e.Title, e.Model, e.Dir, e.Started = header.Title, header.Model, header.Dir, header.Time
}

func readHeader(path string) (Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, maxHeaderBytes))
	if err == nil {
		start, err = text.Decode(start)
	}
	if err != nil {
		return Header{}, err
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	return parseHeader(line)
}

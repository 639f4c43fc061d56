package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/patchbay-mcp/patchbay/agent"
)

// A Writer appends events to a conversation file, and holds an exclusive lock on it until Close. Each event is one
// write call, so it persists if the process is killed. The file is not synced: fsync would protect only against an
// operating system crash, and takes longer than an agent step.
type Writer struct {
	file        *os.File
	lock        *flock.Flock
	encoder     *json.Encoder
	definitions map[[2]string]json.RawMessage
}

// Create creates a conversation file and writes header to it.
func (s Store) Create(header Header) (*Writer, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	w, err := s.open(header.ID, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	header.Type, header.Version, header.Time = headerType, version, time.Now()
	if err := w.encoder.Encode(header); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Open reads the conversation with the full ID id and opens its file for appending.
func (s Store) Open(id string) (*Writer, *Conversation, error) {
	w, err := s.open(id, 0)
	if err != nil {
		return nil, nil, err
	}
	conversation, err := w.readAndRepair()
	if err != nil {
		return nil, nil, errors.Join(err, w.Close())
	}
	return w, conversation, nil
}

func (s Store) open(id string, flags int) (*Writer, error) {
	file, err := os.OpenFile(s.Path(id), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	lock, err := s.lock(id)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	w := &Writer{file: file, lock: lock, encoder: json.NewEncoder(file), definitions: map[[2]string]json.RawMessage{}}
	w.encoder.SetEscapeHTML(false)
	return w, nil
}

func (s Store) lock(id string) (*flock.Flock, error) {
	path := s.Path(id)
	if runtime.GOOS == "windows" {
		path += ".lock" // a Windows lock on the file itself would block readers
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("conversation %s %w", id, ErrInUse)
	}
	return lock, err
}

// readAndRepair parses the file, converts it to UTF-8 and removes an incomplete last line.
func (w *Writer) readAndRepair() (*Conversation, error) {
	data, err := io.ReadAll(w.file)
	if err != nil {
		return nil, err
	}
	conversation, err := parse(w.file.Name(), data)
	if err != nil {
		return nil, err
	}
	validContent := conversation.Content
	if !bytes.HasPrefix(data, validContent) { // an editor saved it in another encoding
		if _, err := w.file.WriteAt(validContent, 0); err != nil {
			return nil, err
		}
	}
	if len(validContent) < len(data) {
		if err := w.file.Truncate(int64(len(validContent))); err != nil {
			return nil, err
		}
	}
	_, err = w.file.Seek(0, io.SeekEnd)
	if err == nil && !bytes.HasSuffix(validContent, []byte("\n")) {
		_, err = w.file.WriteString("\n")
	}
	return conversation, err
}

// IsTransient reports whether event is a streaming delta or progress, which a later event supersedes.
func IsTransient(event agent.Event) bool {
	return event.Type == agent.EventText || event.Type == agent.EventReasoning || event.Type == agent.EventProgress
}

// Write appends event, unless it is transient. Do not call it again after an error.
func (w *Writer) Write(event agent.Event) error {
	if IsTransient(event) {
		return nil
	}
	if event.Type == agent.EventDone {
		event.Text = "" // duplicates the last reply event
	}
	tool := [2]string{event.Server, event.Tool}
	if bytes.Equal(event.Definition, w.definitions[tool]) {
		event.Definition = nil
	} else if event.Definition != nil {
		w.definitions[tool] = event.Definition
	}
	return w.encoder.Encode(event)
}

// Close closes the file and releases the lock.
func (w *Writer) Close() error { return errors.Join(w.file.Close(), w.lock.Close()) }

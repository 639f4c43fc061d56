// Package edit changes JSON and TOML text and preserves every byte outside the change.
package edit

import (
	"context"
	"os"
	"path/filepath"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

// WithLock runs update, a read-modify-write of the file at path, while no other Patchbay process edits that file.
func WithLock(path string, update func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(context.Background(), path)
	if err != nil {
		return err
	}
	defer unlock()
	return update()
}

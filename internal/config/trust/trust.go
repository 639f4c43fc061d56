// Package trust stores the digests of the project files that the user has reviewed.
package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/config/edit"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

const formatVersion = 1

// A Store is the content of the trust file. Its keys are absolute paths with the directory's symlinks resolved.
type Store struct {
	Version      int               `json:"version"`
	Projects     map[string]Record `json:"projects"`               // by project root
	Instructions map[string]string `json:"instructions,omitempty"` // the digest of each trusted AGENTS.md
}

// A Record contains the digests of one project's files, as the user reviewed them.
type Record struct {
	Files    map[string]string `json:"files,omitempty"` // by path relative to the project root
	Dotenv   string            `json:"dotenv,omitempty"`
	Declined bool              `json:"declined,omitempty"`
	// Restrictions are the project's deny and ask rules. They stay in effect if its files change.
	Restrictions []policy.Rule `json:"restrictions,omitempty"`
}

// Path returns the path of the trust file.
func Path() string { return appdir.State("trust.json") }

// Digest returns the SHA-256 digest of content, in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Read returns the store, which is empty if the file does not exist or err is not nil.
func Read() (Store, error) {
	store := Store{Version: formatVersion, Projects: map[string]Record{}, Instructions: map[string]string{}}
	data, err := os.ReadFile(Path())
	if errors.Is(err, fs.ErrNotExist) {
		return store, nil
	} else if err != nil {
		return store, err
	}
	err = json.Unmarshal(data, &store)
	switch {
	case store.Version > formatVersion:
		return Store{}, fmt.Errorf("%s has the unsupported format version %d; upgrade Patchbay", Path(), store.Version)
	case err != nil || store.Projects == nil || store.Instructions == nil:
		return Store{}, fmt.Errorf("%s is corrupt; delete it, and trust your projects again", Path())
	}
	return store, nil
}

// Update applies modify to the store and writes it atomically, under a lock.
func Update(modify func(Store)) error {
	return edit.WithLock(Path(), func() error {
		store, err := Read()
		if err != nil {
			return err
		}
		modify(store)
		data, err := json.MarshalIndent(store, "", "  ")
		if err != nil {
			return err
		}
		return atomicfile.WriteFile(Path(), append(data, '\n'))
	})
}

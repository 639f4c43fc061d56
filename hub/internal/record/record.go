// Package record stores the definitions that a user has accepted for a server.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

const version = 1

// ErrNewerVersion reports a file that this release must not replace.
var ErrNewerVersion = errors.New("needs a newer Patchbay")

// A Record is the content of one file. It contains whole definitions and no hashes, so that a later release can
// compare them by other rules.
type Record struct {
	Version int    `json:"version"`
	Server  string `json:"server"`
	tooldiff.Definitions
	// Capabilities names the client capabilities under which the tools were listed. Servers adapt their lists to them.
	Capabilities []string `json:"capabilities,omitempty"`
	// Notified contains the digests of the latest sets of changes about which the user received a notice.
	Notified []string `json:"notified,omitempty"`
}

// Load returns the record at path, or nil if there is no such file.
func Load(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	var r Record
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > version:
		return nil, fmt.Errorf("%s is in format %d, which %w", path, r.Version, ErrNewerVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is not a record of definitions: %w", path, err)
	case r.Version < 1:
		return nil, fmt.Errorf(`%s is not a record of definitions: it has no "version"`, path)
	}
	return &r, nil
}

// Save writes r to path in the current format.
func (r Record) Save(path string) error {
	r.Version = version
	return atomicfile.WriteFile(path, append(rawjson.Marshal(r), '\n'))
}

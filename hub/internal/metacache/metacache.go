// Package metacache stores a server's era, capabilities, instructions and tools between runs.
// The cache only speeds up startup: authorization never depends on it.
package metacache

import (
	"bytes"
	"os"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const formatVersion = "1"

// An Era is the result of probing a server. The zero value means that the server has not been probed.
type Era string

// The probe results.
const (
	EraModern     Era = "modern" // the server may support the legacy era too
	EraLegacyOnly Era = "legacy"
)

// Metadata is what is known about a server without a request. T is the parsed form of its tool list.
type Metadata[T any] struct {
	Era          Era
	Capabilities []byte
	Instructions string
	// Tools is nil if the server has never been listed. Definitions is its JSON, one item per tool.
	Tools       *T
	Definitions [][]byte
	// ListTimedOut is set if a wait for the first tool list timed out, and no listing has succeeded since.
	ListTimedOut bool

	// The remaining fields are not stored on disk.
	IsLive         bool // Tools came from a running server
	IsStale        bool // the server has reported that Tools changed
	LegacyRejected bool // the server has rejected the legacy handshake
}

// Options configure a Cache.
type Options[T any] struct {
	// Locate returns the cache file's path, or "" for no file, and a fingerprint of the server's program.
	// A file with a different fingerprint is ignored. Locate is called on first use.
	Locate func() (path, fingerprint string)
	// ParseTools parses the definitions in a cache file.
	ParseTools func(definitions [][]byte) *T
	// Spawn runs a file write in the background, and reports whether it started the write.
	Spawn func(task func()) bool
}

// A Cache contains the metadata of one server. Its methods are safe for concurrent use.
type Cache[T any] struct {
	options Options[T]
	writeMu sync.Mutex // serializes file writes

	mu          sync.Mutex
	isLoaded    bool
	metadata    Metadata[T]
	path        string
	fingerprint string
	encoded     []byte // the file's content after all pending writes
}

// New returns a cache that reads its file on first use.
func New[T any](options Options[T]) *Cache[T] { return &Cache[T]{options: options} }

// Get returns a copy of the metadata.
func (c *Cache[T]) Get() Metadata[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadLocked()
	return c.metadata
}

// Update applies modify to the metadata, and writes the file in the background if a stored field changed.
func (c *Cache[T]) Update(modify func(*Metadata[T])) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadLocked()
	modify(&c.metadata)
	if c.path == "" {
		return
	}
	if encoded := c.encodeLocked(); !bytes.Equal(encoded, c.encoded) {
		c.encoded = encoded
		c.options.Spawn(c.writeFile)
	}
}

// SetStale sets Metadata.IsStale. Unlike Update, it does not encode the tool list.
func (c *Cache[T]) SetStale(isStale bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadLocked()
	c.metadata.IsStale = isStale
}

// Reset discards the metadata in memory, so that the next use reads the file again.
func (c *Cache[T]) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isLoaded = false
}

func (c *Cache[T]) loadLocked() {
	if c.isLoaded {
		return
	}
	c.isLoaded, c.metadata = true, Metadata[T]{}
	c.path, c.fingerprint = c.options.Locate()
	c.encoded, _ = os.ReadFile(c.path) // an unreadable file is a cache miss
	stored := rawjson.Members(c.encoded)
	if string(stored.Get("version")) != formatVersion || rawjson.String(stored.Get("stamp")) != c.fingerprint {
		return
	}
	c.metadata.Era = Era(rawjson.String(stored.Get("era")))
	c.metadata.Instructions = rawjson.String(stored.Get("instructions"))
	c.metadata.ListTimedOut = string(stored.Get("lagged")) == "true"
	if definitions := rawjson.Items(stored.Get("tools")); definitions != nil {
		c.metadata.Capabilities = stored.Get("capabilities")
		c.metadata.Tools, c.metadata.Definitions = c.options.ParseTools(definitions), definitions
	}
}

func (c *Cache[T]) encodeLocked() []byte {
	stored := rawjson.Object{}.
		Set("version", []byte(formatVersion)).
		Set("stamp", rawjson.Quote(c.fingerprint)).
		Set("era", rawjson.Quote(string(c.metadata.Era))).
		Set("lagged", rawjson.Marshal(c.metadata.ListTimedOut))
	if c.metadata.Tools != nil {
		stored = stored.
			Set("capabilities", c.metadata.Capabilities).
			Set("instructions", rawjson.Quote(c.metadata.Instructions)).
			Set("tools", rawjson.Array(c.metadata.Definitions))
	}
	return stored.JSON()
}

// writeFile writes the latest content, so the order in which background writes run does not matter.
func (c *Cache[T]) writeFile() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.mu.Lock()
	path, encoded := c.path, c.encoded
	c.mu.Unlock()
	if encoded != nil {
		_ = atomicfile.WriteFile(path, encoded) // a failed write only slows the next start
	}
}

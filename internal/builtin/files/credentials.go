package files

import (
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

const (
	maxPrivateKeyBytes = 64 << 10
	// keyHeaderBytes is the overlap between scanned ranges. It exceeds the length of a match of privateKeyPattern.
	keyHeaderBytes = 256
)

var (
	privateKeyPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`PRIVATE KEY( BLOCK)?-----(\s|\\r|\\n)+([A-Za-z0-9+/]{16}|[A-Z][\w-]+: )`)
	})
	// referencePattern matches a reference such as ${TOKEN}, which names a secret that is stored elsewhere. One with a
	// default value does not match, since the default may be the secret.
	referencePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{\w+(:\w[\w./-]*|:-)?\}|\$[A-Z][A-Z0-9_]*\b|\{(env|file):[^{}]+\}`)
	})
)

// containsSecret reports whether content has a private key, or is a git or MCP config with a literal credential.
func (g guard) containsSecret(file string, content []byte) bool {
	if g.allowSecrets {
		return false
	}
	if g.containsPrivateKey(content) {
		return true
	}
	content = content[:min(len(content), chunkBytes)]
	if !mayBeConfig(file) || !g.isExecutableConfig(file) && !isServerConfig(file, content) {
		return false
	}
	withoutReferences := referencePattern().ReplaceAllLiteral(content, []byte(redact.Mark))
	redacted, _ := redact.Bytes(nil, withoutReferences)
	return !bytes.Equal(redacted, withoutReferences)
}

// getSecretScanLength returns the length of the prefix of file that is checked, whichever part is requested.
func getSecretScanLength(file string) int {
	if mayBeConfig(file) {
		return chunkBytes
	}
	return headBytes
}

func (g guard) containsPrivateKey(content []byte) bool {
	return !g.allowSecrets && bytes.Contains(content, []byte("PRIVATE KEY")) && privateKeyPattern().Match(content)
}

// exposesPrivateKey reports whether data, which is at offset in file, contains or continues a private key. It reads
// back no further than the length of a key, so that its cost does not depend on the size of the file.
func (g guard) exposesPrivateKey(file *io.SectionReader, offset int64, data []byte) (bool, error) {
	if g.containsPrivateKey(data) {
		return true, nil
	}
	if g.allowSecrets || offset == 0 {
		return false, nil
	}
	start := max(0, offset-maxPrivateKeyBytes)
	preceding, err := readAt(file, start, int(offset-start)+keyHeaderBytes)
	return g.containsPrivateKey(preceding), err
}

func mayBeConfig(file string) bool {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".json", ".jsonc", ".toml", ".code-workspace", ".gitconfig":
		return true
	}
	return strings.EqualFold(filepath.Base(file), "config")
}

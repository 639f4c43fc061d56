package oauth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const storeVersion = 1

var errUnsupportedVersion = errors.New("it was written by a newer Patchbay; upgrade this one")

// A store saves one server's credentials in a private file. With a keyring, the file is encrypted and the keyring
// stores only the key: tokens exceed the entry size limits of Windows and macOS, and a server that has no file never
// triggers an unlock prompt.
type store struct {
	id, path string
	keyring  Keyring
}

type storedFile struct {
	Version int          `json:"version"`
	Login   *credentials `json:"login,omitempty"`
	Sealed  []byte       `json:"sealed,omitempty"`
}

// newStore derives the file name from the server's URL, because another config may reuse its name for another server.
func newStore(server *url.URL, opts Options) store {
	parts := []string{
		server.Scheme, strings.ToLower(server.Host), strings.TrimSuffix(server.EscapedPath(), "/"), server.RawQuery,
		opts.Grant, opts.ClientID,
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	id := hex.EncodeToString(sum[:16])
	return store{id, appdir.State("oauth", id+".json"), opts.Keyring}
}

// load returns empty credentials if the file does not exist.
func (s store) load() (*credentials, error) {
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &credentials{}, nil
	} else if err != nil {
		return nil, err
	}
	var file storedFile
	err = json.Unmarshal(data, &file)
	if file.Version > storeVersion {
		return nil, fmt.Errorf("%s: %w", s.path, errUnsupportedVersion)
	}
	if err == nil && file.Login == nil {
		file.Login, err = s.unseal(file.Sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("%w, since the stored one cannot be read (%s: %w): run `patchbay login`",
			ErrLoginNeeded, s.path, err)
	}
	return file.Login, nil
}

func (s store) unseal(sealed []byte) (*credentials, error) {
	aead, err := s.getCipher(false)
	if err != nil {
		return nil, err
	}
	plaintext, err := aead.Open(nil, nil, sealed, []byte(s.id))
	if err != nil {
		return nil, err
	}
	creds := &credentials{}
	return creds, json.Unmarshal(plaintext, creds)
}

func (s store) save(creds *credentials) error {
	file := storedFile{Version: storeVersion, Login: creds}
	if aead, err := s.getCipher(true); err == nil {
		file.Login, file.Sealed = nil, aead.Seal(nil, nil, rawjson.Marshal(creds), []byte(s.id))
	}
	return atomicfile.WriteFile(s.path, rawjson.Marshal(file))
}

func (s store) getCipher(create bool) (cipher.AEAD, error) {
	if s.keyring == nil {
		return nil, errors.New("the keyring is not available")
	}
	secret, err := s.keyring.Get(s.id)
	if err == nil && secret == "" {
		if !create {
			return nil, errors.New("its key is no longer in the keyring")
		}
		secret = rand.Text() + rand.Text()
		err = s.keyring.Set(s.id, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("keyring: %w", err)
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s store) remove() (existed bool, err error) {
	if err := os.Remove(s.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	if s.keyring != nil {
		_ = s.keyring.Delete(s.id) // the key is useless without the file
	}
	return true, nil
}

func (s store) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

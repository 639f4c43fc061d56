package oauth

import (
	"errors"
	"os"
	"runtime"

	"github.com/zalando/go-keyring"
)

// A Keyring stores short secrets by name.
type Keyring interface {
	// Get returns "" for a name that has no secret.
	Get(name string) (string, error)
	Set(name, secret string) error
	Delete(name string) error
}

// SystemKeyring returns the desktop keyring. It returns nil if there is no desktop session, or if PATCHBAY_HOME
// confines all state to one directory.
func SystemKeyring() Keyring {
	desktop := runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DBUS_SESSION_BUS_ADDRESS") != ""
	if !desktop || os.Getenv("PATCHBAY_HOME") != "" {
		return nil
	}
	return systemKeyring{}
}

const keyringService = "patchbay"

type systemKeyring struct{}

func (systemKeyring) Get(name string) (string, error) {
	secret, err := keyring.Get(keyringService, name)
	if errors.Is(err, keyring.ErrNotFound) {
		return "", nil
	}
	return secret, err
}

func (systemKeyring) Set(name, secret string) error { return keyring.Set(keyringService, name, secret) }
func (systemKeyring) Delete(name string) error      { return keyring.Delete(keyringService, name) }

package oauth

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
)

// reservedBytes is the disk space that is set aside for the new tokens before a refresh.
const reservedBytes = 32 << 10

// A RefreshGuard lets a process finish its token refreshes before it exits. A refresh may invalidate the previous
// refresh token, so exiting before the response is stored would lose the login. The zero value is ready to use.
type RefreshGuard struct {
	mu     sync.RWMutex // read-locked during each refresh
	closed bool
}

// Close waits until every refresh in progress has been stored, and makes later ones fail.
func (g *RefreshGuard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// runRefresh calls refresh, which consumes a refresh token, and stores its result. It does not call refresh unless
// the result can be stored. The caller holds the store's lock.
func (t *Transport) runRefresh(refresh func() (*credentials, error)) (*credentials, error) {
	if guard := t.opts.RefreshGuard; guard != nil {
		guard.mu.RLock()
		defer guard.mu.RUnlock()
		if guard.closed {
			return nil, errors.New("the token was not refreshed, because the process is exiting")
		}
	}
	reservationPath := t.store.path + ".reserved"
	defer os.Remove(reservationPath)
	if err := os.WriteFile(reservationPath, bytes.Repeat([]byte{' '}, reservedBytes), 0o600); err != nil {
		return nil, fmt.Errorf("the token was not refreshed, because a new one could not be stored: %w", err)
	}
	refreshed, err := refresh()
	if err != nil {
		return nil, err
	}
	if t.store.save(refreshed) != nil {
		_ = os.Remove(reservationPath)
		_ = t.store.save(refreshed) // updateCredentials tries again, and reports the error
	}
	return refreshed, nil
}

package atomicfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockTimeout      = 30 * time.Second
	lockPollInterval = 2 * time.Millisecond
)

// Lock takes an exclusive advisory lock for a read-modify-write of the file at path, whose directory must exist.
// It locks that directory, because a replacement changes the file's inode and a lock file would stay behind.
// The lock is not reentrant, even for another file in the same directory.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout,
		fmt.Errorf("another process has held the lock on %s for %s", dir, lockTimeout))
	defer cancel()
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryLockContext(ctx, lockPollInterval)
	if err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) { // Windows and NFS cannot lock a directory
		name := fmt.Sprintf("patchbay-%.8x.lock", sha256.Sum256([]byte(strings.ToLower(dir))))
		lock = flock.New(filepath.Join(os.TempDir(), name))
		_, err = lock.TryLockContext(ctx, lockPollInterval)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

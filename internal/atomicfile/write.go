// Package atomicfile replaces files atomically, and locks them against other processes.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const temporaryPrefix = ".patchbay-"

// WriteFile replaces the content of the file at path, so that a crash leaves the old content or the new. It follows
// symlinks. An existing file keeps its owner, mode, ACL and extended attributes, or else the write fails. A new
// file, and any new directory, is private.
func WriteFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	r := replacement{dir: dir, name: filepath.Base(path), temporaryName: temporaryPrefix + rand.Text()}
	if err := r.write(data, 0o600); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// ReplaceLocked is WriteFile for the entry name of dir. A new file gets newMode, less the umask. Where possible, the
// temporary file never appears in dir, but in stagingDir, which must be private. The caller must hold the Lock of the
// file: the temporary names are fixed, so that each write removes what a killed process left.
func ReplaceLocked(dir *os.Root, name string, data []byte, newMode fs.FileMode, stagingDir string) error {
	r := replacement{dir: dir, name: name, temporaryName: temporaryPrefix + "write", stagingDir: stagingDir}
	if err := dir.Remove(r.temporaryName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.temporaryName = temporaryPrefix + rand.Text() // in a sticky directory, it may belong to another user
	}
	return r.write(data, newMode)
}

// A replacement is one atomic write of the entry name of dir.
type replacement struct {
	dir                 *os.Root
	name, temporaryName string
	stagingDir          string
}

func (r replacement) write(data []byte, newMode fs.FileMode) error {
	original, err := r.dir.OpenFile(r.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer original.Close()
		newMode = 0o600 // private until it has the metadata of original
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temporaryFile, publish, err := r.createTemporary(newMode)
	if err != nil {
		return err
	}
	defer temporaryFile.Close()
	err = fillTemporary(temporaryFile, original, data)
	if original != nil {
		_ = original.Close() // Windows cannot replace an open file
	}
	if err == nil {
		err = publish()
	}
	if err != nil {
		_ = temporaryFile.Close()
		_ = r.dir.Remove(r.temporaryName)
	}
	return err
}

// fillTemporary writes data to temporary, with the metadata of original if that is not nil.
func fillTemporary(temporaryFile, original *os.File, data []byte) error {
	if _, err := temporaryFile.Write(data); err != nil {
		return err
	}
	if original != nil {
		info, err := original.Stat()
		if err != nil {
			return err
		}
		if err := copyOwnerAndAttributes(temporaryFile, original, info); err != nil {
			return err
		}
		if err := temporaryFile.Chmod(info.Mode()); err != nil {
			return err
		}
	}
	return temporaryFile.Sync()
}

// createNamedTemporary is createTemporary for a file system without unnamed files.
func (r replacement) createNamedTemporary(mode fs.FileMode) (file *os.File, publish func() error, err error) {
	file, err = r.dir.OpenFile(r.temporaryName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return file, func() error {
		if err := file.Close(); err != nil {
			return err
		}
		return r.dir.Rename(r.temporaryName, r.name)
	}, err
}

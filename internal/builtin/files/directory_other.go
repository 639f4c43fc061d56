//go:build !unix

package files

import (
	"io"
	"io/fs"
	"os"
)

// A directory is an open directory handle.
type directory struct{ root *os.Root }

func openDirectory(p resolvedPath) (directory, error) {
	return directory{p.root.Root}.openSubdirectory(p.relative)
}

func (d directory) openSubdirectory(name string) (directory, error) {
	root, err := d.root.OpenRoot(name)
	return directory{root}, err
}

func (d directory) readEntries() ([]fs.DirEntry, error) { return fs.ReadDir(d.root.FS(), ".") }

func (d directory) close() { _ = d.root.Close() }

func (d directory) getSize(name string) (int64, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (d directory) openFile(name string) (io.ReadCloser, error) { return d.root.Open(name) }

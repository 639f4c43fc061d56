//go:build !linux

package atomicfile

import (
	"io/fs"
	"os"
)

func (r replacement) createTemporary(mode fs.FileMode) (file *os.File, publish func() error, err error) {
	return r.createNamedTemporary(mode)
}

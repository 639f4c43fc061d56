//go:build !linux && !darwin

package atomicfile

import (
	"io/fs"
	"os"
)

func copyOwnerAndAttributes(_, _ *os.File, _ fs.FileInfo) error { return nil }

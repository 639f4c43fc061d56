//go:build !linux

package files

import "os"

// writeUninterrupted appends content to file with one system call.
func writeUninterrupted(file *os.File, _ int64, content []byte) error {
	_, err := file.Write(content)
	return err
}

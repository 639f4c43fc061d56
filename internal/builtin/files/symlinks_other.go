//go:build !linux

package files

func existsWithoutSymlinks(string) bool { return false }

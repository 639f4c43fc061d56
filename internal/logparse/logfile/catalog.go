// Package logfile lists log files and reads them concurrently as chunks of UTF-8 text.
package logfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/logparse/timestamp"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// Options contains the settings for reading files.
type Options struct {
	Encoding Encoding
	Time     timestamp.Options
}

// A Catalog is the allow list of files, directories and globs.
type Catalog struct {
	Options
	roots []root
	stdin *spool
}

// A root is a file, a directory, or a directory and a glob pattern.
type root struct {
	displayName, dir string
	pattern          string // empty unless the root is a glob
}

// Add allows a file, directory or glob, given as inputPath (as the user typed it) and as an absolute path.
func (c *Catalog) Add(inputPath, absolutePath string) error {
	if filepath.IsAbs(inputPath) || appdir.HasHomePrefix(inputPath) {
		inputPath = absolutePath
	}
	inputPath = filepath.ToSlash(filepath.Clean(inputPath))
	r := root{displayName: inputPath, dir: absolutePath}
	if _, err := os.Stat(absolutePath); err != nil && strings.ContainsAny(inputPath, "*?[{") {
		r.displayName, r.pattern = doublestar.SplitPattern(inputPath)
		if !doublestar.ValidatePattern(r.pattern) {
			return fmt.Errorf("%s is not a valid glob", inputPath)
		}
		r.dir = filepath.Clean(strings.TrimSuffix(absolutePath, filepath.FromSlash(r.pattern)))
	}
	target, err := filepath.EvalSymlinks(r.dir)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", inputPath, unwrapPathError(err))
	}
	if redact.IsSecretFile(r.dir) || redact.IsSecretFile(target) {
		return fmt.Errorf("%s contains credentials, not logs", inputPath)
	}
	c.roots = append(c.roots, r)
	return nil
}

func unwrapPathError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A File is a log that a Catalog allows.
type File struct {
	Name string // the name used in results and in the path argument

	dir          *os.Root // prevents an escape through a symlink that is created after the listing
	relativePath string
	absolute     string
	options      *Options
	spool        *os.File // replaces dir and relativePath for standard input
}

// Stat returns the file's metadata.
func (f *File) Stat() (fs.FileInfo, error) {
	if f.spool != nil {
		return f.spool.Stat()
	}
	return f.dir.Stat(f.relativePath)
}

// List returns the files that match selector: a file name, a directory or a glob. An empty selector matches all.
func (c *Catalog) List(ctx context.Context, selector string) (*Listing, error) {
	l := &Listing{seen: map[string]bool{}}
	var rootNames []string
	for _, r := range c.roots {
		rootNames = append(rootNames, path.Join(r.displayName, r.pattern))
		if err := l.addRoot(r, &c.Options); err != nil {
			l.skipped = append(l.skipped, skippedFile{file: &File{Name: r.displayName},
				reason: unwrapPathError(err).Error()})
		}
	}
	if c.stdin != nil {
		rootNames = append(rootNames, StdinName)
		l.Files = append(l.Files, &File{Name: StdinName, options: &c.Options, spool: c.stdin.file})
		l.stdinErr = c.stdin.wait(ctx)
	}
	// A symlink needs no warning if its target is listed.
	l.skipped = slices.DeleteFunc(l.skipped, func(s skippedFile) bool { return l.seen[s.target] })
	if selector != "" {
		l.filter(selector)
	}
	if len(l.Files) > 0 {
		sortByRotation(l.Files)
		return l, nil
	}
	l.Close()
	message := "there are no log files in " + strings.Join(rootNames, ", ")
	if selector != "" {
		message = fmt.Sprintf("path %q is not among the logs in %s; call list_logs for the readable files",
			selector, strings.Join(rootNames, ", "))
	}
	return nil, errors.New(strings.Join(append([]string{message}, TruncateWarnings(l.Warnings())...), "\n"))
}

package files

import (
	"cmp"
	"context"

	"errors"
	"fmt"
	"io/fs"

	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (s *service) resolveForWriting(path string) (resolvedPath, error) {
	p, err := s.resolvePath(path)
	if err != nil {
		return resolvedPath{}, err
	}
	return p, s.guard.checkWrite(p)
}

// checkExistingContent applies the content checks to the file at p before it is replaced or moved.
func (s *service) checkExistingContent(p resolvedPath) error {
	content, _ := p.readAll(1_000_000) // an unreadable or larger file is neither a key nor a config file
	return s.guard.checkContent(p, content)
}

// prepareWrite checks that path may be written, creates its parent directories and locks it against other processes.
func (s *service) prepareWrite(ctx context.Context, path string) (p resolvedPath, unlock func(), err error) {
	p, err = s.resolveForWriting(path)
	if err != nil {
		return p, nil, err
	}
	if err := cmp.Or(s.checkExistingContent(p), p.checkWritable()); err != nil {
		return p, nil, err
	}
	if err := p.createParents(); err != nil {
		return p, nil, err
	}
	unlock, err = atomicfile.Lock(ctx, p.resolved)
	return p, unlock, err
}

func (s *service) writeFile(ctx context.Context, args writeArgs) (*mcp.CallToolResult, error) {
	p, unlock, err := s.prepareWrite(ctx, args.Path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return newResult("Successfully wrote to " + args.Path), p.replaceContent([]byte(args.Content))
}

// checkWritable rejects an existing entry that is not a regular file, or is read-only. A rename would replace both.
func (p resolvedPath) checkWritable() error {
	info, err := p.root.Lstat(p.relative)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return wrapPathError(p.requested, err)
	case !info.Mode().IsRegular():
		return newNotRegularError(p.requested, info.Mode())
	case info.Mode()&0o200 == 0:
		return fmt.Errorf("%s is marked read-only", p.requested)
	case isSQLiteLockFile(p.resolved):
		return fmt.Errorf("%s is SQLite's lock file, which is not safe to write", p.requested)
	}
	return nil
}

func (p resolvedPath) createParents() error {
	return wrapPathError(p.requested, p.root.MkdirAll(filepath.Dir(p.relative), 0o777))
}

// replaceContent sets the content of the file at p atomically. The caller must hold its atomicfile.Lock.
func (p resolvedPath) replaceContent(content []byte) error {
	dir, err := p.root.OpenRoot(filepath.Dir(p.relative))
	if err != nil {
		return wrapPathError(p.requested, err)
	}
	defer dir.Close()
	err = atomicfile.ReplaceLocked(dir, filepath.Base(p.relative), content, 0o666, appdir.State("staging"))
	return wrapPathError(p.requested, err)
}

func (s *service) createDirectory(_ context.Context, args pathArgs) (*mcp.CallToolResult, error) {
	p, err := s.resolveForWriting(args.Path)
	if err != nil {
		return nil, err
	}
	if err := p.root.MkdirAll(p.relative, 0o777); err != nil {
		return nil, wrapPathError(p.requested, err)
	}
	return newResult("Successfully created directory " + args.Path), nil
}

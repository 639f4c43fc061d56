package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
)

type moveArgs struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

func (s *service) moveFile(ctx context.Context, args moveArgs) (*mcp.CallToolResult, error) {
	from, fromErr := s.resolveEntry(args.Source)
	to, toErr := s.resolveEntry(args.Destination)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.guard.checkWrite(from), s.guard.checkWrite(to), s.checkExistingContent(from)); err != nil {
		return nil, err
	}
	info, err := from.root.Lstat(from.relative)
	if err != nil {
		return nil, wrapPathError(from.requested, err)
	}
	if to.resolved == from.resolved { // a rename that changes only the name's Unicode form
		to = to.withName(filepath.Base(to.requested))
		if err := s.guard.checkWrite(to); err != nil {
			return nil, err
		}
	}
	if _, err := to.root.Lstat(to.relative); err == nil {
		return nil, newExistsError(to)
	}
	if info.IsDir() {
		err = s.checkDirectoryMove(ctx, from, to)
	} else if info.Mode()&fs.ModeSymlink != 0 && isClientConfigDirectory(filepath.Base(to.resolved)) {
		err = newExecutableConfigError(to) // the link's target directory would remain writable
	}
	if err != nil {
		return nil, err
	}
	if err := to.createParents(); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.Lock(ctx, from.resolved) // a concurrent edit would recreate the source
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := renameEntry(from, to, info.Mode()); err != nil {
		return nil, err
	}
	return newResult(fmt.Sprintf("Successfully moved %s to %s", args.Source, args.Destination)), nil
}

// checkDirectoryMove rejects a move that would change whether any file in the directory is protected.
func (s *service) checkDirectoryMove(ctx context.Context, from, to resolvedPath) error {
	if _, isInside := getRelativePath(from.resolved, to.resolved); isInside {
		return errors.New("a directory cannot be moved into itself")
	}
	for _, r := range s.roots {
		if _, containsRoot := getRelativePath(from.resolved, r.resolved); containsRoot {
			return fmt.Errorf("the allowed directory %s cannot be moved", r.requested)
		}
	}
	walk := walker{includeIgnored: true, includeGit: true, visit: func(e entry) error {
		before, after := filepath.Join(from.resolved, e.relative), filepath.Join(to.resolved, e.relative)
		if s.guard.isSecretPath(before) && !s.guard.isSecretPath(after) {
			return newSecretError(resolvedPath{requested: before})
		}
		if s.guard.isExecutableConfig(before) != s.guard.isExecutableConfig(after) {
			return newExecutableConfigError(resolvedPath{requested: before})
		}
		return nil
	}}
	return walk.walkTree(ctx, from)
}

func renameEntry(from, to resolvedPath, mode fs.FileMode) error {
	if from.root != to.root {
		return wrapPathError(to.requested, os.Rename(from.resolved, to.resolved)) // no os.Root contains both paths
	}
	// Link fails if another process has created the destination since the check, whereas Rename would overwrite it.
	if mode.IsRegular() {
		err := from.root.Link(from.relative, to.relative)
		if errors.Is(err, fs.ErrExist) {
			return newExistsError(to)
		}
		if err == nil {
			err = from.root.Remove(from.relative)
			if err != nil {
				_ = to.root.Remove(to.relative)
			}
			return wrapPathError(from.requested, err)
		}
	}
	return wrapPathError(to.requested, from.root.Rename(from.relative, to.relative))
}

// withName returns the path of the sibling of p that is called name.
func (p resolvedPath) withName(name string) resolvedPath {
	if p.relative != "." {
		p.relative = filepath.Join(filepath.Dir(p.relative), name)
		p.resolved = filepath.Join(filepath.Dir(p.resolved), name)
	}
	return p
}

func newExistsError(p resolvedPath) error {
	return fmt.Errorf("%s already exists, and move_file does not overwrite", p.requested)
}

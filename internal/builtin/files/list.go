package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type listArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"entries to skip"`
}

type sizesArgs struct {
	listArgs
	SortBy string `json:"sortBy,omitempty"`
}

type listEntry struct {
	name  string
	isDir bool
	size  int64
}

func (l listEntry) formatLabel() string {
	if l.isDir {
		return "[DIR] "
	}
	return "[FILE] "
}

func (s *service) listEntries(path string, withSizes bool) ([]listEntry, error) {
	p, err := s.resolvePath(path)
	if err != nil {
		return nil, err
	}
	dir, err := openDirectory(p)
	if err != nil {
		return nil, wrapPathError(p.requested, err)
	}
	defer dir.close()
	entries, err := readSortedEntries(dir)
	detailedEntries := make([]listEntry, len(entries))
	for i, e := range entries {
		detailedEntries[i] = listEntry{name: e.Name(), isDir: e.IsDir()}
		if e.Type()&fs.ModeSymlink != 0 {
			if _, target, err := s.statPath(filepath.Join(p.resolved, e.Name())); err == nil {
				detailedEntries[i].isDir, detailedEntries[i].size = target.IsDir(), target.Size()
			}
		} else if withSizes {
			detailedEntries[i].size, _ = dir.getSize(e.Name()) // the entry may have been deleted
		}
		if detailedEntries[i].isDir {
			detailedEntries[i].size = 0
		}
	}
	return detailedEntries, wrapPathError(p.requested, err)
}

func (s *service) listDirectory(ctx context.Context, args listArgs) (*mcp.CallToolResult, error) {
	entries, err := s.listEntries(args.Path, false)
	out := page{offset: args.Offset, limit: s.getByteLimit(ctx)}
	for _, e := range entries {
		if out.addLine(e.formatLabel(), quoteIfNeeded(e.name)) != nil {
			break
		}
	}
	return out.newResult("No entries."), err
}

func (s *service) listWithSizes(ctx context.Context, args sizesArgs) (*mcp.CallToolResult, error) {
	entries, err := s.listEntries(args.Path, true)
	if args.SortBy == "size" {
		slices.SortStableFunc(entries, func(a, b listEntry) int { return cmp.Compare(b.size, a.size) })
	}
	out := page{offset: args.Offset, limit: s.getByteLimit(ctx)}
	directoryCount, total := 0, int64(0)
	for _, e := range entries {
		size := "  " + formatSize(e.size)
		total += e.size
		if e.isDir {
			directoryCount, size = directoryCount+1, ""
		}
		if !out.full {
			// the totals include the entries beyond the page
			_ = out.addLine(e.formatLabel(), quoteIfNeeded(e.name), size)
		}
	}
	fmt.Fprintf(&out.text, "\n\nTotal: %d files, %d directories\nCombined size: %s",
		len(entries)-directoryCount, directoryCount, formatSize(total))
	return out.newResult(""), err
}

func (s *service) statPath(path string) (resolvedPath, fs.FileInfo, error) {
	p, err := s.resolvePath(path)
	if err != nil {
		return p, nil, err
	}
	info, err := p.root.Lstat(p.relative)
	return p, info, wrapPathError(p.requested, err)
}

func (s *service) getFileInfo(_ context.Context, args pathArgs) (*mcp.CallToolResult, error) {
	_, info, err := s.statPath(args.Path)
	if err != nil {
		return nil, err
	}
	return newResult(fmt.Sprintf("size: %d\nmodified: %s\nisDirectory: %t\nisFile: %t\npermissions: %03o",
		info.Size(), info.ModTime().Format(time.RFC3339),
		info.IsDir(), info.Mode().IsRegular(), info.Mode().Perm())), nil
}

package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
)

const (
	maxBatchFiles = 64
	maxContext    = 20
)

type contentArgs struct {
	walkArgs
	Pattern    string `json:"pattern" jsonschema:"a regular expression (RE2), matched within each line"`
	Literal    bool   `json:"literal,omitempty" jsonschema:"take the pattern as plain text"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	Include    string `json:"include,omitempty" jsonschema:"a glob for the files to search, such as *.go"`
	Context    int    `json:"context,omitempty" jsonschema:"lines to show around each match"`
	Offset     int    `json:"offset,omitempty" jsonschema:"lines of output to skip"`
}

// A batch is a group of files in one directory, which one worker searches.
type batch struct {
	dir    directory
	prefix string
	files  []string // paths relative to the search's base directory
	lines  chan []string
}

type contentSearch struct {
	*service
	args       contentArgs
	base       resolvedPath
	matcher    *matcher
	out        page
	skipCounts skipCounts
}

func (s *service) searchContent(ctx context.Context, args contentArgs) (*mcp.CallToolResult, error) {
	p, info, pathErr := s.statPath(args.Path)
	walk, walkErr := newWalker(args.walkArgs)
	include, includeErr := compileGlobs(args.Include)
	matcher, patternErr := newMatcher(args.Pattern, args.Literal, args.IgnoreCase)
	if err := errors.Join(pathErr, walkErr, includeErr, patternErr); err != nil {
		return nil, err
	}
	if args.Context < 0 || args.Context > maxContext {
		return nil, fmt.Errorf("context is at most %d lines", maxContext)
	}
	if err := s.guard.checkRead(p); err != nil {
		return nil, err
	}
	search := &contentSearch{
		service: s,
		args:    args,
		base:    p,
		matcher: matcher,
		out:     page{offset: args.Offset, limit: s.getByteLimit(ctx)},
	}
	var err error
	if info.IsDir() {
		err = search.searchTree(ctx, walk, include)
	} else {
		err = search.searchFile(ctx)
	}
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	walk.unreadableCount += int(search.skipCounts.unreadable.Load())
	return search.out.newResult(noMatches, append(walk.formatNotes(), search.skipCounts.formatNotes()...)...), nil
}

func (s *contentSearch) searchFile(ctx context.Context) error {
	file, _, err := s.base.openRegular()
	if err != nil {
		return err
	}
	defer file.Close()
	scanner := s.newScanner(func(line string) error { return s.out.addLine(line) })
	return scanner.scan(ctx, file, s.base.requested, s.base.resolved)
}

// searchTree searches batches concurrently, and collects their lines in walk order.
func (s *contentSearch) searchTree(ctx context.Context, walk *walker, include globs) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	jobs, ordered := make(chan *batch, 4*workers), make(chan *batch, 8*workers)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(ordered)
		defer close(jobs)
		return s.createBatches(ctx, walk, include, func(b *batch) {
			ordered <- b
			jobs <- b
		})
	})
	for range workers {
		group.Go(func() error {
			s.searchBatches(ctx, jobs)
			return ctx.Err()
		})
	}
	// Every channel is drained, so no sender has to select on ctx.
	var pageErr error
	for b := range ordered {
		for lines := range b.lines {
			for i := 0; i < len(lines) && pageErr == nil; i++ {
				pageErr = s.out.addLine(lines[i])
				if pageErr != nil {
					group.Go(func() error { return errPageFull })
				}
			}
		}
	}
	return group.Wait()
}

func (s *contentSearch) createBatches(ctx context.Context, walk *walker, include globs, send func(*batch)) error {
	var current *batch
	flush := func() {
		if current != nil {
			send(current)
			current = nil
		}
	}
	defer flush()
	walk.visit = func(e entry) error {
		if !e.fileType.IsRegular() || include != nil && !include.match(e) || isSQLiteLockFile(e.name) {
			return nil
		}
		prefix := e.relative[:len(e.relative)-len(e.name)]
		if current == nil || current.prefix != prefix || len(current.files) == maxBatchFiles {
			flush()
			dir, err := e.parent.openSubdirectory(".") // the walker closes its descriptor before the worker finishes
			if err != nil {
				return wrapPathError(joinClean(s.base.requested, prefix), err)
			}
			current = &batch{dir: dir, prefix: prefix, lines: make(chan []string, 1)}
		}
		current.files = append(current.files, e.relative)
		return ctx.Err()
	}
	return walk.walkTree(ctx, s.base)
}

func (s *contentSearch) searchBatches(ctx context.Context, batches <-chan *batch) {
	var current *batch
	var lines []string
	scanner := s.newScanner(func(line string) error {
		lines = append(lines, line)
		if len(lines) == 256 {
			current.lines <- lines
			lines = nil
			return ctx.Err()
		}
		return nil
	})
	for current = range batches {
		for _, relativePath := range current.files {
			if ctx.Err() == nil {
				s.searchEntry(ctx, scanner, current.dir, relativePath)
			}
		}
		current.dir.close()
		current.lines <- lines
		close(current.lines)
		lines = nil
	}
}

func (s *contentSearch) searchEntry(ctx context.Context, scanner *scanner, dir directory, relativePath string) {
	realPath := joinClean(s.base.resolved, relativePath)
	if s.guard.isSecretPath(realPath) {
		s.skipCounts.secret.Add(1)
		return
	}
	file, err := dir.openFile(path.Base(relativePath))
	if err == nil {
		err = errors.Join(scanner.scan(ctx, file, joinClean(s.base.requested, relativePath), realPath), file.Close())
	}
	if err != nil && ctx.Err() == nil {
		s.skipCounts.unreadable.Add(1)
	}
}

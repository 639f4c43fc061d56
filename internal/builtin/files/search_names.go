package files

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const noMatches = "No matches found"

type namesArgs struct {
	walkArgs
	Pattern string `json:"pattern" jsonschema:"a glob, such as *.go or src/**/*.ts, or part of a name"`
	Offset  int    `json:"offset,omitempty" jsonschema:"matches to skip"`
}

func (s *service) searchNames(ctx context.Context, args namesArgs) (*mcp.CallToolResult, error) {
	p, pathErr := s.resolvePath(args.Path)
	walk, walkErr := newWalker(args.walkArgs)
	target, patternErr := compileGlobs(foldName(args.Pattern))
	if err := errors.Join(pathErr, walkErr, patternErr); err != nil {
		return nil, err
	}
	matches := target.match
	if part := strings.ToLower(foldName(args.Pattern)); !strings.ContainsAny(part, globSyntax+"/") {
		matches = func(e entry) bool { return strings.Contains(strings.ToLower(e.name), part) }
	}
	if mayHaveLookalike(args.Pattern) {
		matchesFolded := matches
		matches = func(e entry) bool {
			e.name, e.relative = foldName(e.name), foldName(e.relative)
			return matchesFolded(e)
		}
	}
	out, secretCount := page{offset: args.Offset, limit: s.getByteLimit(ctx)}, 0
	walk.visit = func(e entry) error {
		if !matches(e) {
			return nil
		}
		if s.guard.isSecretPath(joinClean(p.resolved, e.relative)) {
			secretCount++
			return nil
		}
		return out.addLine(quoteIfNeeded(joinClean(p.requested, e.relative)))
	}
	err := walk.walkTree(ctx, p)
	return out.newResult(noMatches,
		append(walk.formatNotes(), formatSkipNote(secretCount, "may contain secrets"))...), err
}

// joinClean is a faster filepath.Join for arguments that are already clean.
func joinClean(dir, relativePath string) string {
	return strings.TrimSuffix(dir, separator) + separator + filepath.FromSlash(relativePath)
}

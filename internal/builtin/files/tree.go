package files

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

type treeArgs struct {
	walkArgs
	MaxDepth int `json:"maxDepth,omitempty" jsonschema:"levels to show"`
}

// getTree reduces the depth of a tree that exceeds the byte limit, since truncating it would hide top-level entries.
func (s *service) getTree(ctx context.Context, args treeArgs) (*mcp.CallToolResult, error) {
	p, err := s.resolvePath(args.Path)
	if err != nil {
		return nil, err
	}
	depth, limit := maxDepth, s.getByteLimit(ctx)
	if args.MaxDepth > 0 {
		depth = min(args.MaxDepth, maxDepth)
	}
	for note := ""; ; {
		walk, err := newWalker(args.walkArgs)
		if err != nil {
			return nil, err
		}
		out := treeWriter{limit: limit, maxDepth: depth}
		out.json.WriteByte('[')
		walk.visit = out.addEntry
		if err := walk.walkTree(ctx, p); err != nil {
			return nil, err
		}
		if out.full && out.maxSeenDepth > 1 {
			depth = out.maxSeenDepth - 1
			note = fmt.Sprintf("Truncated to %d levels to fit %d bytes; directories without children were not opened. "+
				"For more, request one of them.", depth, limit)
			continue
		}
		if out.full {
			note = fmt.Sprintf("Truncated at %d bytes. list_directory pages through all of this directory.", limit)
		}
		out.json.WriteString(strings.Repeat("]}", out.openCount) + "]")
		result := newResult(out.json.String(), append(walk.formatNotes(), note)...)
		return builtin.MarkTruncated(result, note != ""), nil
	}
}

type treeWriter struct {
	limit, maxDepth int

	json         strings.Builder
	quoted       []byte
	openCount    int // directories whose children array is still open
	maxSeenDepth int
	full         bool
}

func (t *treeWriter) addEntry(e entry) error {
	size := len(e.name) + 50
	t.full = t.json.Len()+size > t.limit
	if t.full {
		return errPageFull
	}
	t.json.Grow(size) // doubles the capacity; append grows it by a quarter, with five times the garbage
	for ; t.openCount >= e.depth; t.openCount-- {
		t.json.WriteString("]}")
	}
	if !strings.HasSuffix(t.json.String(), "[") {
		t.json.WriteByte(',')
	}
	t.maxSeenDepth = max(t.maxSeenDepth, e.depth)
	t.quoted = rawjson.AppendQuote(t.quoted[:0], e.name)
	t.json.WriteString("\n{\"name\":")
	t.json.Write(t.quoted)
	switch {
	case !e.fileType.IsDir():
		t.json.WriteString(`,"type":"file"}`)
	case e.depth == t.maxDepth:
		t.json.WriteString(`,"type":"directory"}`)
		return fs.SkipDir
	default:
		t.json.WriteString(`,"type":"directory","children":[`)
		t.openCount++
	}
	return nil
}

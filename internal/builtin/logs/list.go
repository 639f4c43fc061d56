package logs

import (
	"context"
	"math"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/logparse/logfile"
)

type listArgs struct {
	Path   string `json:"path,omitempty" jsonschema:"A directory or glob among the logs. Default: all"`
	Limit  *int   `json:"limit,omitempty" jsonschema:"How many files to return. Default: 200"`
	Offset *int   `json:"offset,omitempty" jsonschema:"How many files to skip"`
}

type listedFile struct {
	File     string    `json:"file"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

type fileList struct {
	Total    int          `json:"total"`
	Files    []listedFile `json:"files"`
	Warnings []string     `json:"warnings,omitempty"`
}

func (s *server) list(ctx context.Context, in listArgs) (*mcp.CallToolResult, error) {
	limit, err := validateRange("limit", in.Limit, 200, maxLimit)
	if err != nil {
		return nil, err
	}
	offset, err := validateRange("offset", in.Offset, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	listing, err := s.catalog.List(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	out := fileList{Total: len(listing.Files), Files: []listedFile{},
		Warnings: logfile.TruncateWarnings(listing.Warnings())}
	response := new(textResult)
	response.writeWarnings(out.Warnings)
	response.writeLine("%s:", formatCount(out.Total, "file", "files"))
	end := min(offset+limit, out.Total)
	for _, f := range listing.Files[min(offset, end):end] {
		if info, err := f.Stat(); err == nil { // an error means that the file was removed after the listing
			modified := info.ModTime().Truncate(time.Second)
			out.Files = append(out.Files, listedFile{f.Name, info.Size(), modified})
			response.writeLine("%s  %d bytes  %s", f.Name, info.Size(), modified.Format(time.RFC3339))
		}
	}
	if end < out.Total {
		response.writeLine("For the other %d, repeat the call with offset %d.", out.Total-end, end)
	}
	return response.build(out), nil
}

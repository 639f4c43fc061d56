package github

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	// maxChunkBytes is the maximum number of bytes of a file that one call returns, except to a script.
	maxChunkBytes = 100_000
	// maxDirectoryEntries is GitHub's limit on a directory listing.
	maxDirectoryEntries = 1000
)

type fileContentsArgs struct {
	repoArgs
	Path   string `json:"path" jsonschema:"empty for the root directory"`
	Branch string `json:"branch,omitempty" jsonschema:"a branch, tag or commit; the default branch if omitted"`
	Offset int    `json:"offset,omitempty" jsonschema:"the byte offset to start at, to continue a long file"`
}

type contentEntry struct {
	Type         string `json:"type"`
	Path         string `json:"path"`
	Size         int64  `json:"size"`
	SHA          string `json:"sha"`
	Encoding     string `json:"encoding"`
	Content      string `json:"content"`
	Target       string `json:"target"`
	SubmoduleURL string `json:"submodule_git_url"`
}

func (c *client) getFileContents(ctx context.Context, args fileContentsArgs) (*mcp.CallToolResult, error) {
	repo, err := c.resolveRepo(args.repoArgs)
	if err != nil {
		return nil, err
	}
	request := apiRequest{path: "/repos/" + repo + "/contents", query: url.Values{"ref": {args.Branch}}}
	for segment := range strings.SplitSeq(args.Path, "/") {
		if segment == ".." {
			return nil, fmt.Errorf(`path %q contains "..": pass a path relative to the repository root`, args.Path)
		}
		if segment != "" && segment != "." {
			request.path += "/" + url.PathEscape(segment)
		}
	}
	var body jsontext.Value
	if _, err := c.send(ctx, request, &body); err != nil {
		return nil, err
	}
	if body.Kind() == '[' {
		var entries []contentEntry
		err := webapi.DecodeJSON(body, &entries)
		return builtin.Text(formatDirectory(entries)), err
	}
	var file contentEntry
	if err := webapi.DecodeJSON(body, &file); err != nil {
		return nil, err
	}
	switch file.Type {
	case "symlink":
		return builtin.Text(file.Path + " is a symbolic link to " + file.Target), nil
	case "submodule":
		return builtin.Text(file.Path + " is a submodule: commit " + file.SHA + " of " + file.SubmoduleURL), nil
	}
	data, err := c.downloadFile(ctx, request, file)
	if err != nil {
		return nil, err
	}
	chunkBytes := maxChunkBytes
	if builtin.GetCaller(ctx).IsScript() {
		chunkBytes = builtin.MaxScriptResultBytes
	}
	return formatFileChunk(file.Path, data, args.Offset, chunkBytes)
}

func (c *client) downloadFile(ctx context.Context, request apiRequest, file contentEntry) ([]byte, error) {
	if file.Encoding == "base64" {
		return base64.StdEncoding.DecodeString(file.Content)
	}
	if file.Size > webapi.MaxResponseBytes {
		return nil, fmt.Errorf("%s has %d bytes; the limit is %d", file.Path, file.Size, webapi.MaxResponseBytes)
	}
	// GitHub returns the content of a file of 1 MB or more only for the raw media type.
	request.accept = "application/vnd.github.raw+json"
	response, err := c.send(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func formatDirectory(entries []contentEntry) string {
	var listing strings.Builder
	for _, entry := range entries {
		if entry.Type == "dir" {
			fmt.Fprintf(&listing, "%s/\n", entry.Path)
		} else {
			fmt.Fprintf(&listing, "%s (%s, %d bytes)\n", entry.Path, entry.Type, entry.Size)
		}
	}
	if len(entries) >= maxDirectoryEntries {
		fmt.Fprintf(&listing, "[GitHub lists at most %d entries of a directory; use search_code to find the others]\n",
			maxDirectoryEntries)
	}
	return listing.String()
}

// formatFileChunk returns up to chunkBytes of the decoded content, starting at offset.
func formatFileChunk(path string, content []byte, offset, chunkBytes int) (*mcp.CallToolResult, error) {
	decoded, err := text.Decode(content)
	if err != nil || !utf8.Valid(decoded) || bytes.IndexByte(decoded, 0) >= 0 {
		return nil, fmt.Errorf("%s (%d bytes) is binary, or text that is not UTF-8", path, len(content))
	}
	if offset < 0 || offset > len(decoded) {
		return nil, fmt.Errorf("offset %d is out of range: %s has %d bytes", offset, path, len(decoded))
	}
	alignToRuneStart := func(index int) int {
		for index < len(decoded) && !utf8.RuneStart(decoded[index]) {
			index--
		}
		return min(index, len(decoded))
	}
	end := alignToRuneStart(offset + chunkBytes)
	result := builtin.Text(string(decoded[alignToRuneStart(offset):end]))
	if end < len(decoded) {
		note := fmt.Sprintf("[Truncated: the file has %d bytes. Call again with offset %d.]", len(decoded), end)
		result.Content = append(result.Content, &mcp.TextContent{Text: note})
	}
	return result, nil
}

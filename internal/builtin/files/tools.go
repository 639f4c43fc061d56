package files

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

type pathArgs struct {
	Path string `json:"path"`
}

// The first sentence of each description must be sufficient, because small models are shown no more.
func (s *service) addReadTools(server *mcp.Server) {
	addReadTool(server, s, s.readText, &mcp.Tool{
		Name:        "read_text_file",
		Description: "Read a text file, or some of its lines.",
	})
	addReadTool(server, s, s.readText, &mcp.Tool{
		Name:        "read_file",
		Description: "An older name for read_text_file.",
	})
	addReadTool(server, s, s.readMultiple, &mcp.Tool{
		Name:        "read_multiple_files",
		Description: "Read several text files. One that fails does not stop the others.",
	})
	addReadTool(server, s, s.readMedia, &mcp.Tool{
		Name:        "read_media_file",
		Description: "Read an image, audio or other binary file.",
	})
	addReadTool(server, s, s.listDirectory, &mcp.Tool{
		Name:        "list_directory",
		Description: "List a directory's entries, marked [DIR] or [FILE].",
	})
	sizesSchema := builtin.Schema[sizesArgs]()
	sizesSchema.Properties["sortBy"].Enum = []any{"name", "size"}
	addReadTool(server, s, s.listWithSizes, &mcp.Tool{
		Name:        "list_directory_with_sizes",
		Description: "List a directory's entries with their sizes and a total.",
		InputSchema: sizesSchema,
	})
	addReadTool(server, s, s.getTree, &mcp.Tool{
		Name:        "directory_tree",
		Description: "Show a directory recursively as JSON. Skips what .gitignore ignores.",
	})
	addReadTool(server, s, s.searchNames, &mcp.Tool{
		Name:        "search_files",
		Description: "Find files and directories by name, at any depth. Skips what .gitignore ignores.",
	})
	addReadTool(server, s, s.searchContent, &mcp.Tool{
		Name: "search_content",
		Description: "Search the text of a file, or of all files in a directory, for a regular expression. " +
			"Skips what .gitignore ignores.",
	})
	addReadTool(server, s, s.getFileInfo, &mcp.Tool{
		Name:        "get_file_info",
		Description: "Show the size, type, modification time and permissions of a file or directory.",
	})
	addReadTool(server, s, s.listAllowedDirectories, &mcp.Tool{
		Name:        "list_allowed_directories",
		Description: "List the directories that these tools can access.",
	})
}

func (s *service) addWriteTools(server *mcp.Server) {
	addWriteTool(server, s, s.writeFile, &mcp.Tool{
		Name: "write_file",
		Description: "Save text in a new file, or replace all of a file's content. " +
			"To change part of a file, use edit_file.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true},
	})
	addWriteTool(server, s, s.appendToFile, &mcp.Tool{
		Name:        "append_file",
		Description: "Add text to the end of a file, keeping its content. A missing file is created.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)},
	})
	addWriteTool(server, s, s.editFile, &mcp.Tool{
		Name: "edit_file",
		Description: "Change part of an existing file that you have read, by replacing each oldText " +
			"with its newText. Each oldText must occur exactly once. All edits apply, or none.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)},
	})
	addWriteTool(server, s, s.createDirectory, &mcp.Tool{
		Name:        "create_directory",
		Description: "Create a directory and any missing parents.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
	})
	addWriteTool(server, s, s.moveFile, &mcp.Tool{
		Name: "move_file",
		Description: "Move or rename a file or directory; destination is its full new path. " +
			"The destination must not exist.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)},
	})
}

// addReadTool adds a read-only tool whose handler runs under the read lock.
func addReadTool[In any](server *mcp.Server, s *service, handler builtin.Handler[In], tool *mcp.Tool) {
	tool.Annotations = builtin.ReadOnly(false)
	builtin.AddTool(server, tool, func(ctx context.Context, args In) (*mcp.CallToolResult, error) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return handler(ctx, args)
	})
}

// addWriteTool adds a tool whose handler runs under the write lock.
func addWriteTool[In any](server *mcp.Server, s *service, handler builtin.Handler[In], tool *mcp.Tool) {
	tool.Annotations.OpenWorldHint = new(false)
	builtin.AddTool(server, tool, func(ctx context.Context, args In) (*mcp.CallToolResult, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := ctx.Err(); err != nil {
			return nil, err // cancelled while waiting for the lock
		}
		return handler(ctx, args)
	})
}

func (s *service) listAllowedDirectories(context.Context, struct{}) (*mcp.CallToolResult, error) {
	return builtin.Text("Allowed directories:\n" + s.joinRoots("\n")), nil
}

package app

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/files"
)

// newFilesPathResolver returns the hub.Server.ResolvePath function of a files server.
// Only a rule with a condition calls it.
func newFilesPathResolver(options builtin.Options) func(tool, argument, value string) hub.PathForms {
	return func(tool, argument, value string) hub.PathForms {
		if !files.IsPathArgument(argument) {
			return hub.PathForms{}
		}
		resolver, err := files.NewResolver(options)
		if err != nil {
			return hub.PathForms{} // the server cannot start either
		}
		forms := resolver.Resolve(value)
		return hub.PathForms{
			Resolved:  forms.Resolved,
			Requested: forms.Requested,
			IsRecursive: (tool == "search_content" || tool == "move_file") &&
				slices.ContainsFunc(forms.Resolved, isDirectory),
		}
	}
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return filepath.IsAbs(path) && err == nil && info.IsDir()
}

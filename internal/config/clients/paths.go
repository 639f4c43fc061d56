package clients

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
)

// UserFiles returns the candidate paths of the client's user-level config, in order of preference.
func (c Client) UserFiles() []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	configDir, _ := os.UserConfigDir()
	roots := map[string]string{"~": home, "APP": configDir, "XDG": configDir}
	if runtime.GOOS == "darwin" {
		roots["XDG"] = filepath.Join(home, ".config")
	}
	var paths []string
	for _, pattern := range c.userPaths {
		root, relativePath, _ := strings.Cut(pattern, "/")
		if variable, ok := strings.CutPrefix(root, "$"); ok {
			if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
				path, _ := filepath.Abs(filepath.Join(appdir.ExpandHome(value), relativePath))
				return []string{path}
			}
			continue
		}
		path := filepath.Join(roots[root], relativePath)
		if strings.Contains(relativePath, "*") {
			matches, _ := filepath.Glob(path)
			paths = append(paths, matches...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

// ProjectFiles returns the candidate paths of the client's config in the project at root.
func (c Client) ProjectFiles(root string) []string {
	paths := make([]string, len(c.projectPaths))
	for i, relativePath := range c.projectPaths {
		paths[i] = filepath.Join(root, relativePath)
	}
	return paths
}

// FindActiveSuccessor returns the client that c.Successor names, if the directory of its user-level file exists.
func (c Client) FindActiveSuccessor() (Client, bool) {
	successor, ok := Find(c.Successor)
	if !ok || len(successor.UserFiles()) == 0 {
		return Client{}, false
	}
	_, err := os.Stat(filepath.Dir(successor.UserFiles()[0]))
	return successor, err == nil
}

// IsUserFile reports whether path is a client's user-level config.
func IsUserFile(path string) bool {
	return slices.ContainsFunc(List(), func(c Client) bool { return slices.Contains(c.UserFiles(), path) })
}

// IsProjectConfigDir reports whether name is a client's directory in a project, such as .vscode.
func IsProjectConfigDir(name string) bool {
	return slices.ContainsFunc(List(), func(c Client) bool {
		return len(c.projectPaths) > 0 && filepath.Dir(c.projectPaths[0]) == name
	})
}

// Identify infers the client of the file at path from its serversKey, then from path, then from its entries.
// hasEntryKey reports whether any entry has one of keys. If no client matches, the result has an empty Name.
func Identify(path, serversKey string, hasEntryKey func(keys ...string) bool) Client {
	base := filepath.Base(path)
	if base == Patchbay+".json" {
		return Client{Name: Patchbay, ServersKey: serversKey}
	}
	candidates := slices.DeleteFunc(List(), func(c Client) bool { return c.ServersKey != serversKey })
	if len(candidates) == 1 {
		return candidates[0]
	}
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		client, _ := Find("continue") // its blocks in .continue/mcpServers have arbitrary names
		return client
	}
	for _, c := range candidates {
		for _, pattern := range slices.Concat(c.userPaths, c.projectPaths) {
			// Several clients name their file mcp.json. Every other base name is unique.
			hasUniqueName := base != "mcp.json" && base == filepath.Base(pattern)
			if hasUniqueName || strings.HasSuffix(filepath.ToSlash(path), "/"+pattern) {
				return c
			}
		}
	}
	for _, c := range candidates {
		if hasEntryKey(c.markerKeys...) || strings.HasPrefix(base, c.Name) {
			return c
		}
	}
	return Client{ServersKey: serversKey}
}

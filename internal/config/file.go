package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config/clients"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

// A File is one parsed config file. Its variables are translated to Patchbay's syntax and not expanded.
type File struct {
	Path      string
	Model     string
	ToolCalls string // the tool call mode
	Scripts   Scripts
	Servers   []Server
	Rules     []policy.Rule
	Pinned    []string
	Tokens    []Token
	Auth      *Auth
	Roles     []Role
	Notices   []string

	origin    origin
	isEmpty   bool // the file has no keys at all
	client    clients.Client
	groupPath []string // the key path of the object that receives a new server
}

// ReadFile reads a config in any client's dialect. workspace is the project root that a user-level file applies to.
func ReadFile(path, workspace string) (*File, error) {
	content, err := readFileLimited(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, content, workspace)
}

// Parse is ReadFile for content that has already been read from path.
func Parse(path string, content []byte, workspace string) (*File, error) {
	root, err := parseTree(path, content)
	if err != nil {
		return nil, err
	}
	r := &fileReader{path: path, origin: findOrigin(path, workspace)}
	topMembers := r.readMembers(root)
	file := &File{Path: path, origin: r.origin, isEmpty: len(topMembers) == 0}
	groups := r.findGroups(root, workspace)
	r.client = identifyClient(path, clients.CommonKey, nil)
	if len(groups) == 0 && r.client.Name != clients.Patchbay && slices.ContainsFunc(topMembers, isEntry) {
		entries := slices.DeleteFunc(slices.Clone(topMembers), func(n *node) bool { return !n.hasKind(kindObject) })
		groups = []group{{servers: &node{kind: kindObject, children: entries}}}
	}
	file.client, file.groupPath = r.client, []string{clients.CommonKey}
	if isTOML(path) {
		file.client, file.groupPath = identifyClient(path, "mcp_servers", nil), []string{"mcp_servers"}
	}
	for i, g := range groups {
		r.client, r.origin.groupPath = identifyClient(path, g.servers.key, g.servers), g.path
		if i == 0 && !g.isProjectLocal {
			file.client, file.groupPath = r.client, g.path
		}
		if g.isProjectLocal {
			r.origin = origin{groupPath: g.path, baseDir: workspace, workspace: workspace}
		}
		r.readServers(file, r.readEntries(g.servers))
	}
	r.readDisabledLists(file, root, workspace)
	r.readOpencodeToolSwitches(file, root)
	r.readPatchbayKeys(file, root)
	if len(groups)+len(file.Rules) == 0 && len(topMembers) > 0 && file.Model == "" && r.client.Name == "" {
		r.warnAt(root, "no servers here: they belong under %q", clients.CommonKey)
	}
	file.Notices = r.notices
	return file, r.err
}

// A group is an object that maps names to server entries.
type group struct {
	path           []string
	servers        *node
	isProjectLocal bool // Claude Code stores a project's private servers in the user-level file
}

func (r *fileReader) findGroups(root *node, workspace string) []group {
	var prefix []string
	// VS Code also nests its MCP settings in settings.json, a workspace file or devcontainer.json.
	for _, keys := range [][]string{{"mcp"}, {"settings", "mcp"}, {"customizations", "vscode", "mcp"}} {
		if servers := root.getPath(keys).get("servers"); servers != nil && !isEntry(servers) {
			prefix = keys
		}
	}
	r.sharedSandbox = root.getPath(prefix).get("sandbox")
	r.readInputs(root.getPath(prefix).get("inputs"))
	var groups []group
	if extensions := root.get(clients.GooseKey); extensions != nil && isYAML(r.path) {
		groups = append(groups, group{path: []string{clients.GooseKey}, servers: extensions})
	}
	for _, key := range clients.ListServersKeys() {
		servers := root.getPath(prefix).get(key)
		// Gemini CLI's "mcp" contains settings, and a top-level map of entries may have a server named "mcp".
		isSettings := key == "mcp" &&
			(len(groups) > 0 || isEntry(servers) || servers.get("allowed", "excluded", "serverCommand") != nil)
		if servers != nil && !isSettings {
			groups = append(groups, group{path: append(slices.Clone(prefix), key), servers: servers})
		}
	}
	if project := findLocalProject(root, workspace); project.get(clients.CommonKey) != nil {
		groups = append(groups,
			group{[]string{"projects", project.key, clients.CommonKey}, project.get(clients.CommonKey), true})
	}
	return groups
}

func parseTree(path string, content []byte) (*node, error) {
	data, err := decodeText(path, content)
	if err != nil {
		return nil, err
	}
	if isTOML(path) {
		return parseTOML(path, data)
	}
	if isYAML(path) {
		return parseYAML(path, data)
	}
	return parseJSON(path, data)
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

// findOrigin returns the base directory and the workspace for the entries of the file at path.
func findOrigin(path, workspace string) origin {
	dir := filepath.Dir(path)
	if slashPath := filepath.ToSlash(path); strings.HasPrefix(slashPath, "/dev/") ||
		strings.HasPrefix(slashPath, "/proc/") {
		return origin{baseDir: workspace, workspace: workspace} // a pipe
	}
	root := dir
	if clients.IsProjectConfigDir(filepath.Base(dir)) {
		root = filepath.Dir(dir)
	}
	if path == UserFile() || clients.IsUserFile(path) {
		return origin{baseDir: root, workspace: workspace, isUserLevel: true}
	}
	return origin{baseDir: root, workspace: root}
}

// identifyClient infers the dialect of the file at path. servers is the value of serversKey, and may be nil.
func identifyClient(path, serversKey string, servers *node) clients.Client {
	return clients.Identify(path, serversKey, func(keys ...string) bool {
		hasKey := func(entry *node) bool { return entry.get(keys...) != nil }
		return servers != nil && slices.ContainsFunc(servers.children, hasKey)
	})
}

// A fileReader reads one file in the dialect of its client.
type fileReader struct {
	reader
	client        clients.Client
	origin        origin
	inputsByID    map[string]*node // VS Code's inputs, by id
	sharedSandbox *node            // VS Code's rules for the entries that have "sandboxEnabled"
}

// readEntries returns the entries of group, which is an object or an array of objects with a "name".
func (r *fileReader) readEntries(group *node) []*node {
	if group.hasKind(kindArray) &&
		!slices.ContainsFunc(group.children, func(n *node) bool { return n.get("name") == nil }) {
		for _, entry := range group.children {
			entry.key = r.readString(entry.get("name"))
		}
		group.kind = kindObject
	}
	return r.readMembers(group)
}

func (r *fileReader) readServers(file *File, entries []*node) {
	previousCount := len(file.Servers)
	for _, entry := range entries {
		if entry.kind == kindNull ||
			entry.kind == kindString && slices.Contains([]string{"comment", "description", "$schema"}, entry.key) {
			continue
		}
		server := r.readServer(entry)
		i := slices.IndexFunc(file.Servers[:previousCount], func(s Server) bool { return s.Name == server.Name })
		if i >= 0 {
			file.Servers[i] = server
		} else {
			file.Servers = append(file.Servers, server)
		}
	}
}

// readDisabledLists applies the lists with which Gemini CLI and Claude Code disable servers.
func (r *fileReader) readDisabledLists(file *File, root *node, workspace string) {
	readNames := func(n *node) []string {
		if !n.hasKind(kindArray) {
			return nil
		}
		return r.readStrings(n)
	}
	allowed := readNames(root.get("mcp").get("allowed"))
	excluded := slices.Concat(readNames(root.get("mcp").get("excluded")),
		readNames(findLocalProject(root, workspace).get("disabledMcpServers")))
	for i, s := range file.Servers {
		if slices.Contains(excluded, s.Name) || len(allowed) > 0 && !slices.Contains(allowed, s.Name) {
			file.Servers[i].Disabled = true
		}
	}
}

func findLocalProject(root *node, workspace string) *node {
	return root.get("projects").get(workspace, filepath.ToSlash(workspace))
}

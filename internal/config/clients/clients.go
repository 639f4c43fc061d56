// Package clients describes where other MCP clients store their config files, and the dialect of each.
package clients

import (
	"cmp"
	"strings"
	"time"
	"unicode"
)

// Patchbay is the client name of Patchbay's own format, and CommonKey is the servers key of most clients.
const (
	Patchbay  = "patchbay"
	CommonKey = "mcpServers"
	GooseKey  = "extensions" // the servers key of goose, which only a YAML file can have
)

// A Syntax is a client's notation for variables. All except NoSyntax include Patchbay's own:
// ${NAME}, ${env:NAME}, ${NAME:-default}, and $${ for a literal ${.
type Syntax int

// The variable syntaxes.
const (
	DefaultSyntax  Syntax = iota
	NoSyntax              // all text is literal
	ShellSyntax           // also $NAME, and %NAME% on Windows
	BraceSyntax           // also {env:NAME} and {file:PATH}
	TemplateSyntax        // also ${{ secrets.NAME }}
)

// A Client is a program that has its own MCP config file.
type Client struct {
	Name, Title string

	ServersKey       string        // the top-level key that contains the servers
	TimeoutUnit      time.Duration // the unit of a numeric "timeout"; zero if it must be inferred
	Variables        Syntax
	HasOtherSettings bool   // the file also has unrelated settings, such as the client's own "model"
	DefaultTransport string // the transport of a URL entry without a type; empty to try both
	StdioType        string // the "type" that the client requires on a command entry
	ProjectRoot      string // how an entry refers to the project root; empty if servers start there
	// ListsForwardedVariables is set if a server inherits only the variables that its entry names.
	ListsForwardedVariables bool
	Successor               string // the client whose user-level file this client now prefers

	// userPaths is in order of preference. A path starts with ~ (the home directory),
	// APP (the platform's config directory) or XDG (~/.config on macOS, otherwise APP), or with a $VARIABLE,
	// in which case it replaces the other paths if that variable is set.
	userPaths    []string
	projectPaths []string
	markerKeys   []string // entry keys that identify the dialect regardless of the file name
}

// List returns all known clients.
func List() []Client {
	const extensionStorage = "APP/Code/User/globalStorage/"
	return []Client{
		{
			Name: "vscode", Title: "VS Code", ServersKey: "servers", StdioType: "stdio",
			ProjectRoot: "${workspaceFolder}", Successor: "copilot",
			userPaths:    []string{"APP/Code/User/mcp.json", "APP/Code - Insiders/User/mcp.json"},
			projectPaths: []string{".vscode/mcp.json"},
		},
		{
			Name: "copilot", Title: "GitHub Copilot", ServersKey: CommonKey,
			StdioType: "stdio", TimeoutUnit: time.Millisecond,
			userPaths: []string{"$COPILOT_HOME/mcp-config.json", "~/.copilot/mcp-config.json"},
		},
		{
			Name: "claude-desktop", Title: "Claude Desktop", ServersKey: CommonKey,
			userPaths: []string{
				// The packaged Windows app ignores a file at the documented path.
				"~/AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
				"APP/Claude/claude_desktop_config.json",
			},
		},
		{
			Name: "claude-code", Title: "Claude Code", ServersKey: CommonKey,
			StdioType: "stdio", TimeoutUnit: time.Millisecond,
			userPaths:    []string{"$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json"},
			projectPaths: []string{".mcp.json"},
		},
		{
			Name: "cursor", Title: "Cursor", ServersKey: CommonKey, ProjectRoot: "${workspaceFolder}",
			userPaths:    []string{"~/.cursor/mcp.json"},
			projectPaths: []string{".cursor/mcp.json"},
		},
		{
			Name: "windsurf", Title: "Windsurf", ServersKey: CommonKey,
			userPaths:    []string{"~/.codeium/windsurf/mcp_config.json", "XDG/devin/mcp_config.json"},
			projectPaths: []string{".devin/mcp_config.json"},
		},
		{
			Name: "cline", Title: "Cline", ServersKey: CommonKey, TimeoutUnit: time.Second,
			userPaths: []string{
				"$CLINE_MCP_SETTINGS_PATH",
				"$CLINE_DATA_DIR/settings/cline_mcp_settings.json",
				"$CLINE_DIR/data/settings/cline_mcp_settings.json",
				"~/.cline/data/settings/cline_mcp_settings.json",
				// Cline 4 migrates this file to the path above, and no longer reads it.
				extensionStorage + "saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
			},
			projectPaths: []string{".cline/mcp.json"},
			markerKeys:   []string{"autoApprove", "transportType"},
		},
		{
			Name: "roo", Title: "Roo Code", ServersKey: CommonKey, TimeoutUnit: time.Second,
			userPaths:    []string{extensionStorage + "rooveterinaryinc.roo-cline/settings/mcp_settings.json"},
			projectPaths: []string{".roo/mcp.json"},
			markerKeys:   []string{"alwaysAllow", "watchPaths"},
		},
		{
			Name: "gemini", Title: "Gemini CLI", ServersKey: CommonKey,
			TimeoutUnit: time.Millisecond, Variables: ShellSyntax, HasOtherSettings: true,
			userPaths:    []string{"$GEMINI_CLI_HOME/.gemini/settings.json", "~/.gemini/settings.json"},
			projectPaths: []string{".gemini/settings.json"},
			markerKeys:   []string{"httpUrl", "trust"},
		},
		{
			Name: "codex", Title: "Codex", ServersKey: "mcp_servers",
			Variables: NoSyntax, HasOtherSettings: true, DefaultTransport: "http", ListsForwardedVariables: true,
			userPaths:    []string{"$CODEX_HOME/config.toml", "~/.codex/config.toml"},
			projectPaths: []string{".codex/config.toml"},
		},
		{
			Name: "zed", Title: "Zed", ServersKey: "context_servers", HasOtherSettings: true,
			userPaths:    []string{"XDG/zed/settings.json"},
			projectPaths: []string{".zed/settings.json"},
		},
		{
			Name: "opencode", Title: "opencode", ServersKey: "mcp",
			StdioType: "local", TimeoutUnit: time.Millisecond, Variables: BraceSyntax, HasOtherSettings: true,
			userPaths:    []string{"~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"},
			projectPaths: []string{"opencode.json", "opencode.jsonc"},
		},
		{
			Name: "trae", Title: "Trae", ServersKey: CommonKey,
			userPaths:    []string{"APP/Trae/User/mcp.json", "APP/Trae CN/User/mcp.json"},
			projectPaths: []string{".trae/mcp.json"},
		},
		{
			Name: "continue", Title: "Continue", ServersKey: CommonKey,
			Variables: TemplateSyntax, HasOtherSettings: true,
			userPaths: []string{"$CONTINUE_GLOBAL_DIR/config.yaml", "~/.continue/config.yaml"},
		},
		{
			Name: "goose", Title: "goose", ServersKey: GooseKey, TimeoutUnit: time.Second, HasOtherSettings: true,
			userPaths: []string{"~/.config/goose/config.yaml", "APP/Block/goose/config/config.yaml"},
		},
		{
			Name: "cherry-studio", Title: "Cherry Studio", ServersKey: CommonKey, TimeoutUnit: time.Second,
			markerKeys: []string{"isActive", "baseUrl"},
		},
		{Name: "langchain", Title: "LangChain", TimeoutUnit: time.Second},
	}
}

// ListServersKeys returns every top-level key under which a client stores its servers.
func ListServersKeys() []string {
	return []string{CommonKey, "servers", "mcp_servers", "context_servers", "mcp"}
}

// Find returns the client whose name, title or alias is name.
func Find(name string) (Client, bool) {
	aliases := map[string]string{
		"code": "vscode", "claude": "claudedesktop", "devin": "windsurf", "cherry": "cherrystudio",
	}
	name = NormalizeName(name)
	name = cmp.Or(aliases[name], name)
	for _, client := range List() {
		if name == NormalizeName(client.Name) || name == NormalizeName(client.Title) {
			return client, true
		}
	}
	return Client{}, false
}

// NormalizeName lowercases name and removes its separators, so that camelCase and snake_case compare equal.
func NormalizeName(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || c == ' ' {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

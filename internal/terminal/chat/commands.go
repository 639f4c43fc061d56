package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
)

type command struct {
	name, operand, help string
	run                 func(c *chat, ctx context.Context, operand string) error
}

func listCommands() []command {
	return []command{
		{"help", "", "commands and keys", (*chat).showHelp},
		{"model", "[PROVIDER/NAME]", "show or change the model", (*chat).showOrSetModel},
		{"tools", "[SERVER|TEXT]", "list the tools, or search them", (*chat).showTools},
		{"servers", "", "show each server's status", (*chat).showServers},
		{"permissions", "[revoke [N]]", "show or revoke what is allowed", (*chat).showOrRevokePermissions},
		{"compact", "[FOCUS]", "replace the history with a summary", (*chat).compactConversation},
		{"resume", "[ID]", "switch to a saved conversation", (*chat).resumeConversation},
		{"new", "", "start a new conversation", (*chat).startNewConversation},
		{"exit", "", "exit the chat", func(*chat, context.Context, string) error { return errExit }},
	}
}

// parseCommand splits "/NAME REST". ok is false for a message that starts with a path, such as /var/log.
func parseCommand(input string) (name, rest string, ok bool) {
	line, ok := strings.CutPrefix(strings.TrimRight(input, " \n"), "/")
	if words := strings.Fields(line); ok && len(words) > 0 {
		name, rest = words[0], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), words[0]))
	}
	first, _, _ := strings.Cut(name, ":")
	return name, rest, ok && !strings.Contains(first, "/")
}

func (c *chat) runCommand(ctx context.Context, name, operand string) error {
	if alias, ok := map[string]string{"": "help", "?": "help", "quit": "exit", "clear": "new"}[name]; ok {
		name = alias
	}
	if i := slices.IndexFunc(listCommands(), func(cmd command) bool { return cmd.name == name }); i >= 0 {
		return listCommands()[i].run(c, ctx, operand)
	}
	return c.runPrompt(ctx, name, operand)
}

func (c *chat) showHelp(ctx context.Context, _ string) error {
	var rows [][2]string
	for _, cmd := range listCommands() {
		rows = append(rows, [2]string{strings.TrimSpace("/" + cmd.name + " " + cmd.operand), cmd.help})
	}
	c.printTable(append(rows, [][2]string{
		{"@FILE, @SERVER:URI", "attach a file or a server's resource"},
		{"Tab", "complete a command, a file or a resource"},
		{"Ctrl-J, Alt-Enter", "new line"},
		{"Up, Down", "input history"},
		{"Esc", "stop the turn"},
		{"Ctrl-D", "exit"},
	}...))
	c.transcript.showSpinner("listing prompts")
	prompts, _ := c.Hub.Prompts(ctx) // /servers reports the failures
	rows = nil
	for _, prompt := range prompts {
		rows = append(rows, [2]string{formatPromptUsage(prompt), prompt.Description})
	}
	if rows != nil {
		c.transcript.printNote(screen.Faint, "\nPrompts from servers:")
		c.printTable(rows)
	}
	return nil
}

func (c *chat) showOrSetModel(ctx context.Context, name string) error {
	if name == "" {
		current := c.Conversation.Model().Info().Name
		c.transcript.printNote(screen.Plain, "The model is "+current+
			". To change it, type /model, a space, and select or type a name.")
		return nil
	}
	c.transcript.showSpinner("loading " + name)
	model, err := c.Model(ctx, name)
	if err != nil {
		return fmt.Errorf("%w\nThe model is still %s", err, c.Conversation.Model().Info().Name)
	}
	c.Conversation.SetModel(model)
	c.transcript.printNote(screen.Plain, "The model is now "+model.Info().Name+".")
	return nil
}

func (c *chat) showTools(ctx context.Context, query string) error {
	const maxResults = 10
	c.transcript.showSpinner("listing tools")
	catalog := c.Hub.Catalog(ctx)
	tools := catalog.Tools
	if slices.Contains(c.Hub.Servers(), query) {
		tools = slices.DeleteFunc(slices.Clone(tools), func(tool hub.Tool) bool { return tool.Server != query })
	} else if query != "" {
		tools = toolset.Search(tools, catalog.Instructions, query, maxResults)
	}
	var rows [][2]string
	for _, tool := range tools {
		rows = append(rows, [2]string{console.FormatToolName(tool.Server, tool.Name), tool.Description})
	}
	c.printTable(rows)
	if len(rows) == 0 {
		c.transcript.printNote(screen.Plain, "No tools.")
	}
	if len(catalog.Failures) > 0 {
		c.transcript.printNote(screen.Yellow, "Some servers have not responded: see /servers.")
	}
	return nil
}

func (c *chat) showServers(ctx context.Context, _ string) error {
	c.transcript.showSpinner("querying servers")
	counts := map[string]int{}
	for _, tool := range c.Hub.Catalog(ctx).Tools {
		counts[tool.Server]++
	}
	for _, status := range c.Hub.Status() {
		if status.Err != nil {
			c.transcript.printNote(screen.Red, status.Err.Error())
			continue
		}
		line := fmt.Sprintf("%s: %s, %d tools", status.Name, status.State, counts[status.Name])
		if status.Protocol != "" {
			line += ", protocol " + status.Protocol + ", started in " + console.FormatDuration(status.Startup)
		}
		c.transcript.printNote(screen.Plain, line)
	}
	if len(c.Hub.Servers()) == 0 {
		c.transcript.printNote(screen.Plain, "No servers. Add one with patchbay add, or start with --with demo.")
	}
	return nil
}

func (c *chat) startNewConversation(context.Context, string) error {
	model, err := c.Conversation.Model(), c.endConversation()
	c.Conversation = c.Host.Start()
	c.Conversation.SetModel(model)
	c.transcript.printNote(screen.Plain, "This is a new conversation.")
	return err
}

// printTable prints each name and its description on one line, or on two if the terminal is too narrow.
func (c *chat) printTable(rows [][2]string) {
	const minDescriptionWidth = 30
	width, column := c.screen.Width(), 0
	for _, row := range rows {
		if w := markdown.Width(row[0]) + 2; w <= width-minDescriptionWidth {
			column = max(column, w)
		}
	}
	var lines []string
	for _, row := range rows {
		name, description := text.FormatLine(row[0], 500), text.FormatLine(text.Truncate(row[1], 1000), 500)
		if padding := column - markdown.Width(name); padding >= 2 && width >= 2*minDescriptionWidth {
			description = c.screen.ApplyStyle(screen.Faint, ansi.Truncate(description, width-column, "…"))
			lines = append(lines, name+strings.Repeat(" ", padding)+description)
			continue
		}
		lines = append(lines, name)
		if description != "" {
			lines = append(lines, "  "+c.screen.ApplyStyle(screen.Faint, ansi.Truncate(description, width-2, "…")))
		}
	}
	c.screen.Print(lines...)
}

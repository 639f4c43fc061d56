package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

type promptArgument struct {
	Name, Description string
	Required          bool
}

func parsePromptArguments(prompt hub.Item) []promptArgument {
	var definition struct{ Arguments []promptArgument }
	_ = json.Unmarshal(prompt.Raw, &definition) // the server reports missing arguments itself
	return definition.Arguments
}

// formatCommandName returns SERVER:PROMPT as one word.
func formatCommandName(prompt hub.Item) string {
	return strings.Join(strings.Fields(prompt.Server+":"+prompt.Name), "_")
}

func formatPromptUsage(prompt hub.Item) string {
	usage := "/" + formatCommandName(prompt)
	for _, argument := range parsePromptArguments(prompt) {
		if argument.Required {
			usage += " " + argument.Name
		} else {
			usage += " [" + argument.Name + "]"
		}
	}
	return usage
}

func (c *chat) runPrompt(ctx context.Context, name, inputText string) error {
	c.transcript.showSpinner("finding /" + name)
	prompts, _ := c.Hub.Prompts(ctx) // /servers reports the failures
	prompts = slices.DeleteFunc(slices.Clone(prompts), func(p hub.Item) bool {
		return name != p.Name && name != formatCommandName(p) && name != toolname.JoinDotted(p.Server, p.Name)
	})
	switch {
	case len(prompts) == 0:
		return fmt.Errorf("there is no command /%s: see /help, or put a space before the slash to send it as text",
			text.Truncate(name, 100))
	case len(prompts) > 1:
		return fmt.Errorf("several servers have that prompt: use /%s or /%s",
			formatCommandName(prompts[0]), formatCommandName(prompts[1]))
	}
	prompt := prompts[0]
	values, err := c.collectPromptValues(ctx, prompt, inputText)
	if err != nil {
		return err
	}
	result, err := c.Hub.Prompt(ctx, prompt.Server, prompt.Name, values, hub.Callbacks{Ask: c.handleInputRequest})
	if err != nil {
		return err
	}
	messages := patchbay.Messages(result)
	if len(messages) == 0 {
		return fmt.Errorf("/%s has no messages", formatCommandName(prompt))
	}
	for i, message := range messages {
		c.transcript.printNote(screen.Faint, text.Truncate(message.Text, 1000))
		messages[i].Text = c.Conversation.Attach(message.Text)
	}
	c.screen.Print("")
	c.sendMessages(ctx, messages)
	return nil
}

// collectPromptValues parses the argument values in typed, and prompts for required ones that are missing.
func (c *chat) collectPromptValues(ctx context.Context, prompt hub.Item, inputText string) (map[string]string, error) {
	arguments := parsePromptArguments(prompt)
	values, err := parseValues(arguments, inputText)
	if err != nil {
		return nil, fmt.Errorf("%w: write %s", err, formatPromptUsage(prompt))
	}
	for _, argument := range arguments {
		label := argument.Name
		if argument.Description != "" {
			label += " (" + text.FormatLine(argument.Description, 200) + ")"
		}
		for argument.Required && values[argument.Name] == "" {
			values[argument.Name], err = c.readLine(ctx, label+": ")
			if err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// parseValues parses NAME=VALUE words, and assigns the other words to the remaining arguments in order. If there is
// only one argument, its value is the whole text, including quotes.
func parseValues(arguments []promptArgument, inputText string) (map[string]string, error) {
	if len(arguments) == 1 && inputText != "" && !strings.HasPrefix(inputText, arguments[0].Name+"=") {
		return map[string]string{arguments[0].Name: inputText}, nil
	}
	words, err := config.SplitCommandLine(inputText)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	words = slices.DeleteFunc(words, func(word string) bool {
		name, value, isNamed := strings.Cut(word, "=")
		isNamed = isNamed && slices.ContainsFunc(arguments, func(a promptArgument) bool { return a.Name == name })
		if isNamed {
			values[name] = value
		}
		return isNamed
	})
	for _, argument := range arguments {
		if _, exists := values[argument.Name]; !exists && len(words) > 0 {
			values[argument.Name], words = words[0], words[1:]
		}
	}
	if len(words) > 0 {
		return nil, fmt.Errorf("unexpected extra value %q (quote a value that contains spaces)", words[0])
	}
	return values, nil
}

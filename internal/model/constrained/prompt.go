package constrained

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

const protocolPrompt = `Work in steps. Each reply is one JSON object: a call of one tool, or the final answer.
For example, the steps of the task "Email the owner of ticket 7" would be:
{"thought": "I know the ticket, but not its owner yet, so I get the ticket first.", ` +
	`"tool": "get_ticket", "arguments": {"id": 7}}
{"thought": "The owner is u12. The email is still to be sent.", ` +
	`"tool": "send_email", "arguments": {"user": "u12", "text": "Please look at ticket 7."}}
{"thought": "The email is sent, so every part is done.", "answer": "I emailed u12."}
Never guess a value: look it up. Look at a thing before you change it. ` +
	`Write paths as the user wrote them, and copy ids and links exactly from the results. ` +
	`For several items, make one call for each. Leave out optional arguments that you do not need.

Your tools:
`

// maxReminderBytes limits the task that is repeated after each result.
const maxReminderBytes = 1000

// renderSystemPrompt puts the fixed text first, because servers cache a prompt by its prefix.
func renderSystemPrompt(req *llm.Request) string {
	var prompt, tasks strings.Builder
	for _, message := range req.Messages {
		if message.Role == llm.RoleUser {
			tasks.WriteString(text.Truncate(message.Text, maxReminderBytes) + "\n")
		}
	}
	prompt.WriteString(protocolPrompt)
	for _, tool := range appendAnswerTool(req.Tools) {
		if !tool.Unlisted {
			prompt.WriteString(arguments.Summarize(tool.Name, tool.Description, tool.Schema, tasks.String()) + "\n")
		}
	}
	return strings.TrimSpace(prompt.String() + "\n" + req.System)
}

// renderHistory converts messages to alternating user and assistant turns of plain text. Earlier turns render
// identically at every step, so that the server's prompt cache keeps hitting.
func renderHistory(messages []llm.Message) []llm.Message {
	var turns []llm.Message
	appendTurn := func(role llm.Role, content string, images []llm.Image) {
		if last := len(turns) - 1; last >= 0 && turns[last].Role == role {
			turns[last].Text += "\n\n" + content
			turns[last].Images = append(turns[last].Images, images...)
			return
		}
		turns = append(turns, llm.Message{Role: role, Text: content, Images: images[:len(images):len(images)]})
	}
	var task string
	pendingCalls := map[string]string{} // rendered, by call ID
	for _, message := range messages {
		switch {
		case message.Role == llm.RoleUser:
			task = message.Text
			appendTurn(llm.RoleUser, message.Text+getLanguageNote(task), message.Images)
		case message.Role == llm.RoleTool:
			appendTurn(llm.RoleAssistant, pendingCalls[message.CallID], nil)
			appendTurn(llm.RoleUser, renderResult(message, task), message.Images)
		case len(message.Calls) == 0:
			answer := fmt.Sprintf(`{"thought": %s, "answer": %s}`, quoteThought(message.Reasoning),
				rawjson.Quote(message.Text))
			appendTurn(llm.RoleAssistant, answer, nil)
		default:
			for _, call := range message.Calls {
				pendingCalls[call.ID] = renderCall(cmp.Or(message.Reasoning, message.Text), call)
			}
		}
	}
	return turns
}

// getLanguageNote returns a note for a task in a script other than Latin. A small model thinks in English, and
// would otherwise search the data for its translation of a name.
func getLanguageNote(task string) string {
	if !strings.ContainsFunc(task, func(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }) {
		return ""
	}
	return "\n\n(In arguments, copy names and values from my words without translating them. Answer in my language.)"
}

// quoteThought also shortens the reasoning that another model left in the conversation.
func quoteThought(thought string) []byte {
	const maxThoughtBytes = 900
	return rawjson.Quote(text.Truncate(thought, maxThoughtBytes))
}

func renderCall(thought string, call llm.Call) string {
	callArguments := call.Arguments
	if rawjson.Check([]byte(callArguments)) != nil {
		callArguments = "{}"
	}
	return fmt.Sprintf(`{"thought": %s, "tool": %s, "arguments": %s}`,
		quoteThought(thought), rawjson.Quote(call.Name), callArguments)
}

func renderResult(result llm.Message, task string) string {
	heading, instruction := "Result of", "If a part or an item is not done yet, do the next one now. Otherwise answer."
	switch {
	case result.NoRetry:
		heading, instruction = "Error from", "Do any other part of the task, and then tell the user what was not done."
	case result.IsError:
		heading, instruction = "Error from", "Find the cause in the error. Try other arguments, or another tool."
	}
	return fmt.Sprintf("%s %s:\n%s\n\nThe task: %s\n%s",
		heading, result.Name, strings.TrimSpace(result.Text), text.Truncate(task, maxReminderBytes), instruction)
}

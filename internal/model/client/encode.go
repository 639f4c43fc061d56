package client

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/llm"
)

// FormatResult returns the text of a tool result for an API that has no error flag.
func FormatResult(result llm.Message) string {
	if result.IsError {
		return "Error: " + result.Text
	}
	return result.Text
}

// EncodeDataURL returns image as a data: URL.
func EncodeDataURL(image llm.Image) string {
	return "data:" + image.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// MoveResultImages moves the images of tool results to user messages after the turn's last result, for an API whose
// tool results are text only.
func MoveResultImages(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages))
	var imageMessages []llm.Message
	for i, message := range messages {
		if message.Role == llm.RoleTool && len(message.Images) > 0 {
			caption := fmt.Sprintf("The tool %s returned this (call %s):", message.Name, message.CallID)
			imageMessages = append(imageMessages,
				llm.Message{Role: llm.RoleUser, Text: caption, Images: message.Images})
			message.Text += "\n[An image follows the results.]"
			message.Images = nil
		}
		out = append(out, message)
		if i == len(messages)-1 || messages[i+1].Role != llm.RoleTool {
			out = append(out, imageMessages...)
			imageMessages = nil
		}
	}
	return out
}

// A Function is a tool definition in OpenAI's APIs and in Ollama's.
type Function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A FunctionTool is an element of "tools" in a Chat Completions or Ollama request.
type FunctionTool struct {
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// EncodeFunctionTools converts tools for a Chat Completions or Ollama request.
func EncodeFunctionTools(tools []llm.Tool) []FunctionTool {
	out := make([]FunctionTool, len(tools))
	for i, tool := range tools {
		out[i] = FunctionTool{"function", Function{tool.Name, tool.Description, tool.Schema}}
	}
	return out
}

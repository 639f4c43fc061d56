package agent

import "github.com/patchbay-mcp/patchbay/llm"

const (
	// bytesPerToken fits code, JSON and Chinese, and overestimates the tokens of English.
	bytesPerToken = 3
	// imageBytes is the length of text that costs about as many tokens as an image of any file size.
	imageBytes = 1500 * bytesPerToken
	// maxContextPercent reserves the remainder of the context for the reply.
	maxContextPercent = 80
)

// A tokenEstimator is calibrated by the size of the last request and the token count that the model reported for it.
type tokenEstimator struct{ bytes, tokens int }

func (e tokenEstimator) isNearLimit(req *llm.Request, contextTokens int) bool {
	if contextTokens == 0 {
		return false
	}
	tokens := getRequestSize(req) / bytesPerToken
	if e.tokens > 0 {
		tokens += e.tokens - e.bytes/bytesPerToken
	}
	return tokens > contextTokens*maxContextPercent/100
}

// countTokens returns the tokens that an exchange used, or an estimate if the service reported none.
func countTokens(reply *llm.Reply, requestBytes int) int {
	if tokens := reply.Usage.Input + reply.Usage.Output; tokens > 0 {
		return tokens
	}
	return (requestBytes + getMessageSize(reply.Message)) / bytesPerToken
}

func getRequestSize(req *llm.Request) int {
	size := len(req.System) + sumMessageSizes(req.Messages)
	for _, tool := range req.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

func sumMessageSizes(messages []llm.Message) int {
	size := 0
	for _, message := range messages {
		size += getMessageSize(message)
	}
	return size
}

func getMessageSize(message llm.Message) int {
	size := len(message.Text) + len(message.Reasoning) + len(message.Images)*imageBytes
	for _, call := range message.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size
}

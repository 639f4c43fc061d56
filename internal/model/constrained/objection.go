package constrained

import (
	"cmp"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/llm"
)

// An objection rejects an action that is well-formed, but is one of the typical mistakes of small models.
type objection struct {
	reason       string     // for the user
	instruction  string     // for the model
	allowedTools []llm.Tool // if not nil, the only tools of the next attempt
}

const maxObjections = 3

// findObjection checks reply against the conversation. attempt counts earlier objections.
func findObjection(req *llm.Request, reply llm.Message, attempt int) *objection {
	if len(reply.Calls) == 0 && attempt == 0 && isFirstError(req.Messages) {
		return &objection{
			reason: "the model answered directly after a failed call",
			instruction: "The task is not done, because that call failed. Read the list of your tools again. " +
				"If another tool or other arguments could work, make that call now. Only if none can, answer.",
		}
	}
	if len(reply.Calls) == 0 && attempt == 0 {
		return checkAnswerValues(req, reply.Text)
	}
	if len(reply.Calls) != 1 || reply.Calls[0].Truncated || attempt >= maxObjections {
		return nil
	}
	call := reply.Calls[0]
	if isRepeated(req, call) {
		result := &objection{
			reason: "the model repeated a call of " + call.Name,
			instruction: "You have already made exactly this call, and its result is above. " +
				"Do something different: the next part of the task, or answer.",
		}
		// The model first loses the tool that it repeats, and finally can only answer.
		if attempt > 0 {
			result.allowedTools = slices.DeleteFunc(slices.Clone(req.Tools), func(tool llm.Tool) bool {
				return tool.Name == call.Name || attempt == maxObjections-1
			})
		}
		return result
	}
	if attempt == 0 && !isReadOnly(req.Tools, call.Name) {
		return cmp.Or(checkLinks(req, call), checkEmailAddresses(req, call))
	}
	return nil
}

// isFirstError reports whether the last message is the first failure of the current task that may be retried.
func isFirstError(messages []llm.Message) bool {
	errorCount := 0
	for _, message := range slices.Backward(messages) {
		if message.Role == llm.RoleUser {
			break
		}
		if message.IsError {
			errorCount++
		}
	}
	last := messages[len(messages)-1]
	return last.IsError && !last.NoRetry && errorCount == 1
}

func isReadOnly(tools []llm.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(tool llm.Tool) bool { return tool.Name == name && tool.ReadOnly })
}

// isRepeated reports whether the current task already has a result for call. A write in between makes it
// worthwhile to repeat a read, or a call that failed.
func isRepeated(req *llm.Request, call llm.Call) bool {
	failedCalls, sawWrite := map[string]bool{}, false
	for _, message := range slices.Backward(req.Messages) {
		if message.Role == llm.RoleUser {
			break
		}
		failedCalls[message.CallID] = message.IsError
		for _, earlier := range message.Calls {
			isCompletedWrite := !isReadOnly(req.Tools, earlier.Name) && !failedCalls[earlier.ID]
			if earlier.Name == call.Name &&
				arguments.Canonicalize(earlier.Arguments) == arguments.Canonicalize(call.Arguments) {
				return isCompletedWrite || !sawWrite
			}
			sawWrite = sawWrite || isCompletedWrite
		}
	}
	return false
}

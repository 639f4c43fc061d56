package console

import (
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/agent"
)

// maxShownScriptCalls is the number of a script's calls after which only unsuccessful ones are displayed.
const maxShownScriptCalls = 20

// HideScriptCall reports whether a display omits event, which is the start or the success of a script's call after
// the first few. note is set for the first omitted call.
func HideScriptCall(event agent.Event) (isHidden bool, note string) {
	if event.Parent == "" {
		return false, ""
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(event.ID, event.Parent+"."))
	isSuccess := event.Type == agent.EventResult && event.Outcome == agent.OutcomeOK
	if number == maxShownScriptCalls+1 && event.Type == agent.EventCall {
		note = "… the script's further calls are shown only if they do not succeed"
	}
	return number > maxShownScriptCalls && (event.Type == agent.EventCall || isSuccess), note
}

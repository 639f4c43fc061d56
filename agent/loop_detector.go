package agent

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/arguments"
	"github.com/patchbay-mcp/patchbay/llm"
)

// maxStaleSteps allows five identical calls, with a warning from the third.
const maxStaleSteps = 4

// A loopDetector detects a task that makes no progress. A step is stale when each of its calls has been made before
// with the same result, so polling a changing value, or running tests after each edit, is not stale.
type loopDetector struct {
	mu             sync.Mutex
	counts         map[[sha256.Size]byte]int // by hash of call and result
	hasProgress    bool                      // the current step has had a new call or result
	staleStepCount int                       // consecutive
}

// recordResult counts result, and returns the warning to append to it, or "".
func (d *loopDetector) recordResult(call llm.Call, result Result) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q ", call.Name, arguments.Canonicalize(call.Arguments))
	if result.Raw != nil {
		hash.Write(result.Raw)
	} else {
		hash.Write([]byte(result.Text))
	}
	key := [sha256.Size]byte(hash.Sum(nil))

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.counts == nil {
		d.counts = map[[sha256.Size]byte]int{}
	}
	d.counts[key]++
	d.hasProgress = d.hasProgress || d.counts[key] == 1
	if d.counts[key] < 3 || d.staleStepCount == 0 {
		return ""
	}
	return fmt.Sprintf("\n\n[You have made this same call %d times with the same result. "+
		"Do not repeat it: try something else, or answer with what you have.]", d.counts[key])
}

func (d *loopDetector) endStep() {
	d.staleStepCount++
	if d.hasProgress {
		d.staleStepCount, d.hasProgress = 0, false
	}
}

func (d *loopDetector) isLooping() bool { return d.staleStepCount >= maxStaleSteps }

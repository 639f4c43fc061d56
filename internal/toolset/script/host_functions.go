package script

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"modernc.org/quickjs"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const maxTimerCount = 10_000

// getArgument returns args[index], or the zero T if it is missing or has another type.
func getArgument[T any](args []any, index int) T {
	var value T
	if index < len(args) {
		value, _ = args[index].(T)
	}
	return value
}

// listHostFunctions returns the methods of the host object in runtime.mjs.
func (m *machine) listHostFunctions() map[string]quickjs.HostFunc {
	getString := getArgument[string]
	return map[string]quickjs.HostFunc{
		"markNumbers": func(args []any) (any, error) {
			source := getString(args, 0)
			m.scales.record(source)
			if markedText, hasMarkers := m.marker.mark(source); hasMarkers && isJSON(source) {
				return markedText, nil
			}
			return nil, nil
		},
		"unmarkNumbers": func(args []any) (any, error) { return m.marker.unmark(getString(args, 0)), nil },
		"checkCallCount": func(args []any) (any, error) {
			return nil, m.checkCallCount(getArgument[int](args, 0))
		},
		"startCall": func(args []any) (any, error) {
			return nil, m.startCall(getArgument[int](args, 0), getString(args, 1), getString(args, 2),
				getArgument[bool](args, 3))
		},
		"readResult": func(args []any) (any, error) { return m.readResult(getString(args, 0)) },
		"formatCSV": func(args []any) (any, error) {
			table := m.marker.unmark(getString(args, 0))
			return formatCSV([]byte(table), []byte(getString(args, 1)), []byte(getString(args, 2)), m.scales)
		},
		"parseCSV": func(args []any) (any, error) {
			rows, notes, err := parseCSV(getString(args, 0), []byte(getString(args, 1)))
			if err != nil {
				return nil, fmt.Errorf("parseCSV: %w", err)
			}
			for _, note := range notes {
				m.output.log("parseCSV: "+note, true)
			}
			return rows, nil
		},
		"log": func(args []any) (any, error) {
			m.output.log(getString(args, 0), getArgument[bool](args, 1))
			return nil, nil
		},
		"startTimer": func(args []any) (any, error) {
			if len(m.timers) >= maxTimerCount {
				return nil, fmt.Errorf("a script may have at most %d timers", maxTimerCount)
			}
			milliseconds, _ := strconv.ParseFloat(getString(args, 1), 64)
			delay := time.Duration(min(max(milliseconds, 0), 1<<31) * float64(time.Millisecond))
			m.timers[getArgument[int](args, 0)] = time.Now().Add(delay)
			return nil, nil
		},
		"stopTimer": func(args []any) (any, error) {
			delete(m.timers, getArgument[int](args, 0))
			return nil, nil
		},
		"findEntry": func(args []any) (any, error) {
			hadNoEffect := getArgument[bool](args, 0) && m.startedCount == 0 && !m.output.hasLogged()
			return buildEntryExpression(m.source, hadNoEffect), nil
		},
		"finish": func(args []any) (any, error) {
			m.isFinished = true
			m.output.setValue(getString(args, 0), getArgument[bool](args, 1))
			return nil, nil
		},
		"fail": func(args []any) (any, error) {
			m.failure = newError(m.source, getString(args, 0), getString(args, 1), m.opts.Limits)
			return nil, nil
		},
	}
}

// checkCallCount stops the script if callCount exceeds the limit. A catch block cannot prevent that.
func (m *machine) checkCallCount(callCount int) error {
	if callCount <= m.opts.Limits.Calls {
		return nil
	}
	err := &Error{Message: fmt.Sprintf("the script exceeded its limit of %d calls", m.opts.Limits.Calls)}
	m.cancel(err)
	return err
}

// startCall runs a call on its own goroutine, which sends the outcome to m.results.
func (m *machine) startCall(id int, name, markedInput string, asText bool) error {
	// runtime.mjs enforces both limits too, but a script can modify the built-ins on which it depends.
	if err := m.checkCallCount(m.startedCount + 1); err != nil {
		return err
	}
	if m.runningCount >= m.opts.Limits.ConcurrentCalls {
		return errors.New("too many concurrent calls")
	}
	m.startedCount++
	m.runningCount++
	if err := checkRoundedIntegers(markedInput); err != nil {
		m.results <- callResult{id: id, err: fmt.Errorf("%s: %w", name, err)}
		return nil
	}
	results := m.results
	call := request{m.startedCount, name, []byte(m.marker.unmark(markedInput)), asText}
	m.calls.start(call, func(value string, err error) {
		results <- callResult{id, value, err}
	})
	return nil
}

func (m *machine) readResult(handle string) (string, error) {
	if read := m.opts.Host.ReadResult; read != nil {
		if stored, ok := read(strings.TrimSpace(handle)); ok {
			return encodeText(stored), nil
		}
	}
	return "", fmt.Errorf("readResult: no stored result has the handle %q", text.Truncate(handle, 100))
}

// encodeText returns content if it is JSON, and otherwise content as a JSON string.
func encodeText(content string) string {
	if trimmed := strings.TrimPrefix(content, "\ufeff"); isJSON(trimmed) {
		return trimmed
	}
	return string(rawjson.Quote(content))
}

func isJSON(content string) bool {
	return jsontext.Value(content).IsValid(jsontext.AllowDuplicateNames(true))
}

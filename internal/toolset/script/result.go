package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
)

const (
	maxListedWrites = 5 // for each tool
	maxListedTools  = 8
	maxSampleBytes  = 300
)

// A Result is the outcome of Run.
type Result struct {
	Value  string // a returned string as it is, any other value as JSON, or "" for undefined
	IsJSON bool
	Log    string
	Err    error // an *Error, or the cause of the context's cancellation
	Calls  CallSummary
}

type outcome int

const (
	outcomeSucceeded outcome = iota
	outcomeFailed
	outcomeSkipped // by a dry run
	outcomeUnknown
	outcomeCount
)

// A CallSummary describes a script's calls. Its size is proportional to the number of distinct tools.
type CallSummary struct {
	tools        []*toolSummary
	failureCount int
	firstFailure string
}

type toolSummary struct {
	name         string
	isReadOnly   bool
	counts       [outcomeCount]int
	arguments    [outcomeCount][]string // of the first writes
	resultSample string
}

// add records the outcome of call. detail is its value or its error message.
func (s *CallSummary) add(call *Call, outcome outcome, detail string) {
	if outcome == outcomeFailed || outcome == outcomeUnknown {
		s.failureCount++
		s.firstFailure = cmp.Or(s.firstFailure, text.FormatLine(detail, maxSampleBytes))
	}
	if outcome == outcomeFailed {
		return
	}
	name := toolname.JoinDotted(call.Tool.Server, call.Tool.Name)
	index := slices.IndexFunc(s.tools, func(tool *toolSummary) bool { return tool.name == name })
	if index < 0 {
		index = len(s.tools)
		s.tools = append(s.tools, &toolSummary{name: name, isReadOnly: call.Tool.ReadOnly})
	}
	tool := s.tools[index]
	tool.counts[outcome]++
	if !tool.isReadOnly && len(tool.arguments[outcome]) < maxListedWrites {
		tool.arguments[outcome] = append(tool.arguments[outcome], abbreviate(call.Arguments, 160))
	}
	if outcome == outcomeSucceeded && tool.resultSample == "" {
		tool.resultSample = abbreviate([]byte(strings.TrimSpace(detail)), maxSampleBytes)
	}
}

// DescribeWrites lists the calls that are not read-only and that completed or have an unknown outcome.
func (s *CallSummary) DescribeWrites() string {
	return joinLines(cmp.Or(s.listWrites("Writes that completed:", outcomeSucceeded), "No write completed."),
		s.listWrites("Writes that may or may not have taken effect:", outcomeUnknown))
}

func (s *CallSummary) listWrites(heading string, outcome outcome) string {
	var out strings.Builder
	for _, tool := range s.tools {
		for _, arguments := range tool.arguments[outcome] {
			fmt.Fprintf(&out, "\n  %s %s", tool.name, arguments)
		}
		if remaining := tool.counts[outcome] - maxListedWrites; remaining > 0 && !tool.isReadOnly {
			fmt.Fprintf(&out, "\n  and %d more calls of %s", remaining, tool.name)
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return heading + out.String()
}

// describeValues shows each tool's first value, since most errors come from a wrong guess about its structure.
func (s *CallSummary) describeValues() string {
	var out strings.Builder
	for _, tool := range s.tools[:min(len(s.tools), maxListedTools)] {
		if tool.resultSample != "" {
			fmt.Fprintf(&out, "%s returned %s\n", tool.name, tool.resultSample)
		}
	}
	return strings.TrimSpace(out.String())
}

// ToolResult returns r as an MCP result. A status comes first, so that a preview of a large result includes it.
func (r *Result) ToolResult() hub.Result {
	if r.Err != nil {
		report := joinLines("The script failed: "+r.Err.Error(), r.Calls.DescribeWrites(), r.Calls.describeValues())
		if r.Log != "" {
			report += "\nconsole.log:\n" + r.Log
		}
		return hub.TextResult(report, true)
	}
	var failures string
	if r.Calls.failureCount > 0 {
		failures = fmt.Sprintf("[%d of the script's calls failed. The first: %s]",
			r.Calls.failureCount, r.Calls.firstFailure)
	}
	skipped := r.Calls.listWrites("This is a dry run, so these writes were skipped:", outcomeSkipped)
	report := joinLines(failures, skipped, r.Log, r.Value)
	if r.Value == "" && r.Log == "" {
		report = joinLines(report, "The script finished and returned nothing.", r.Calls.DescribeWrites())
	}
	return hub.TextResult(report, false)
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// abbreviate returns the JSON value in at most about maxBytes, with the start of each string and array.
func abbreviate(value []byte, maxBytes int) string {
	var out strings.Builder
	writeAbbreviated(&out, value, maxBytes)
	return text.Truncate(out.String(), maxBytes)
}

func writeAbbreviated(out *strings.Builder, value []byte, maxBytes int) {
	const maxScalarBytes = 50
	switch {
	case out.Len() > maxBytes:
	case len(value) <= maxScalarBytes:
		out.WriteString(text.FormatLine(string(value), maxScalarBytes))
	case rawjson.IsObject(value):
		separator := "{"
		for _, member := range rawjson.Members(value) {
			if out.Len() <= maxBytes {
				fmt.Fprintf(out, "%s%s:", separator, rawjson.Quote(member.Key))
				writeAbbreviated(out, member.Value, maxBytes)
			}
			separator = ","
		}
		out.WriteByte('}')
	case value[0] == '[':
		out.WriteByte('[')
		if items := rawjson.Items(value); len(items) > 0 {
			writeAbbreviated(out, items[0], maxBytes)
			if len(items) > 1 {
				fmt.Fprintf(out, ", … %d more", len(items)-1)
			}
		}
		out.WriteByte(']')
	default:
		out.WriteString(text.Truncate(string(value[:maxScalarBytes+1]), maxScalarBytes))
	}
}

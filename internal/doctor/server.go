package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/process"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	slowStartThreshold = 5 * time.Second
	bytesPerToken      = 4 // typical of English text and JSON schemas
	maxStderrLines     = 40
	highTokenThreshold = 10_000
)

// A Report contains the findings for one server.
type Report struct {
	Name      string    `json:"name"`
	Transport string    `json:"transport"`
	Protocol  string    `json:"protocol,omitempty"`
	StartupMS int64     `json:"startupMs"`
	Tools     int       `json:"tools"`
	Tokens    int       `json:"tokens"` // an estimate of what the tools and instructions add to each request
	Findings  []Finding `json:"findings"`
}

func (r *Report) add(level Level, subject, message, next string) {
	r.Findings = append(r.Findings, Finding{level, subject, message, next})
}

// CheckServer builds the report for entry from its status and the result of listing its tools. It starts no process.
func CheckServer(entry config.Server, status hub.Status, tools []hub.Tool, listErr error) Report {
	r := Report{
		Name:      entry.Name,
		Transport: entry.Kind(),
		Protocol:  status.Protocol,
		StartupMS: status.Startup.Milliseconds(),
		Tools:     len(tools),
	}
	if entry.Disabled {
		r.add(OK, "entry", "is disabled in "+entry.Source, "")
		return r
	}
	if !r.checkEntry(entry) {
		return r
	}
	if err := cmp.Or(listErr, status.Err); err != nil {
		// The cause often precedes the few stderr lines that other commands print.
		if failure, ok := errors.AsType[*hub.ServerError](err); ok && len(status.Stderr) > len(failure.Stderr) {
			extended := *failure
			extended.Stderr = status.Stderr[max(0, len(status.Stderr)-maxStderrLines):]
			err = &extended
		}
		r.add(Error, "start", strings.TrimPrefix(err.Error(), entry.Name+": "), suggestNextStep(entry, err))
		return r
	}
	r.checkStart(entry, status)
	r.checkTools(entry, status, tools)
	return r
}

// checkEntry validates entry and its command, and reports whether the server can start.
func (r *Report) checkEntry(entry config.Server) bool {
	if entry.Err != nil {
		next := "correct the entry in " + entry.Source
		if strings.Contains(entry.Err.Error(), "the variable") {
			next = "export it, or put it in " + config.UserDotenv() + " or in a trusted project's .env"
		}
		r.add(Error, "entry", entry.Err.Error(), next)
		return false
	}
	for _, values := range []map[string]string{entry.Env, entry.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if config.IsSecretName(name) && isPlaceholder(values[name]) {
				r.add(Warning, "entry", name+" is empty, or still an example's placeholder",
					"put the real value, or ${VARIABLE}, in "+entry.Source)
			}
		}
	}
	if entry.Command == "" {
		return true
	}
	path, err := process.Find(process.Spec{Command: entry.Command, Dir: entry.Dir, Env: entry.Env})
	if err != nil {
		r.add(Error, "command", err.Error(), suggestInstall(entry))
		return false
	}
	r.add(OK, "command", path+", run in "+entry.Dir, "")
	return true
}

func isPlaceholder(value string) bool {
	value = strings.TrimPrefix(strings.ToLower(value), "bearer ")
	return value == "" || slices.ContainsFunc([]string{"<", "your", "xxx", "..."}, func(start string) bool {
		return strings.HasPrefix(value, start)
	})
}

func (r *Report) checkStart(entry config.Server, status hub.Status) {
	ready := "ready in " + status.Startup.Round(time.Millisecond).String()
	info := strings.TrimSpace(rawjson.String(rawjson.Get(status.Info, "name")) + " " +
		rawjson.String(rawjson.Get(status.Info, "version")))
	if info != "" {
		ready = text.FormatLine(info, 100) + ", " + ready
	}
	switch {
	case status.Startup < slowStartThreshold:
		r.add(OK, "start", ready, "")
	case slices.Contains([]string{"npx", "uvx", "bunx", "pipx"}, entry.Command):
		r.add(Warning, "start", ready+", which is slow",
			"install the package and run it directly, since "+entry.Command+" may ask its registry each time")
	default:
		r.add(Warning, "start", ready+", which is slow",
			"make the server respond at once and defer its loading to the first call")
	}
	era := "legacy era, with a session"
	if status.Protocol == protocol.Modern {
		era = "modern era, stateless"
	}
	r.add(OK, "protocol", fmt.Sprintf("%s (%s)", status.Protocol, era), "")
	if len(status.NonProtocolOutput) > 0 {
		r.add(Warning, "stdout",
			fmt.Sprintf("writes text that is not protocol, such as %q", text.Truncate(status.NonProtocolOutput[0], 200)),
			"have the server log to stderr; Patchbay ignores such lines, but other hosts fail on them")
	}
}

func (r *Report) checkTools(entry config.Server, status hub.Status, tools []hub.Tool) {
	size := len(status.Instructions)
	for _, tool := range tools {
		size += len(`{"name":"","description":"","parameters":}`) + len(tool.FullName()) + len(tool.Description) +
			len(tool.Schema)
	}
	r.Tokens = (size + bytesPerToken - 1) / bytesPerToken
	cost := fmt.Sprintf("%s, about %d tokens of context in each request", formatCount(len(tools), "tool"), r.Tokens)
	switch {
	case len(tools) == 0:
		r.add(Warning, "tools", "offers none",
			`check its arguments and "includeTools", or try `+"`patchbay resources` and `patchbay prompts`")
	case r.Tokens > highTokenThreshold:
		r.add(Warning, "tools", cost,
			`select the tools that you use with "includeTools"; Patchbay offers a large set of tools on demand`)
	default:
		r.add(OK, "tools", cost, "")
	}
	for _, pattern := range entry.Include {
		if !slices.ContainsFunc(tools, func(t hub.Tool) bool { return policy.MatchGlob(pattern, t.Name) }) {
			r.add(Warning, "tools", fmt.Sprintf(`%q in "includeTools" matches no tool`, pattern),
				"check its spelling in "+entry.Source)
		}
	}
	r.checkDefinitions(tools)
	r.lintTools(tools)
}

// lintTools adds one finding for each distinct problem, because a schema generator repeats a problem in every tool.
func (r *Report) lintTools(tools []hub.Tool) {
	const missingDescription = "there is no description"
	var problems []string
	affected := map[string][]string{}
	for _, tool := range tools {
		found := provider.Lint(llm.Tool{Name: tool.FullName(), Description: tool.Description, Schema: tool.Schema})
		if strings.TrimSpace(tool.Description) == "" {
			found = append(found, missingDescription)
		}
		for _, problem := range found {
			if affected[problem] == nil {
				problems = append(problems, problem)
			}
			affected[problem] = append(affected[problem], tool.Name)
		}
	}
	for _, problem := range problems {
		next := "Patchbay works around this; correct it in the server for other hosts"
		if problem == missingDescription {
			next = "describe the tool in the server, because a model selects tools by their descriptions"
		}
		r.add(Warning, "lint", strings.Join(affected[problem], ", ")+": "+problem, next)
	}
}

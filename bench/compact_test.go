//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/catalogtest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
)

// BenchmarkContextBytes sums the request sizes of a task. With compaction, the scripted model searches before each tool
// call and greps the log once.
func BenchmarkContextBytes(b *testing.B) {
	const line = "2030-01-02T10:30:00Z ERROR payment gateway refused order 7741"
	for _, task := range []struct{ tools, logSize int }{
		{20, 0}, {120, 0}, {527, 0}, {20, 200_000}, {20, 2_000_000}, {527, 2_000_000},
	} {
		urls, config := catalogtest.Serve(b, catalogtest.Generate(task.tools),
			map[string]string{"team0.get_alert": catalogtest.GenerateLog(task.logSize, line, 0.6)})
		user, model := testutil.NewUser(b), modeltest.NewServerFunc(b, newTaskScript(b, line))
		// This uses Anthropic's API, because OpenAI's rejects more than 128 tools.
		user.Env = append(user.Env, "ANTHROPIC_API_KEY=made-up")
		user.RunOK("run", "--model", "anthropic/test", "--base-url", model.URL, "--yes", "--config",
			user.WriteFile("c.json", config), "Find the error, and file it.")
		compactKB := sumRequestKB(model)

		model = modeltest.NewServerFunc(b, newTaskScript(b, line))
		runUncompacted(b, urls, model.URL)
		printComparison(fmt.Sprintf("sent in a task of 3 calls: %d tools, %d KB result", task.tools, task.logSize/1000),
			"KB", compactKB, "features off", sumRequestKB(model), 0)
	}
}

func sumRequestKB(model *modeltest.Server) (total float64) {
	for _, request := range model.Requests() {
		total += float64(len(request.Raw)) / 1000
	}
	return total
}

func newTaskScript(b *testing.B, line string) func(*modeltest.Request) modeltest.Turn {
	tools, searched := []string{"get_alert", "search_account", "create_backup"}, false
	return func(r *modeltest.Request) modeltest.Turn {
		last, onDemand := r.Last(), r.Tools[0].Name == "search_tools"
		if last.IsError || len(tools) == 2 && !searched && !strings.Contains(last.Text, line) {
			b.Errorf("unexpected tool result: %.500s", last.Text)
		}
		switch handle := regexp.MustCompile(`res_\w+`).FindString(last.Text); {
		case handle != "":
			return modeltest.CallTurn("read_result", `{"handle":"`+handle+`","grep":"ERROR","context":5}`)
		case len(tools) == 0:
			return modeltest.TextTurn("done")
		case onDemand && !searched:
			searched = true
			return modeltest.CallTurn("search_tools", `{"query":"`+strings.ReplaceAll(tools[0], "_", " ")+`"}`)
		}
		name := "team0__" + tools[0]
		tools, searched = tools[1:], false
		if onDemand {
			return modeltest.CallTurn("call_tool", `{"name":"`+name+`","arguments":{"id":"1"}}`)
		}
		return modeltest.CallTurn(name, `{"id":"1"}`)
	}
}

// runUncompacted runs the task with the same loop, hub and provider, but sends all definitions and full results.
func runUncompacted(b *testing.B, urls map[string]string, modelURL string) {
	var servers []hub.Server
	for name, url := range urls {
		servers = append(servers, hub.Server{Name: name, URL: url, Required: true})
	}
	h, err := hub.New(servers, &hub.Options{Yes: true})
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close()
	loop := agent.Agent{
		Model: anthropic.New(llm.Options{
			Provider: "anthropic", Model: "test", APIKey: "made-up", Context: 10_000_000, BaseURL: modelURL,
		}), Tools: directToolbox{h},
	}
	if _, err := loop.Run(b.Context(),
		llm.Message{Role: llm.RoleUser, Text: "Find the error, and file it."}); err != nil {
		b.Fatal(err)
	}
}

type directToolbox struct{ hub *hub.Hub }

func (e directToolbox) ListTools(ctx context.Context) (system string, tools []llm.Tool, err error) {
	for _, tool := range e.hub.Catalog(ctx).Tools {
		tools = append(tools, llm.Tool{Name: tool.FullName(), Description: tool.Description, Schema: tool.Schema})
	}
	return "", tools, nil
}

func (e directToolbox) Resolve(name string, arguments json.RawMessage) (agent.Job, error) {
	server, tool, _ := strings.Cut(name, "__")
	return agent.Job{Server: server, Tool: tool, Run: func(ctx context.Context, _ agent.Event) agent.Result {
		result, err := e.hub.Call(ctx, hub.Call{Server: server, Tool: tool, Arguments: arguments})
		if err != nil {
			return agent.Result{Outcome: agent.OutcomeError, Text: err.Error()}
		}
		return agent.Result{Text: result.Text()}
	}}, nil
}

// BenchmarkCompactServe measures the latency of the tools of serve --compact.
func BenchmarkCompactServe(b *testing.B) {
	for _, tools := range []int{1000, 10_000} {
		size := tools * 2000
		_, config := catalogtest.Serve(b, catalogtest.Generate(tools),
			map[string]string{"team0.get_alert": catalogtest.GenerateLog(size, "ERROR refused", 0.6)})
		user := testutil.NewUser(b)
		transport := &mcp.CommandTransport{
			Command: user.Command("serve", "--compact", "--config", user.WriteFile("c.json", config)),
		}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), transport, nil)
		if err != nil {
			b.Fatal(err)
		}
		call := func(tool, arguments string) func() float64 {
			return measureDuration(func() { testutil.CallOK(b, session, tool, arguments) })
		}
		times := interleave(21, call("search_tools", `{"query":"list invoices"}`), call("search_tools",
			`{"query":"Search the alerts for a failed build, create a ticket in that project, update the dashboard `+
				`and then export a report to /tmp/out.md"}`))
		printMeasurement(fmt.Sprintf("search_tools, two words, %d tools", tools), "ms", times[0], 5)
		printMeasurement(fmt.Sprintf("search_tools, a full task description, %d tools", tools), "ms", times[1], 5)

		handle := regexp.MustCompile(`res_\w+`).FindString(testutil.CallOK(b, session, "call_tool",
			`{"name":"team0__get_alert","arguments":{"id":"1"}}`))
		times = interleave(3, call("read_result", `{"handle":"`+handle+`","grep":"refused"}`),
			call("read_result", `{"handle":"`+handle+`","line":20000}`))
		printMeasurement(fmt.Sprintf("read_result, grep in %d MB", size/1e6), "ms", times[0], 0)
		printMeasurement(fmt.Sprintf("read_result, a page of %d MB", size/1e6), "ms", times[1], 0)
		if err := session.Close(); err != nil {
			b.Error(err)
		}
	}
}

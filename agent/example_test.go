package agent_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/llm"
)

// clockToolbox is a Toolbox of one Go function.
type clockToolbox struct{}

func (clockToolbox) ListTools(context.Context) (string, []llm.Tool, error) {
	return "Be brief.", []llm.Tool{{Name: "now", Description: "Tell the time",
		Schema: json.RawMessage(`{"type":"object"}`)}}, nil
}

func (clockToolbox) Resolve(name string, _ json.RawMessage) (agent.Job, error) {
	if name != "now" {
		return agent.Job{}, fmt.Errorf("there is no tool %q", name)
	}
	return agent.Job{Tool: name,
		Run: func(context.Context, agent.Event) agent.Result { return agent.Result{Text: "09:30"} }}, nil
}

// fakeModel replaces a real model, such as that of openai.NewChat. It calls the first tool, and answers with its result.
type fakeModel struct{}

func (fakeModel) Info() llm.Info { return llm.Info{Name: "parrot"} }

func (fakeModel) Generate(_ context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Reply, error) {
	reply := llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "1", Name: req.Tools[0].Name}}}
	if last := req.Messages[len(req.Messages)-1]; last.Role == llm.RoleTool {
		reply.Text, reply.Calls = "It is "+last.Text+".", nil
	}
	return &llm.Reply{Message: reply, Stop: llm.StopEnd}, nil
}

func ExampleAgent_Run() {
	a := agent.Agent{Model: fakeModel{}, Tools: clockToolbox{}, Emit: func(event agent.Event) {
		if event.Type == agent.EventResult {
			fmt.Println("step", event.Step, event.Tool, event.Outcome)
		}
	}}
	fmt.Println(a.Run(context.Background(), llm.Message{Role: llm.RoleUser, Text: "What time is it?"}))
	// Output:
	// step 1 now ok
	// It is 09:30. <nil>
}

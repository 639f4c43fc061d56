package toolset_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/catalogtest"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
)

func TestFirstRequestIsSmallWithManyTools(t *testing.T) {
	for name, servers := range map[string]func(testing.TB) []catalogtest.Server{
		"generated": func(testing.TB) []catalogtest.Server { return catalogtest.Generate(1000) },
		"real":      catalogtest.LoadLiveMCPBench,
	} {
		t.Run(name, func(t *testing.T) {
			urls, config := catalogtest.Serve(t, servers(t), nil)
			user, model := testutil.NewUser(t), modeltest.NewServer(t, modeltest.TextTurn("done"))
			user.RunOK(model.Flags("run", "--config", user.WriteFile("c.json", config), "Say hello.")...)
			first := model.Requests()[0]
			t.Logf("%d bytes", len(first.Raw))
			if len(first.Raw) >= 12_000 {
				t.Error("the request is too large")
			}
			for server := range urls {
				testutil.AssertContains(t, first.System, "\n"+server+": ")
			}
		})
	}
}

func TestRunCallsToolsOnDemand(t *testing.T) {
	_, config := catalogtest.Serve(t, catalogtest.Generate(200), nil)
	user := testutil.NewUser(t)
	model := modeltest.NewServer(t,
		modeltest.CallTurn("search_tools", `{"query":"get invoices"}`),
		modeltest.CallTurn("call_tool", `{"name":"team2__get_invoice","arguments":{"id":[7]}}`),
		modeltest.CallTurn("call_tool", `{"name":"team2__get_invoice","arguments":{"id":7}}`),
		modeltest.CallTurn("call_tool", `{"name":"team2__delete_invoice","arguments":{"id":"7"}}`),
		modeltest.CallTurn("call_tool", `{"name":"team2__update_invoice","arguments":{"id":"7"}}`),
		modeltest.TextTurn("done"))
	config = string(rawjson.Set([]byte(config), "pin", []byte(`["team0.list_alert"]`)))
	result := user.Run(model.Flags("run", "--config", user.WriteFile("c.json", config), "--allow", "call_tool",
		"--allow", "team2.update_*", "Go.")...)
	if result.Status != 3 {
		t.Fatalf("expected status 3 for the unapproved write: %+v", result)
	}
	testutil.AssertContains(t, result.Stderr, "team2.get_invoice", "team2.delete_invoice")
	requests := model.Requests()
	for i, expected := range []string{`{"name":"team2__get_invoice"`, `"required":["id"]`,
		`ran team2.get_invoice {"id":"7"}`, "approval", "ran team2.update_invoice"} {
		next := requests[i+1]
		testutil.AssertContains(t, next.Last().Text, expected)
		if next.System != requests[0].System ||
			!bytes.Equal(rawjson.Get(next.Raw, "tools"), rawjson.Get(requests[0].Raw, "tools")) {
			t.Errorf("the tools or the system prompt changed at step %d", i+2)
		}
	}
	got := requests[0].ToolNames()
	if !reflect.DeepEqual(got, []string{"search_tools", "call_tool", "read_result", "run_script", "team0__list_alert"}) {
		t.Errorf("offered %q", got)
	}
}

func TestHandleIsReadableAfterResume(t *testing.T) {
	const line = "2030-01-02T10:30:00Z ERROR payment gateway refused order 7741"
	for _, at := range []float64{0, 0.61, 1} {
		_, config := catalogtest.Serve(t, catalogtest.Generate(8),
			map[string]string{"team0.get_account": catalogtest.GenerateLog(2_000_000, line, at)})
		handle := ""
		model := modeltest.NewServerFunc(t, func(r *modeltest.Request) modeltest.Turn {
			switch r.Step {
			case 0:
				return modeltest.CallTurn("team0__get_account", `{"id":"1"}`)
			case 1:
				handle = strings.Join(findHandles(r.Last().Text), "")
			case 2, 4:
				return modeltest.CallTurn("read_result", `{"handle":"`+handle+`","grep":"/items/20000 "}`)
			}
			return modeltest.TextTurn("done")
		})
		user := testutil.NewUser(t)
		run := model.Flags("run", "--config", user.WriteFile("c.json", config))
		user.RunOK(append(run, "Read the log.")...)
		user.RunOK(append(run, "--continue", "Look closer.")...)
		user.RunOK(append(run, "This is another conversation.")...)
		requests := model.Requests()
		added := len(requests[1].Raw) - len(requests[0].Raw)
		t.Logf("%d bytes", added)
		if added >= 8000 {
			t.Error("the log added too much")
		}
		testutil.AssertContains(t, requests[1].Last().Text, line)
		testutil.AssertContains(t, requests[3].Last().Text, "INFO GET /items/20000 200")
		testutil.AssertContains(t, requests[5].Last().Text, "No result is kept")
	}
}

func TestSearchBeatsPlainBM25(t *testing.T) {
	var tools []hub.Tool
	for _, server := range catalogtest.LoadLiveMCPBench(t) {
		for _, tool := range server.Tools {
			tools = append(tools, hub.ParseTool(server.Name, rawjson.Marshal(tool)))
		}
	}
	// measureRecall returns, for each query in file, the fraction of its relevant tools among the top five results.
	measureRecall := func(file string) (recalls []float64) {
		data, err := os.ReadFile(testutil.SharedPath(t, "data", "tools", file))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var labelled struct {
				Query    string
				Relevant []string
			}
			if err := json.Unmarshal(line, &labelled); err != nil {
				t.Fatal(err)
			}
			hits := slices.DeleteFunc(toolset.Search(tools, nil, labelled.Query, 5), func(tool hub.Tool) bool {
				return !slices.Contains(labelled.Relevant, tool.Server+"/"+tool.Name)
			})
			recalls = append(recalls, float64(len(hits))/float64(len(labelled.Relevant)))
		}
		return recalls
	}
	var recall, hit float64
	tasks, searches := measureRecall("tasks.jsonl"), measureRecall("searches.jsonl")
	for _, queryRecall := range tasks {
		recall += queryRecall / float64(len(tasks))
	}
	for _, queryRecall := range searches {
		hit += math.Ceil(queryRecall) / float64(len(searches))
	}
	t.Logf("recall@5 %.3f on tasks, hit@5 %.3f on searches", recall, hit)
	if recall < 0.35 || hit < 0.85 {
		t.Error("expected 0.35 and 0.85")
	}
}

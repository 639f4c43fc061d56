package llm_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
)

func listIrregularTools() []llm.Tool {
	longName := strings.Repeat("long_", 30)
	return []llm.Tool{
		newTool("files.read", `{"type":"object"}`),
		newTool("files_read", ``),
		newTool("files/read", `null`),
		newTool("查询用户", `{"properties":{"用户":{"type":"string"}},"required":["用户"]}`),
		newTool("删除用户", `{"type":"object","properties":{"ids[]":{"type":"array"},"any":true}}`),
		newTool(
			"3d", `{"anyOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{"type":["array","null"]}}}]}`),
		newTool(
			longName+"a", `{"$ref":"#/$defs/In","$defs":{"In":{"type":"object","properties":{"n":{"type":"integer",`+
				`"anyOf":[{"minimum":1}]}}}}}`),
		newTool(longName+"b", `{"type":"object","properties":null,"not":{"required":["x"]}}`),
		newTool("", `{not json`),
	}
}

func decodeMembers(object []byte) map[string]json.RawMessage {
	return client.DecodeLenient[map[string]json.RawMessage](object)
}

func TestGenerateMapsCallsToIrregularTools(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		// The model calls every tool by its wire name, with all of its properties.
		server := modeltest.NewServerFunc(t, func(r *modeltest.Request) (turn modeltest.Turn) {
			for _, definition := range r.Tools {
				arguments := map[string]int{}
				for name := range decodeMembers(decodeMembers(definition.Schema)["properties"]) {
					arguments[name] = 1
				}
				text, _ := json.Marshal(arguments)
				turn = turn.WithCall(definition.Name, string(text))
			}
			return turn
		})
		model, req := p.newModel(p.newOptions(server.URL)), newRequest(listIrregularTools()...)
		calls := runTurn(t, model, req).Message.Calls
		for i, expected := range [][]string{nil, nil, nil, {"用户"}, {"any", "ids[]"}, {"a", "b"}, {"n"}, nil, nil} {
			var keys []string
			for name := range decodeMembers([]byte(calls[i].Arguments)) {
				keys = append(keys, name)
			}
			slices.Sort(keys)
			assertEqual(t, []any{calls[i].Name, keys}, []any{req.Tools[i].Name, expected})
		}
		runTurn(t, model, req)
		sent := server.Requests()
		assertEqual(t, sent[1].Tools, sent[0].Tools)
		assertEqual(t, sent[0].Tools[1].Name, "files_read")
		for i, call := range sent[1].Messages[1].Calls {
			assertEqual(t, call.Name, sent[0].Tools[i].Name)
		}
	})
}

func TestProvidersAcceptRealToolSchemas(t *testing.T) {
	data, err := os.ReadFile(testutil.SharedPath(t, "data", "tools", "catalog.json"))
	if err != nil {
		t.Fatal(err)
	}
	var tools []llm.Tool
	var collectTools func(json.RawMessage)
	collectTools = func(value json.RawMessage) {
		members := decodeMembers(value)
		if schema, ok := members["inputSchema"]; ok {
			tools = append(tools, newTool(fmt.Sprint(len(tools), "__", client.DecodeText(members["name"])),
				string(schema)))
			return
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			collectTools(members[key])
		}
		for _, element := range client.DecodeLenient[[]json.RawMessage](value) {
			collectTools(element)
		}
	}
	collectTools(data)
	assertEqual(t, len(tools), 527)
	forEachProvider(t, func(t *testing.T, p provider) {
		for chunk := range slices.Chunk(tools, 128) {
			model, server := p.start(t, modeltest.TextTurn("ok"))
			runTurn(t, model, newRequest(chunk...))
			assertEqual(t, len(getLastRequest(server).Tools), len(chunk))
		}
	})
}

// Every message sequence, however malformed, is accepted, and no user or tool text is lost.
func TestProvidersAcceptRandomHistories(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		random := rand.New(rand.NewPCG(1, 2))
		pickRandom := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		generateID := func() string { return pickRandom("a", "b", "", "functions.add:0", strings.Repeat("x", 70)) }
		server := modeltest.NewServerFunc(t, func(*modeltest.Request) modeltest.Turn {
			return modeltest.TextTurn("ok")
		})
		model := p.newModel(p.newOptions(server.URL))
		for range 60 {
			req, expectedTexts := newRequest(), []string(nil)
			req.Messages = nil
			for i := range random.IntN(8) {
				m := llm.Message{
					Role: llm.Role(pickRandom("user", "assistant", "tool", "tool")),
					Text: pickRandom("", " \n", fmt.Sprint("text-", i)), CallID: generateID(),
				}
				if m.Role == llm.RoleAssistant {
					m.Model, m.Native = "other/model",
						json.RawMessage(`{"v":1,"layout":[{"opaque":{"type":"strange"}}]}`)
					for range random.IntN(3) {
						m.Calls = append(m.Calls,
							llm.Call{
								ID: generateID(), Name: pickRandom("add", "gone.tool", ""),
								Arguments: pickRandom("", `{"a":`, `[1]`, ` {"a":1}`),
							})
					}
				}
				req.Messages, expectedTexts = append(req.Messages, m), append(expectedTexts, strings.TrimSpace(m.Text))
			}
			before, _ := json.Marshal(req)
			if _, err := model.Generate(t.Context(), req, nil); err != nil {
				t.Fatalf("%v\n%s", err, before)
			}
			after, _ := json.Marshal(req)
			assertEqual(t, string(after), string(before))
			testutil.AssertContains(t, string(getLastRequest(server).Raw), expectedTexts...)
		}
	})
}

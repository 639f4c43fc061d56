//go:build integration

package gemini_test

import (
	"encoding/json"
	"testing"

	"google.golang.org/genai"

	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/gemini"
)

func TestRequestMatchesOfficialSDK(t *testing.T) {
	first := modeltest.Turn{
		Text: "Looking.", Calls: []llm.Call{
			{ID: "a", Name: "look", Arguments: `{"at":"sky"}`}, {ID: "b", Name: "look", Arguments: `{"at":"sea"}`},
		},
	}
	server := modeltest.NewServer(t, first, modeltest.TextTurn("ours"), modeltest.TextTurn("theirs"))
	schema := json.RawMessage(`{"type":"object","properties":{"at":{"type":"string"}},"additionalProperties":false}`)
	model := gemini.New(llm.Options{
		Model: "gemini-3.7-flash", APIKey: "made-up", BaseURL: server.URL, Temperature: new(0.5), Thinking: "low",
	})
	req := &llm.Request{
		System: "Be brief.",
		Messages: []llm.Message{
			{Role: llm.RoleUser, Text: "Look.", Images: []llm.Image{{MIMEType: "image/png", Data: []byte("png")}}},
		},
		Tools: []llm.Tool{{Name: "look", Description: "Looks.", Schema: schema}},
	}
	reply, err := model.Generate(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.ResponseSchema, req.MaxOutputTokens = schema, 400
	req.Messages = append(req.Messages, reply.Message,
		llm.Message{Role: llm.RoleTool, CallID: "a", Text: "blue"},
		llm.Message{Role: llm.RoleTool, CallID: "b", Text: "dark", IsError: true})
	if _, err := model.Generate(t.Context(), req, nil); err != nil {
		t.Fatal(err)
	}

	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: "made-up", Backend: genai.BackendGeminiAPI,
		HTTPOptions: genai.HTTPOptions{BaseURL: server.URL, APIVersion: "v1beta"},
	})
	if err != nil {
		t.Fatal(err)
	}
	type object = map[string]any
	contents := []*genai.Content{
		genai.NewContentFromParts([]*genai.Part{{Text: "Look."}, genai.NewPartFromBytes([]byte("png"), "image/png")},
			genai.RoleUser),
		genai.NewContentFromParts([]*genai.Part{
			{Text: "Looking."},
			{
				FunctionCall:     &genai.FunctionCall{ID: "a", Name: "look", Args: object{"at": "sky"}},
				ThoughtSignature: []byte("gemini-3.7-flash 0 "),
			},
			{FunctionCall: &genai.FunctionCall{ID: "b", Name: "look", Args: object{"at": "sea"}}},
		}, genai.RoleModel),
		genai.NewContentFromParts([]*genai.Part{
			{FunctionResponse: &genai.FunctionResponse{ID: "a", Name: "look", Response: object{"output": "blue"}}},
			{FunctionResponse: &genai.FunctionResponse{ID: "b", Name: "look", Response: object{"error": "dark"}}},
		}, genai.RoleUser),
	}
	for _, err := range client.Models.GenerateContentStream(t.Context(), "gemini-3.7-flash", contents,
		&genai.GenerateContentConfig{
			SystemInstruction:  genai.NewContentFromText("Be brief.", genai.RoleUser),
			ResponseMIMEType:   "application/json",
			ResponseJsonSchema: schema,
			MaxOutputTokens:    400,
			Temperature:        new(float32(0.5)),
			ThinkingConfig:     &genai.ThinkingConfig{IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevelLow},
			Tools: []*genai.Tool{
				{
					FunctionDeclarations: []*genai.FunctionDeclaration{
						{Name: "look", Description: "Looks.", ParametersJsonSchema: schema},
					},
				},
			},
		}) {
		if err != nil {
			t.Fatal(err)
		}
	}

	server.AssertLastRequestsEqual("X-Goog-Api-Key")
}

package modeltest

import (
	"encoding/json"
	"reflect"

	"github.com/patchbay-mcp/patchbay/llm"
)

// NewSampleRequest returns a request that uses every field, for comparison with a vendor SDK's encoding.
func NewSampleRequest() *llm.Request {
	return &llm.Request{
		System: "Be brief.",
		Messages: []llm.Message{
			{Role: llm.RoleUser, Text: "Look.", Images: []llm.Image{{MIMEType: "image/png", Data: []byte("png")}}},
			{
				Role: llm.RoleAssistant, Text: "Looking.",
				Calls: []llm.Call{{ID: "a", Name: "look", Arguments: `{"at":"sky"}`}},
			},
			{Role: llm.RoleTool, CallID: "a", Text: "dark", IsError: true},
		},
		Tools: []llm.Tool{{
			Name: "look", Description: "Looks.",
			Schema: json.RawMessage(`{"type":"object","properties":{"at":{"type":"string"}}}`),
		}},
		ResponseSchema: json.RawMessage(`{"type":"object"}`), MaxOutputTokens: 400, Temperature: new(0.5),
	}
}

// AssertLastRequestsEqual fails the test unless the last two requests have equal models, JSON bodies and headers.
func (s *Server) AssertLastRequestsEqual(headers ...string) {
	s.t.Helper()
	requests := s.Requests()
	var decoded [2]struct {
		model   string
		headers []string
		body    any
	}
	for i, request := range requests[len(requests)-2:] {
		decoded[i].model = request.Model
		for _, name := range headers {
			decoded[i].headers = append(decoded[i].headers, request.Header.Get(name))
		}
		if err := json.Unmarshal(request.Raw, &decoded[i].body); err != nil {
			s.t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(decoded[0], decoded[1]) {
		s.t.Errorf("the requests differ:\n%v\n%v", decoded[0], decoded[1])
	}
}

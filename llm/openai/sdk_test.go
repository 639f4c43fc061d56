//go:build integration

package openai_test

import (
	"testing"

	sdk "github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"
	"github.com/openai/openai-go/v4/responses"
	"github.com/openai/openai-go/v4/shared"

	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

type object = map[string]any

func TestResponsesRequestMatchesOfficialSDK(t *testing.T) {
	server := modeltest.NewServer(t, modeltest.TextTurn("first"), modeltest.TextTurn("second"))
	model := openai.New(llm.Options{Model: "gpt-6.1-sol", APIKey: "made-up", BaseURL: server.URL, Thinking: "low"})
	if _, err := model.Generate(t.Context(), modeltest.NewSampleRequest(), nil); err != nil {
		t.Fatal(err)
	}

	userMessage := responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
		responses.ResponseInputContentParamOfInputText("Look."),
		{OfInputImage: &responses.ResponseInputImageParam{
			ImageURL: sdk.String("data:image/png;base64,cG5n"), Detail: responses.ResponseInputImageDetailAuto,
		}},
	}, responses.EasyInputMessageRoleUser)
	assistantMessage := responses.ResponseInputItemParamOfMessage("Looking.", responses.EasyInputMessageRoleAssistant)
	userMessage.OfMessage.Type = responses.EasyInputMessageTypeMessage
	assistantMessage.OfMessage.Type = responses.EasyInputMessageTypeMessage
	result := &responses.ResponseInputItemFunctionCallOutputParam{CallID: sdk.String("a")}
	result.Output.OfString = sdk.String("Error: dark")

	service := responses.NewResponseService(
		option.WithBaseURL(server.URL), option.WithAPIKey("made-up"), option.WithUnsafeAllowHTTP())
	stream := service.NewStreaming(t.Context(), responses.ResponseNewParams{
		Model: "gpt-6.1-sol", Instructions: sdk.String("Be brief."), Store: sdk.Bool(false),
		Temperature: sdk.Float(0.5), MaxOutputTokens: sdk.Int(400),
		Include:   []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffortLow},
		Text: responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigUnionParam{
			OfJSONSchema: &responses.ResponseFormatTextJSONSchemaConfigParam{
				Name: "response", Schema: object{"type": "object"}, Strict: sdk.Bool(false),
			},
		}},
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: "look", Description: sdk.String("Looks."), Strict: sdk.Bool(false),
			Parameters: object{"type": "object", "properties": object{"at": object{"type": "string"}}},
		}}},
		Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			userMessage,
			assistantMessage,
			responses.ResponseInputItemParamOfFunctionCall(`{"at":"sky"}`, "a", "look"),
			{OfFunctionCallOutput: result},
		}},
	})
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	_ = stream.Close()
	server.AssertLastRequestsEqual("Authorization", "Content-Type")
}

//go:build integration

package anthropic_test

import (
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/anthropic"
)

func TestRequestMatchesOfficialSDK(t *testing.T) {
	const modelName = "claude-sonnet-4-6"
	server := modeltest.NewServer(t, modeltest.TextTurn("first"), modeltest.TextTurn("second"))
	model := anthropic.New(llm.Options{Model: modelName, APIKey: "made-up", BaseURL: server.URL, Thinking: "low"})
	if _, err := model.Generate(t.Context(), modeltest.NewSampleRequest(), nil); err != nil {
		t.Fatal(err)
	}

	type object = map[string]any
	cache := sdk.NewCacheControlEphemeralParam()
	client := sdk.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("made-up"))
	stream := client.Messages.NewStreaming(t.Context(), sdk.MessageNewParams{
		Model: modelName, MaxTokens: 400, CacheControl: cache,
		System:   []sdk.TextBlockParam{{Text: "Be brief.", CacheControl: cache}},
		Thinking: sdk.ThinkingConfigParamUnion{OfAdaptive: &sdk.ThinkingConfigAdaptiveParam{}},
		OutputConfig: sdk.OutputConfigParam{
			Effort: sdk.OutputConfigEffortLow, Format: sdk.JSONOutputFormatParam{Schema: object{"type": "object"}},
		},
		Tools: []sdk.ToolUnionParam{{OfTool: &sdk.ToolParam{
			Name: "look", Description: sdk.String("Looks."),
			InputSchema: sdk.ToolInputSchemaParam{Properties: object{"at": object{"type": "string"}}},
		}}},
		Messages: []sdk.MessageParam{
			sdk.NewUserMessage(sdk.NewTextBlock("Look."), sdk.NewImageBlockBase64("image/png", "cG5n")),
			sdk.NewAssistantMessage(sdk.NewTextBlock("Looking."),
				sdk.NewToolUseBlock("a", object{"at": "sky"}, "look")),
			sdk.NewUserMessage(sdk.NewToolResultBlock("a", "dark", true)),
		},
	}, option.WithJSONSet("temperature", 0.5)) // the SDK omits this parameter, which only older models accept
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	_ = stream.Close()
	server.AssertLastRequestsEqual("Authorization", "Content-Type")
}

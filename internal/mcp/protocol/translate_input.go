package protocol

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// TranslateInputRequest converts the params of a server's input request for a client with revision and capabilities.
// It returns an error if the request needs a feature that the client does not support.
func TranslateInputRequest(method string, params []byte, revision string, capabilities []byte) ([]byte, error) {
	switch method {
	case "elicitation/create":
		return translateElicitation(params, revision, capabilities)
	case "sampling/createMessage":
		return translateSampling(params, revision, capabilities)
	}
	return params, nil
}

func translateElicitation(params []byte, revision string, capabilities []byte) ([]byte, error) {
	mode := ElicitationMode(params)
	if !SupportsElicitation(capabilities, mode) || mode != "form" && revision < Legacy {
		return nil, fmt.Errorf("the client does not support elicitation in %q mode", mode)
	}
	hasID := rawjson.Get(params, "elicitationId") != nil
	switch {
	case revision == Modern && hasID:
		return rawjson.Set(params, "elicitationId", nil), nil
	case revision == Legacy && mode == "url" && !hasID:
		return rawjson.Set(params, "elicitationId", rawjson.Quote(rand.Text())), nil
	case revision >= Legacy:
		return params, nil
	}
	schema := rawjson.Members(rawjson.Get(params, "requestedSchema"))
	fields := rawjson.Members(schema.Get("properties"))
	for i, field := range fields {
		if getType(field.Value) == "array" {
			return nil, fmt.Errorf("the client's revision %s does not support the multi-select field %q", revision,
				field.Key)
		}
		fields[i].Value = downgradeTitledEnum(field.Value)
	}
	return rawjson.Set(params, "requestedSchema", schema.Set("properties", fields.JSON()).JSON()), nil
}

// downgradeTitledEnum converts a form field with "oneOf" options to "enum" and "enumNames".
func downgradeTitledEnum(field []byte) []byte {
	options := rawjson.Items(rawjson.Get(field, "oneOf"))
	if options == nil {
		return field
	}
	var values, titles []string
	for _, option := range options {
		values = append(values, rawjson.String(rawjson.Get(option, "const")))
		titles = append(titles, rawjson.String(rawjson.Get(option, "title")))
	}
	members := rawjson.Members(field).Set("oneOf", nil)
	if values != nil {
		members = members.Set("enum", rawjson.Marshal(values)).Set("enumNames", rawjson.Marshal(titles))
	}
	return members.JSON()
}

func translateSampling(params []byte, revision string, capabilities []byte) ([]byte, error) {
	members := rawjson.Members(params)
	supportsTools := revision >= Legacy && rawjson.Get(capabilities, "sampling", "tools") != nil
	if !supportsTools && (members.Get("tools") != nil || members.Get("toolChoice") != nil) {
		return nil, errors.New("the client does not support tools in sampling requests")
	}
	if revision == Modern {
		return params, nil
	}
	if tools := rawjson.Items(members.Get("tools")); tools != nil {
		for i, tool := range tools {
			tools[i] = DowngradeTool(tool)
		}
		members = members.Set("tools", rawjson.Array(tools))
	}
	var messages [][]byte
	for _, message := range rawjson.Items(members.Get("messages")) {
		converted, err := downgradeSamplingMessage(message, revision)
		if err != nil {
			return nil, err
		}
		messages = append(messages, converted...)
	}
	if members.Get("messages") == nil {
		return params, nil
	}
	return members.Set("messages", rawjson.Array(messages)).JSON(), nil
}

// downgradeSamplingMessage converts message to the legacy revision.
// Before 2025-11-25 a message has exactly one content block, so it may become several messages.
func downgradeSamplingMessage(message []byte, revision string) ([][]byte, error) {
	content := rawjson.Get(message, "content")
	blocks := rawjson.Items(content)
	if blocks == nil {
		blocks = [][]byte{content}
	}
	var messages [][]byte
	for i, block := range blocks {
		blockType := getType(block)
		switch {
		case revision < Legacy && (blockType == "tool_use" || blockType == "tool_result"):
			return nil, fmt.Errorf("the client's revision %s does not support %s content", revision, blockType)
		case revision < Legacy:
			messages = append(messages, rawjson.Set(message, "content", downgradeContent(block, revision)))
		case blockType == "tool_result":
			blocks[i] = DowngradeToolResult(rawjson.Members(block), revision, false).JSON()
		}
	}
	switch {
	case revision < Legacy:
		return messages, nil
	case rawjson.IsObject(content):
		return [][]byte{rawjson.Set(message, "content", blocks[0])}, nil
	}
	return [][]byte{rawjson.Set(message, "content", rawjson.Array(blocks))}, nil
}

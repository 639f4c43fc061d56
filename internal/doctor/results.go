package doctor

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
)

const maxValidationErrorBytes = 500

// SubjectOutputSchema is the Subject of the findings for a result that violates its tool's outputSchema.
const SubjectOutputSchema = "outputSchema"

// CheckResult returns a finding for each mistake in result, which tool returned.
func CheckResult(tool hub.Tool, result hub.Result) []Finding {
	findings := checkContent(tool, result)
	outputSchema := rawjson.Get(tool.Raw, "outputSchema")
	if !rawjson.IsObject(outputSchema) || result.IsError() {
		return findings
	}
	structured := rawjson.Get(result, "structuredContent")
	if structured == nil {
		return append(findings, Finding{Error, SubjectOutputSchema,
			"the tool has an outputSchema, but its result has no structuredContent",
			"return structuredContent, or remove outputSchema; the official clients reject this result"})
	}
	validator := toolset.CompileSchema(outputSchema)
	var value any // used only for validation, so rounded numbers reach no output except the message
	if validator == nil || json.Unmarshal(structured, &value) != nil {
		return findings
	}
	if err := validator.Validate(value); err != nil {
		findings = append(findings, Finding{Error, SubjectOutputSchema,
			"structuredContent does not match outputSchema: " + text.FormatLine(err.Error(), maxValidationErrorBytes),
			"correct the result or the schema; the official clients reject this result"})
	}
	return findings
}

func checkContent(tool hub.Tool, result hub.Result) (findings []Finding) {
	const next = `return at least one block, such as {"content": [{"type": "text", "text": "…"}]}`
	content := rawjson.Get(result, "content")
	blocks := rawjson.Items(content)
	switch {
	case content == nil || content[0] != '[':
		return []Finding{{Error, "content", "the result has no content array", next}}
	case len(blocks) == 0 && result.Structured() == nil && tool.ReadOnly:
		return []Finding{{Error, "content", "the result has no content", next}}
	case len(blocks) == 0:
		return []Finding{{Warning, "content", "the result has no content, so some hosts give the model nothing", next}}
	}
	requiredKeysByType := map[string][]string{
		"text": {"text"}, "image": {"data", "mimeType"}, "audio": {"data", "mimeType"},
		"resource_link": {"uri", "name"}, "resource": {},
	}
	for i, block := range blocks {
		blockType := rawjson.String(rawjson.Get(block, "type"))
		requiredKeys, isKnownType := requiredKeysByType[blockType]
		missingIndex := slices.IndexFunc(requiredKeys, func(key string) bool {
			return !rawjson.IsString(rawjson.Get(block, key))
		})
		if !isKnownType {
			findings = append(findings, Finding{Error, "content",
				fmt.Sprintf("content.%d has the unknown type %q", i, blockType),
				"use text, image, audio, resource or resource_link"})
		} else if missingIndex >= 0 {
			findings = append(findings, Finding{Error, "content",
				fmt.Sprintf("content.%d.%s is not a string", i, requiredKeys[missingIndex]),
				"serialize the value; the official clients reject this result"})
		}
	}
	return findings
}

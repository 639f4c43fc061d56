package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The revisions that introduced a feature that older revisions cannot represent. Revisions are dates,
// so they are ordered like strings.
const (
	revisionWithAudio             = "2025-03-26"
	revisionWithResourceLinks     = "2025-06-18"
	revisionWithStructuredContent = "2025-06-18"
)

// maxCompletionValues is the maximum length of a completion result.
const maxCompletionValues = 100

func isCacheable(method string) bool {
	return strings.HasSuffix(method, "/list") ||
		slices.Contains([]string{"resources/read", "resources/directory/read", "server/discover", "skills/get"}, method)
}

// ModernResult converts the legacy result of method to the modern era.
// If result has no caching members, it is marked as private and immediately stale.
func ModernResult(method string, result rawjson.Object) rawjson.Object {
	result = result.Set("resultType", []byte(`"complete"`))
	if isCacheable(method) && result.Get("ttlMs") == nil {
		result = result.Set("ttlMs", []byte("0"))
	}
	if isCacheable(method) && result.Get("cacheScope") == nil {
		result = result.Set("cacheScope", []byte(`"private"`))
	}
	if method == "completion/complete" {
		completion := rawjson.Members(result.Get("completion"))
		if values := rawjson.Items(completion.Get("values")); len(values) > maxCompletionValues {
			completion = completion.Set("values", rawjson.Array(values[:maxCompletionValues]))
			result = result.Set("completion", completion.Set("hasMore", []byte("true")).JSON())
		}
	}
	return result
}

// LegacyResult removes the members that only the modern era defines from result.
func LegacyResult(method string, result rawjson.Object) rawjson.Object {
	if string(result.Get("resultType")) == `"complete"` {
		result = result.Set("resultType", nil)
	}
	if isCacheable(method) {
		result = result.Set("ttlMs", nil).Set("cacheScope", nil)
	}
	return WithoutMeta(result, MetaServer)
}

// DowngradeToolResult converts a tool's result to the legacy revision. Structured content becomes {"result": VALUE}
// if it is not an object, or if isSchemaWrapped says that DowngradeTool wrapped the tool's output schema.
func DowngradeToolResult(result rawjson.Object, revision string, isSchemaWrapped bool) rawjson.Object {
	structured := result.Get("structuredContent")
	mustWrap := structured != nil && (isSchemaWrapped || !rawjson.IsObject(structured))
	if mustWrap {
		result = result.Set("structuredContent", rawjson.Set(nil, "result", structured))
	}
	if !mustWrap && revision >= revisionWithStructuredContent {
		return result
	}
	blocks := rawjson.Items(result.Get("content"))
	if blocks == nil && structured == nil {
		return result
	}
	if structured != nil && !slices.ContainsFunc(blocks, isTextBlock) {
		blocks = append(blocks, newTextBlock(string(structured)))
	}
	for i, block := range blocks {
		blocks[i] = downgradeContent(block, revision)
	}
	return result.Set("content", rawjson.Array(blocks))
}

// DowngradePromptResult converts the result of prompts/get to the legacy revision.
func DowngradePromptResult(result rawjson.Object, revision string) rawjson.Object {
	messages := rawjson.Items(result.Get("messages"))
	if messages == nil || revision >= revisionWithResourceLinks {
		return result
	}
	for i, message := range messages {
		messages[i] = rawjson.Set(message, "content", downgradeContent(rawjson.Get(message, "content"), revision))
	}
	return result.Set("messages", rawjson.Array(messages))
}

// downgradeContent replaces a content block with text if revision does not define its type.
func downgradeContent(block []byte, revision string) []byte {
	if revision >= revisionWithResourceLinks {
		return block
	}
	members := rawjson.Members(block)
	getString := func(key string) string { return rawjson.String(members.Get(key)) }
	switch {
	case getString("type") == "resource_link":
		link := fmt.Sprintf("Resource %q: %s\n%s", getString("name"), getString("uri"), getString("description"))
		return newTextBlock(strings.TrimSpace(link))
	case getString("type") == "audio" && revision < revisionWithAudio:
		const format = "[audio (%s) omitted: protocol revision %s does not support audio]"
		return newTextBlock(fmt.Sprintf(format, getString("mimeType"), revision))
	}
	return block
}

func isTextBlock(block []byte) bool { return getType(block) == "text" }

func getType(object []byte) string { return rawjson.String(rawjson.Get(object, "type")) }

func newTextBlock(content string) []byte {
	return rawjson.Object{}.Set("type", []byte(`"text"`)).Set("text", rawjson.Quote(content)).JSON()
}

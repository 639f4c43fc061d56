package toolset

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset/results"
)

// maxPreviewBytes keeps a preview and the result around it within 6 KB.
const maxPreviewBytes = 5_700

// Shrink returns an MCP result unchanged, unless it is final and its text or its structured content is too large.
// Those are then stored for owner and replaced by a preview. Images and other media are kept.
func (t *Toolset) Shrink(owner string, result []byte) json.RawMessage {
	if len(result) <= t.resultBytes {
		return result
	}
	members := rawjson.Members(result)
	if resultType := rawjson.String(members.Get("resultType")); resultType != "" && resultType != "complete" {
		return result
	}
	data, notes := hub.Result(result).SplitNotes()
	fullText, media := splitContent(rawjson.Get(data, "content"))
	structured := members.Get("structuredContent")
	noteText := strings.Join(notes, "\n")
	if len(fullText)+len(noteText) <= t.resultBytes && len(structured) <= t.resultBytes {
		return result
	}
	var preview string
	switch {
	case structured == nil || duplicatesText(structured, fullText):
		preview = t.storeWithPreview(owner, fullText, "")
	case len(fullText) <= t.resultBytes/32:
		preview = t.storeWithPreview(owner, string(structured), fullText)
	default:
		handle, _ := t.opts.Store.Put(owner, string(structured))
		note := fmt.Sprintf("[Its structured content, %d bytes of JSON, is kept as %s.]", len(structured), handle)
		preview = t.storeWithPreview(owner, fullText, note)
	}
	if noteText != "" { // notes are not stored, so that a path query can parse the data
		preview += "\n" + text.Truncate(noteText, t.resultBytes/16)
	}
	content := rawjson.Array(append([][]byte{buildTextBlock(preview)}, media...))
	return members.Set("content", content).Set("structuredContent", nil).JSON()
}

// ShrinkText is Shrink for plain text, such as an attachment.
func (t *Toolset) ShrinkText(owner, fullText string) string {
	if len(fullText) <= t.resultBytes {
		return fullText
	}
	return t.storeWithPreview(owner, fullText, "")
}

// storeWithPreview stores fullText for owner, and returns its preview followed by note.
func (t *Toolset) storeWithPreview(owner, fullText, note string) string {
	if note != "" {
		note = "\n" + note
	}
	handle, storedText := t.opts.Store.Put(owner, fullText)
	maxBytes := min(maxPreviewBytes, t.resultBytes*3/4) - len(rawjson.Marshal(note))
	return results.Preview(storedText, handle, maxBytes) + note
}

// splitContent joins the blocks that a model reads as text, and returns the other blocks as media.
func splitContent(content []byte) (fullText string, media [][]byte) {
	var texts []string
	for _, block := range rawjson.Items(content) {
		members := rawjson.Members(block)
		blockType, embeddedText := rawjson.String(members.Get("type")), rawjson.Get(members.Get("resource"), "text")
		switch {
		case blockType == "text":
			texts = append(texts, rawjson.String(members.Get("text")))
		case blockType == "resource" && embeddedText != nil:
			texts = append(texts, rawjson.String(embeddedText))
		case blockType == "resource_link":
			texts = append(texts, string(block))
		default:
			media = append(media, block)
		}
	}
	return strings.Join(texts, "\n"), media
}

// duplicatesText reports whether structured is fullText, or an object whose only member is fullText.
func duplicatesText(structured []byte, fullText string) bool {
	members := rawjson.Members(structured)
	return string(structured) == fullText ||
		len(members) == 1 && fullText != "" && rawjson.String(members[0].Value) == fullText
}

func (t *Toolset) readResult(owner, handle string, query results.Query) Resolution {
	fullText, ok := t.opts.Store.Get(owner, strings.TrimSpace(handle))
	if !ok {
		return newRejectionf("No result is kept under the handle %q. "+
			"Copy a handle exactly; if it has been evicted, call its tool again.", text.Truncate(handle, 100))
	}
	page, err := results.Read(fullText, query, t.resultBytes/2)
	if err != nil {
		return newRejectionf("%v", err)
	}
	return newTextResolution(page)
}

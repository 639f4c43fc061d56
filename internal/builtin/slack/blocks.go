package slack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxBlockDepth exceeds the nesting depth of any layout that Slack accepts.
const maxBlockDepth = 16

// extractMessageText returns the text of raw, including its blocks and attachments, where bots often put all of it.
func extractMessageText(raw rawMessage, isFromBot bool) string {
	var lines []string
	// A message that a user typed has the same content in its text and in a rich_text block.
	blocks := rawjson.Items(raw.Blocks)
	if isFromBot || raw.Text == "" || len(blocks) > 0 && getString(blocks[0], "type") != "rich_text" {
		lines = appendBlockText(lines, raw.Blocks, 0)
	}
	for _, attachment := range rawjson.Items(raw.Attachments) {
		previousCount := len(lines)
		lines = appendBlockText(lines, attachment, 0)
		if len(lines) == previousCount {
			lines = append(lines, getString(attachment, "fallback"))
		}
	}
	if !slices.Contains(lines, raw.Text) {
		lines = slices.Insert(lines, 0, raw.Text)
	}
	return unescapeText(strings.TrimSpace(strings.Join(lines, "\n")))
}

// appendBlockText appends the text in the JSON value to lines. It selects by field name rather than by block type,
// so it also handles unknown block types.
func appendBlockText(lines []string, value []byte, depth int) []string {
	if depth > maxBlockDepth {
		return lines
	}
	if text := rawjson.String(value); text != "" {
		return append(lines, text)
	}
	if !rawjson.IsObject(value) {
		for _, item := range rawjson.Items(value) {
			lines = appendBlockText(lines, item, depth+1)
		}
		return lines
	}
	fields := rawjson.Members(value)
	switch rawjson.String(fields.Get("type")) {
	case "rich_text_section", "rich_text_preformatted", "rich_text_quote":
		return append(lines, formatRichText(fields.Get("elements")))
	case "":
		if fields.Get("value") != nil {
			return append(lines, formatAttachmentField(fields))
		}
	}
	for _, name := range [...]string{
		"pretext", "author_name", "title", "title_link", "text", "fields", "elements", "rows", "blocks",
		"accessory", "alt_text", "url", "footer",
	} {
		lines = appendBlockText(lines, fields.Get(name), depth+1)
	}
	return lines
}

func formatAttachmentField(field rawjson.Object) string {
	value := string(field.Get("value"))
	if rawjson.IsString(field.Get("value")) || value == "null" {
		value = rawjson.String(field.Get("value"))
	}
	if title := rawjson.String(field.Get("title")); title != "" {
		return title + ": " + value
	}
	return value
}

func formatRichText(elements []byte) string {
	var output strings.Builder
	for _, element := range rawjson.Items(elements) {
		getField := func(name string) string { return getString(element, name) }
		switch getField("type") {
		case "user":
			output.WriteString("<@" + getField("user_id") + ">")
		case "channel":
			output.WriteString("<#" + getField("channel_id") + ">")
		case "emoji":
			output.WriteString(":" + getField("name") + ":")
		case "link":
			output.WriteString("<" + strings.TrimSuffix(getField("url")+"|"+getField("text"), "|") + ">")
		default:
			output.WriteString(escapeText(cmp.Or(getField("text"), getField("range"), getField("fallback"))))
		}
	}
	return output.String()
}

// escapeText escapes the characters with which Slack delimits mentions and links.
func escapeText(s string) string {
	s = strings.ReplaceAll(s, "&", "&amp;")
	return strings.ReplaceAll(strings.ReplaceAll(s, "<", "&lt;"), ">", "&gt;")
}

func unescapeText(s string) string {
	s = strings.ReplaceAll(strings.ReplaceAll(s, "&lt;", "<"), "&gt;", ">")
	return strings.ReplaceAll(s, "&amp;", "&")
}

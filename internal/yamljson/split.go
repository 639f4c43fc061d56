package yamljson

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The YAML parser builds a tree of about 50 times the size of its input, so a large file is parsed in chunks, each
// a run of entries of one block mapping.
const (
	targetChunkBytes = 100_000
	// maxChunkBytes limits a part that cannot be split, such as a sequence or a flow mapping.
	maxChunkBytes = 2_000_000
	// anchorsKey is the key of the entry that declares the anchors of earlier chunks.
	anchorsKey = "x-patchbay-anchors"
)

// A chunkConverter converts a YAML document to JSON, chunk by chunk.
type chunkConverter struct {
	jsonWriter
	source     []byte
	chunkBytes int
	anchors    map[string]*yaml.Node // of the chunks converted so far
}

// A span is a range of complete lines in the source.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

// splitEntries returns the entries of the block mapping in block, and its indentation. It returns no entries if block
// is anything else. Comments and directives before the first key belong to the first entry.
func (c *chunkConverter) splitEntries(block span) (entries []span, indent int) {
	offset := block.start
	for line := range bytes.Lines(c.source[block.start:block.end]) {
		lineStart := offset
		offset += len(line)
		content := bytes.TrimSpace(line)
		lineIndent := len(line) - len(bytes.TrimLeft(line, " "))
		isMarker := bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
		switch {
		case len(content) == 0 || content[0] == '#':
		case entries == nil && (line[0] == '%' || isMarker && len(content) == len("---")):
		case entries == nil && isKeyLine(content):
			entries, indent = []span{block}, lineIndent
		case entries != nil && isMarker && indent == 0: // only the first document is read
			entries[len(entries)-1].end = lineStart
			return entries, indent
		case entries == nil || lineIndent < indent || lineIndent == indent && bytes.HasPrefix(content, []byte("<<")):
			return nil, 0
		case lineIndent == indent && isKeyLine(content):
			entries[len(entries)-1].end = lineStart
			entries = append(entries, span{lineStart, block.end})
		}
	}
	return entries, indent
}

// isKeyLine reports whether the trimmed line starts an entry of a block mapping.
func isKeyLine(line []byte) bool {
	hasColon := bytes.HasSuffix(line, []byte(":")) || bytes.Contains(line, []byte(": "))
	return hasColon && !bytes.ContainsAny(line[:1], "-?:[]{},<")
}

// writeEntries writes a block mapping as a JSON object.
func (c *chunkConverter) writeEntries(entries []span, indent, depth int) error {
	c.output = append(c.output, '{')
	for i := 0; i < len(entries); i++ {
		if i > 0 {
			c.output = append(c.output, ',')
		}
		chunk := entries[i]
		for i+1 < len(entries) && chunk.size()+entries[i+1].size() <= c.chunkBytes {
			i++
			chunk.end = entries[i].end
		}
		if err := c.writeChunk(chunk, indent, depth+1); err != nil {
			return err
		}
	}
	c.output = append(c.output, '}')
	return nil
}

// writeChunk writes the members in chunk. If chunk is one large entry, it splits the value where possible.
func (c *chunkConverter) writeChunk(chunk span, indent, depth int) error {
	if chunk.size() > c.chunkBytes && depth < rawjson.MaxDepth {
		key, value := c.splitKey(chunk)
		if entries, valueIndent := c.splitEntries(value); entries != nil && valueIndent > indent {
			c.output = append(rawjson.AppendQuote(c.output, key), ':')
			return c.writeEntries(entries, valueIndent, depth)
		}
	}
	mapping, err := c.parseChunk(chunk, indent)
	if err != nil {
		return err
	}
	return c.writeMembers(mapping, map[string]bool{}, depth)
}

// splitKey returns the key of entry and the lines after it. value is empty unless the key is alone on its line.
func (c *chunkConverter) splitKey(entry span) (key string, value span) {
	valueStart := entry.start
	for line := range bytes.Lines(c.source[entry.start:entry.end]) {
		valueStart += len(line)
		if content := bytes.TrimSpace(line); isKeyLine(content) && content[0] != '#' {
			break
		}
	}
	if valueStart-entry.start > c.chunkBytes {
		return "", span{}
	}
	header, err := parseYAML(c.source[entry.start:valueStart])
	if err != nil || len(header.Content) != 2 {
		return "", span{}
	}
	keyNode, valueNode := header.Content[0], header.Content[1]
	if valueNode.ShortTag() != "!!null" || valueNode.Value != "" || valueNode.Anchor != "" || keyNode.Anchor != "" {
		return "", span{}
	}
	return keyNode.Value, span{valueStart, entry.end}
}

// parseChunk parses chunk as a mapping whose aliases may refer to the anchors of earlier chunks.
func (c *chunkConverter) parseChunk(chunk span, indent int) (*yaml.Node, error) {
	countPrecedingLines := func() int { return bytes.Count(c.source[:chunk.start], []byte("\n")) }
	if chunk.size() > maxChunkBytes {
		return nil, newChunkTooLargeError(countPrecedingLines() + 1)
	}
	content := c.source[chunk.start:chunk.end]
	anchorNames := c.findAliasedAnchors(content)
	var prelude []byte
	if len(anchorNames) > 0 {
		prelude = fmt.Appendf(nil, "%*s%s: [", indent, "", anchorsKey)
		for _, name := range anchorNames {
			prelude = fmt.Appendf(prelude, "&%s null, ", name)
		}
		prelude = append(prelude, "]\n"...)
	}
	mapping, err := parseYAML(slices.Concat(prelude, content))
	if err != nil {
		// Parsing again with padding makes the error report the line number in the file.
		padding := bytes.Repeat([]byte("\n"), countPrecedingLines()-bytes.Count(prelude, []byte("\n")))
		_, err = parseYAML(slices.Concat(padding, prelude, content))
		return nil, err
	}
	if mapping.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: expected a mapping", countPrecedingLines()+1)
	}
	if prelude != nil {
		for i, placeholder := range mapping.Content[1].Content {
			*placeholder = *c.anchors[anchorNames[i]]
		}
		mapping.Content = mapping.Content[2:]
	}
	c.recordAnchors(mapping)
	return mapping, nil
}

// findAliasedAnchors returns the names of the known anchors that follow a "*" in content.
func (c *chunkConverter) findAliasedAnchors(content []byte) []string {
	names := map[string]bool{}
	for remainder := range bytes.SplitSeq(content, []byte("*")) {
		if end := bytes.IndexAny(remainder, " \t\r\n,]}"); end >= 0 {
			remainder = remainder[:end]
		}
		if c.anchors[string(remainder)] != nil {
			names[string(remainder)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (c *chunkConverter) recordAnchors(n *yaml.Node) {
	if n.Anchor != "" {
		c.anchors[n.Anchor] = n
	}
	for _, child := range n.Content {
		c.recordAnchors(child)
	}
}

var errChunkTooLarge = errors.New("convert the file to JSON")

func newChunkTooLargeError(line int) error {
	return fmt.Errorf("line %d: a YAML value that is not a block mapping is limited to %d MB: %w",
		line, maxChunkBytes/1_000_000, errChunkTooLarge)
}

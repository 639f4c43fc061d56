// Package yamljson converts YAML to JSON without decoding it into Go values.
package yamljson

import (
	"errors"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxAliasExpansion is the maximum ratio of the output size, with aliases expanded, to the input size.
const maxAliasExpansion = 100

// Convert returns the first document in data as at most maxBytes of JSON. It preserves key order and number precision.
func Convert(data []byte, maxBytes int) ([]byte, error) {
	return convertYAMLInChunks(data, maxBytes, targetChunkBytes)
}

func convertYAMLInChunks(data []byte, maxBytes, chunkBytes int) ([]byte, error) {
	writer := jsonWriter{maxBytes: min(maxBytes, maxAliasExpansion*len(data))}
	if len(data) > chunkBytes {
		converter := chunkConverter{writer, data, chunkBytes, map[string]*yaml.Node{}}
		if entries, indent := converter.splitEntries(span{0, len(data)}); entries != nil {
			err := converter.writeEntries(entries, indent, 0)
			// A split inside an under-indented multi-line value causes an error that the whole file does not have.
			if err == nil || len(data) > maxChunkBytes {
				return converter.output, err
			}
		}
	}
	if len(data) > maxChunkBytes {
		return nil, newChunkTooLargeError(1)
	}
	root, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	err = writer.writeValue(root, 0)
	return writer.output, err
}

// parseYAML returns the root node of the first document in data.
func parseYAML(data []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the file is empty")
	}
	return document.Content[0], nil
}

// A jsonWriter encodes YAML nodes as JSON.
type jsonWriter struct {
	output   []byte
	maxBytes int
	// visitCount counts toward maxBytes, because merges take time even if they produce no output.
	visitCount int
}

func (w *jsonWriter) checkLimits(depth int) error {
	if depth >= rawjson.MaxDepth || len(w.output)+w.visitCount > w.maxBytes {
		return errors.New("the depth or size limit is exceeded after expanding aliases")
	}
	return nil
}

func (w *jsonWriter) writeValue(n *yaml.Node, depth int) error {
	if err := w.checkLimits(depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return w.writeValue(n.Alias, depth+1)
	case yaml.MappingNode:
		w.output = append(w.output, '{')
		if err := w.writeMembers(n, map[string]bool{}, depth+1); err != nil {
			return err
		}
		w.output = append(w.output, '}')
	case yaml.SequenceNode:
		w.output = append(w.output, '[')
		for i, item := range n.Content {
			if i > 0 {
				w.output = append(w.output, ',')
			}
			if err := w.writeValue(item, depth+1); err != nil {
				return err
			}
		}
		w.output = append(w.output, ']')
	default:
		w.output = appendScalar(w.output, n)
	}
	return nil
}

// writeMembers writes the keys of a mapping, followed by the keys that "<<" merges and that are not in writtenKeys.
func (w *jsonWriter) writeMembers(n *yaml.Node, writtenKeys map[string]bool, depth int) error {
	w.visitCount += 1 + len(n.Content)
	if err := w.checkLimits(depth); err != nil {
		return err
	}
	var mergeSources []*yaml.Node
	localKeys := map[string]bool{} // duplicate keys within one mapping are preserved, as in a JSON description
	switch n.Kind {
	case yaml.AliasNode:
		mergeSources = append(mergeSources, n.Alias)
	case yaml.SequenceNode:
		mergeSources = n.Content
	default:
		for i := 0; i+1 < len(n.Content); i += 2 {
			key, value := n.Content[i], n.Content[i+1]
			if key.ShortTag() == "!!merge" {
				mergeSources = append(mergeSources, value)
			} else if localKeys[key.Value] || !writtenKeys[key.Value] {
				localKeys[key.Value] = true
				if err := w.writeMember(key.Value, value, writtenKeys, depth); err != nil {
					return err
				}
			}
		}
	}
	for _, source := range mergeSources {
		if err := w.writeMembers(source, writtenKeys, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) writeMember(key string, value *yaml.Node, writtenKeys map[string]bool, depth int) error {
	if startsWithUnusualSpace(key) { // the parser would silently attach the entry to the wrong mapping
		return errUnusualSpaceInKey
	}
	if len(writtenKeys) > 0 {
		w.output = append(w.output, ',')
	}
	writtenKeys[key] = true
	w.output = append(rawjson.AppendQuote(w.output, key), ':')
	return w.writeValue(value, depth)
}

func appendScalar(output []byte, n *yaml.Node) []byte {
	switch n.ShortTag() {
	case "!!null":
		return append(output, "null"...)
	case "!!bool":
		if value, err := strconv.ParseBool(n.Value); err == nil {
			return strconv.AppendBool(output, value)
		}
	case "!!int", "!!float":
		// A literal that is not a valid JSON number, such as the ID 001, becomes a string.
		if rawjson.Check([]byte(n.Value)) == nil {
			return append(output, n.Value...)
		}
	}
	return rawjson.AppendQuote(output, n.Value)
}

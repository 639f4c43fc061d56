package transport

import (
	"bytes"
	"regexp"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxParseFailures prevents quadratic time on a line of opening braces.
const maxParseFailures = 32

// extractMessages returns the messages in a line that is not a single message: a batch,
// or messages next to a banner, a log line or a BOM. remainder is the rest of the line.
func extractMessages(line []byte) (messages [][]byte, remainder []byte) {
	if batch := rawjson.Items(line); len(batch) > 0 && isServerMessage(batch[0]) {
		return batch, nil
	}
	for failureCount := 0; failureCount < maxParseFailures; {
		start := bytes.IndexByte(line, '{')
		if start < 0 {
			break
		}
		end := start + rawjson.Length(line[start:])
		if end < start {
			end = start + 1
			failureCount++
		} else if isServerMessage(line[start:end]) {
			messages, remainder = append(messages, line[start:end]), append(remainder, line[:start]...)
			line = line[end:]
			continue
		}
		remainder, line = append(remainder, line[:end]...), line[end:]
	}
	return messages, bytes.TrimSpace(append(remainder, line...))
}

// isServerMessage excludes client requests, which some servers echo to stdout.
func isServerMessage(data []byte) bool {
	f, err := Decode(data)
	return err == nil && (!f.IsRequest() || f.Method == "ping" || protocol.Capability(f.Method) != "")
}

// findMalformedResponseID returns the ID of an invalid line that has the envelope of a response,
// so that its request fails immediately instead of timing out.
func findMalformedResponseID(line []byte) []byte {
	const maxEnvelopeSize = 80
	head, tail := line[:min(len(line), maxEnvelopeSize)], line[max(0, len(line)-maxEnvelopeSize):]
	if !bytes.HasPrefix(head, []byte("{")) || !bytes.HasSuffix(tail, []byte("}")) {
		return nil
	}
	const version, id, payload = `\s*"jsonrpc":\s*"2.0"`, `\s*"id":\s*(\d+)`, `\s*"(?:result|error)":`
	if found := regexp.MustCompile(`^\{` + version + `,` + id + `,` + payload).FindSubmatch(head); found != nil {
		return found[1]
	}
	if found := regexp.MustCompile(`,` + version + `,` + id + `\}$`).FindSubmatch(tail); found != nil {
		return found[1]
	}
	return nil
}

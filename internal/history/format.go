// Package history stores conversations as JSON Lines: a header followed by the agent's events.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	version    = 1
	headerType = "conversation"
)

// A Header is the first line of a conversation file. Store.List reads only this line.
type Header struct {
	Type    string    `json:"type"`
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Model   string    `json:"model"`
	Dir     string    `json:"dir"` // working directory when the conversation was created
}

// A Conversation is the parsed content of a conversation file.
type Conversation struct {
	Header
	Events []agent.Event
	// Truncated reports whether the file ends in an incomplete line, which a crash can cause.
	Truncated bool
	// Content is the file's content as UTF-8, without the incomplete line.
	Content []byte
}

// Load reads the conversation at path. It takes no lock, so the file may be open for writing.
func Load(path string) (*Conversation, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func parse(path string, data []byte) (*Conversation, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := Conversation{Content: data}
	definitions := map[[2]string]json.RawMessage{}
	lineNumber, offset := 0, 0
	for line := range bytes.Lines(data) {
		lineNumber++
		var event agent.Event
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case c.Type == "":
			c.Header, err = parseHeader(line)
		case !bytes.ContainsAny(line, "\r\n") && line[0] == '{' && !json.Valid(line):
			c.Truncated, c.Content = true, data[:offset]
			return &c, nil
		case !utf8.Valid(line):
			err = errors.New("not UTF-8; save the file in that encoding")
		default:
			err = json.Unmarshal(line, &event)
			if err == nil && (event.Type == "" || event.Type == headerType) {
				err = errors.New("expected an event of this conversation")
			}
			// A definition is written only when it is new or has changed.
			tool := [2]string{event.Server, event.Tool}
			if event.Definition != nil {
				definitions[tool] = event.Definition
			} else if event.Type == agent.EventResult {
				event.Definition = definitions[tool]
			}
			c.Events = append(c.Events, event)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, lineNumber, err)
		}
		offset += len(line)
	}
	if c.Type == "" {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return &c, nil
}

func parseHeader(line []byte) (Header, error) {
	var header Header
	err := json.Unmarshal(line, &header)
	switch {
	case header.Type == headerType && header.Version > version:
		return header, fmt.Errorf("this conversation is in format %d, which needs a newer Patchbay", header.Version)
	case header.Type != headerType || err == nil && header.Version < 1:
		return header, errors.New(`not a saved conversation: expected one JSON object per line, ended by LF or CRLF, ` +
			`the first with "type":"conversation" and a "version"`)
	}
	return header, err
}

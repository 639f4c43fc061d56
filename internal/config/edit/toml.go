package edit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// SetTOMLServer replaces the tables of group.name with the JSON object entry, or deletes them if entry is nil.
func SetTOMLServer(data []byte, group, name string, entry []byte) ([]byte, error) {
	var output []byte
	var trailing []byte // comments and blank lines, which belong to the next table
	isInside := false
	for line := range bytes.Lines(data) {
		trimmed := bytes.TrimSpace(line)
		if key := parseTableHeader(trimmed); key != nil {
			wasInside := isInside
			isInside = len(key) > 1 && key[0] == group && key[1] == name
			if isInside && !wasInside {
				output = trimLastBlankLine(output)
			}
			if !isInside {
				output = append(output, trailing...)
			}
			trailing = nil
		}
		switch {
		case !isInside:
			output = append(output, line...)
		case len(trimmed) == 0 || trimmed[0] == '#':
			trailing = append(trailing, line...)
		default:
			trailing = nil
		}
	}
	output = append(output, trailing...)
	if entry != nil {
		newline := JSON(data).detectNewline()
		if len(output) > 0 {
			output = append(bytes.TrimSuffix(output, []byte(newline)), newline+newline...)
		}
		output = fmt.Appendf(output, "[%s]%s", toml.Key{group, name}, newline)
		for _, member := range rawjson.Members(entry) {
			output = fmt.Appendf(output, "%s = %s%s", member.Key, formatTOMLValue(member.Value), newline)
		}
	}
	// A line-based edit can be wrong: a server may be an inline table, and a string may contain a table header.
	before, _ := canonicalizeWithoutServer(data, group, name)
	after, isPresent := canonicalizeWithoutServer(output, group, name)
	if after == nil || !bytes.Equal(before, after) || isPresent != (entry != nil) {
		return nil, errors.New("its servers are not in separate [tables]; edit the file manually")
	}
	return output, nil
}

func parseTableHeader(line []byte) toml.Key {
	if len(line) == 0 || line[0] != '[' {
		return nil
	}
	meta, err := toml.Decode(string(line), new(map[string]any))
	if err != nil || len(meta.Keys()) == 0 {
		return nil
	}
	return meta.Keys()[len(meta.Keys())-1]
}

func trimLastBlankLine(data []byte) []byte {
	if lines := slices.Collect(bytes.Lines(data)); len(lines) > 0 && len(bytes.TrimSpace(lines[len(lines)-1])) == 0 {
		return data[:len(data)-len(lines[len(lines)-1])]
	}
	return data
}

// canonicalizeWithoutServer returns a canonical form of data without group.name, or nil if data is invalid.
func canonicalizeWithoutServer(data []byte, group, name string) (rest []byte, isPresent bool) {
	var document map[string]any
	if toml.Unmarshal(data, &document) != nil {
		return nil, false
	}
	servers, _ := document[group].(map[string]any)
	_, isPresent = servers[name]
	delete(servers, name)
	if len(servers) == 0 {
		delete(document, group)
	}
	return fmt.Append(nil, document), isPresent
}

// formatTOMLValue converts a JSON value to TOML. JSON's strings and numbers are valid TOML as they are.
func formatTOMLValue(value []byte) string {
	var parts []string
	if rawjson.IsObject(value) {
		for _, member := range rawjson.Members(value) {
			parts = append(parts, toml.Key{member.Key}.String()+" = "+formatTOMLValue(member.Value))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	for _, item := range rawjson.Items(value) {
		parts = append(parts, formatTOMLValue(item))
	}
	if parts == nil {
		return string(value)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

package script_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

const blockHeader = `/**
 * Exports orders.
 * @param {string} output - The file
 *   to write.
 * @param {integer} [args.limit=20]
 * @param {"a" | 'b'} [mode=a]
 * @param {string[]} [tags=["x"]]
 * @returns {string}
 */`

func TestParseHeaderReadsBlockAndLineComments(t *testing.T) {
	const expected = `{"type":"object","properties":{"output":{"type":"string","description":"The file to write."},` +
		`"limit":{"type":"integer","default":20},"mode":{"type":"string","enum":["a","b"],"default":"a"},` +
		`"tags":{"type":"array","items":{"type":"string"},"default":["x"]}},"required":["output"]}`
	const lineHeader = "\ufeff#!/usr/bin/env patchbay script\r\n// Exports orders.\r\n" +
		"// @param {string} output The file to write.\r\n// @param {integer} [limit=20]\r\n" +
		"// @param {'a'|'b'} [mode='a']\r\n// @param {string[]} [tags=[\"x\"]]\r\n\r\n// Another comment."
	for _, source := range []string{blockHeader, lineHeader} {
		header, err := script.ParseHeader(source)
		if err != nil || header.Description != "Exports orders." || string(header.Schema) != expected {
			t.Errorf("description = %q, schema = %s, error = %v", header.Description, header.Schema, err)
		}
	}
}

func TestParseHeaderRejectsInvalidParameter(t *testing.T) {
	for source, expected := range map[string]string{
		"// @param name": "expected @param {TYPE} NAME", "/** @param {Date} since */": `unknown type "Date"`,
	} {
		_, err := script.ParseHeader(source)
		testutil.AssertContains(t, fmt.Sprint(err), expected)
	}
}

func TestCompleteArgsAppliesDefaultsAndValidatesNames(t *testing.T) {
	header, _ := script.ParseHeader(blockHeader)
	for input, expected := range map[string]string{
		`{"output":"a","limit":"3"}`: `{"output":"a","limit":3,"mode":"a","tags":["x"]}`,
		`{}`:                         "missing output",
		`{"output":"a","limt":3}`:    `unknown argument "limt"`,
	} {
		args, err := header.CompleteArgs([]byte(input))
		testutil.AssertContains(t, fmt.Sprint(string(args), err), expected)
	}
}

func FuzzParseHeader(f *testing.F) {
	f.Add(blockHeader)
	f.Fuzz(func(t *testing.T, source string) {
		if header, err := script.ParseHeader(source); err == nil && !json.Valid(header.Schema) {
			t.Errorf("invalid schema %s", header.Schema)
		}
	})
}

func TestFormatDeclarationsConvertsSchemas(t *testing.T) {
	tool := hub.ParseTool("my-shop", []byte(`{"name":"get","description":"Ends */ early.",
		"inputSchema":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"a-b":{"enum":["x",1]}}},
		"outputSchema":{"$ref":"#/$defs/node","$defs":{"node":{"required":["tags"],"properties":{
			"tags":{"type":"array","items":{"type":["string","null"]}},"next":{"$ref":"#/$defs/node"}}}}}}`))
	testutil.AssertContains(t, script.FormatDeclarations([]hub.Tool{tool}), `"my-shop": {`, `/** Ends *\/ early. */`,
		"get: (input: {", "id: number | bigint;", `"a-b"?: "x" | 1;`,
		"Promise<{ tags: (string | null)[]; next?: { tags:")
}

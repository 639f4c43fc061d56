package testrunner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadFileNamesLineAndCauseOfInvalidInput(t *testing.T) {
	const start = "version: 1\ncases:\n  - call: a\n"
	for source, expected := range map[string]string{
		"":                                            "the file is empty",
		"- a":                                         ":1: a test file must be a mapping",
		"cases: [{call: a}]":                          `"version: 1" is missing`,
		"version: 2\nnew: 1":                          `:1: "version" is 2`,
		"version: 1\ncases: []":                       "neither",
		"version: 1\ncases: {call: a}":                `:2: "cases" must be a list`,
		"version: 1\ncases:\n  - cal: a":              `:3: unknown key "cal" in a case; did you mean "call"?`,
		start + "    expects: {}":                     `:4: unknown key "expects" in a call case; did you mean "expect"?`,
		start + "    prompt: b":                       `:4: unknown key "prompt" in a call case`,
		start + "    expect:\n      contain: a":       `:5: unknown key "contain"`,
		start + "    expect: {called: [a]}":           `:4: unknown key "called" in the "expect" of a call case`,
		start + "    expect:\n      contains: #ops":   `:5: "contains" has no value`,
		start + "    expect: {text: a, text: b}":      `:4: duplicate key "text"`,
		start + "    expect: {text: {a: 1}}":          `:4: "text" must be a string`,
		start + "    expect: {isError: yes}":          `:4: "isError" must be true or false`,
		start + "    expect: {matches: (}":            `:4: "matches": error parsing regexp`,
		start + "    arguments: [1]":                  `:4: "arguments" must be a mapping`,
		start + "\u00a0 \u00a0 name: b":               "line 4 has a no-break",
		start + "\tname: b":                           "line 4 is indented with a tab",
		start + "    repeat: 0":                       `:4: "repeat" is 0`,
		start + "    passRate: 80":                    `:4: "passRate" is 80`,
		start + "---\nversion: 1\ncases: [{call: b}]": "a second YAML document",
	} {
		path := filepath.Join(t.TempDir(), "t.yaml")
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadFile(path); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", source, err, expected)
		}
	}
}

func TestLoadFileAcceptsRealModelTasks(t *testing.T) {
	paths, _ := filepath.Glob("../../test/realmodel/tasks/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no task files")
	}
	for _, path := range paths {
		if file, err := LoadFile(path); err != nil || file.Cases[0].Prompt == "" {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(`{"version":1,"cases":[{"call":"a","arguments":{},"expect":{"matches":["a"],"structured":{"a":[1]}}}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		file, err := parseFile([]byte(data))
		if err != nil {
			return
		}
		for _, c := range file.Cases {
			expectation := Expectation{Structured: c.Expect.Structured}
			if failures := expectation.checkOutput(output{structured: c.Expect.Structured}); failures != nil {
				t.Errorf("%s is not a subset of itself: %v", c.Expect.Structured, failures)
			}
		}
	})
}

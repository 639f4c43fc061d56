package testrunner

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// A caseKind lists the keys that are valid in a case that has the key name, and in its "expect".
type caseKind struct {
	name                 string
	caseKeys, expectKeys []string
}

func listCaseKinds() []caseKind {
	caseKeys := []string{"name", "repeat", "passRate", "expect"}
	expectKeys := []string{"text", "contains", "matches", "structured", "maxBytes"}
	directKeys := append(slices.Clone(expectKeys), "isError")
	return []caseKind{
		{"call", slices.Concat(caseKeys, []string{"call", "arguments"}), directKeys},
		{"read", slices.Concat(caseKeys, []string{"read", "server"}), directKeys},
		{"getPrompt", slices.Concat(caseKeys, []string{"getPrompt", "arguments"}), directKeys},
		{"prompt", slices.Concat(caseKeys, []string{"prompt"}), append(expectKeys, "called", "notCalled", "maxSteps")},
	}
}

func getCasePointer(index int) jsontext.Pointer {
	return jsontext.Pointer(fmt.Sprint("/cases/", index))
}

// validateKeys checks the version of data, a test file as JSON, and rejects unknown keys and keys without a value.
func validateKeys(data []byte) error {
	version := rawjson.Get(data, "version")
	if version != nil && string(version) != fmt.Sprint(fileVersion) {
		return newValueError("/version", `"version" is %s, and this Patchbay reads version %d`, version, fileVersion)
	}
	if err := validateMapping("", data, "a test file", "version", "with", "config", "snapshot", "cases"); err != nil {
		return err
	}
	if version == nil {
		return newValueError("", `"version: %d" is missing`, fileVersion)
	}
	kinds := listCaseKinds()
	for i, testCase := range rawjson.Items(rawjson.Get(data, "cases")) {
		if err := validateCaseKeys(getCasePointer(i), testCase, kinds); err != nil {
			return err
		}
	}
	return nil
}

func validateCaseKeys(pointer jsontext.Pointer, testCase []byte, kinds []caseKind) error {
	index := slices.IndexFunc(kinds, func(kind caseKind) bool { return rawjson.Get(testCase, kind.name) != nil })
	if index < 0 {
		var allKeys []string
		for _, kind := range kinds {
			allKeys = append(allKeys, kind.caseKeys...)
		}
		slices.Sort(allKeys)
		if err := validateMapping(pointer, testCase, "a case", slices.Compact(allKeys)...); err != nil {
			return err
		}
		return newValueError(pointer, "a case needs one of call, read, getPrompt and prompt")
	}
	kind := kinds[index]
	description := fmt.Sprintf("a %s case", kind.name)
	if err := validateMapping(pointer, testCase, description, kind.caseKeys...); err != nil {
		return err
	}
	if expect := rawjson.Get(testCase, "expect"); expect != nil {
		return validateMapping(pointer+"/expect", expect, `the "expect" of `+description, kind.expectKeys...)
	}
	return nil
}

func validateMapping(pointer jsontext.Pointer, mapping []byte, description string, validKeys ...string) error {
	if !rawjson.IsObject(mapping) {
		return newValueError(pointer, "%s must be a mapping with the keys %s", description,
			strings.Join(validKeys, ", "))
	}
	for _, member := range rawjson.Members(mapping) {
		keyPointer := pointer.AppendToken(member.Key)
		if !slices.Contains(validKeys, member.Key) {
			return newValueError(keyPointer, "unknown key %q in %s; %s", member.Key, description,
				suggestAlternative(member.Key, validKeys))
		}
		if string(member.Value) == "null" {
			return newValueError(keyPointer, "%q has no value; quote text that starts with # or is null", member.Key)
		}
	}
	return nil
}

// suggestAlternative returns the one of validNames that name is probably a typo of, or else a list of them.
func suggestAlternative(name string, validNames []string) string {
	const maxListedNames = 20
	for _, validName := range validNames {
		if text.IsLikelyTypo(name, validName) {
			return fmt.Sprintf("did you mean %q?", validName)
		}
	}
	switch {
	case len(validNames) == 0:
		return "there are none"
	case len(validNames) > maxListedNames:
		validNames = append(slices.Clone(validNames[:maxListedNames]), "…")
	}
	return "expected one of " + strings.Join(validNames, ", ")
}

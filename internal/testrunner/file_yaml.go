package testrunner

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/yamljson"
)

const maxFileBytes = 16 << 20

// A valueError reports an invalid key or value at pointer in a test file.
type valueError struct {
	pointer jsontext.Pointer
	message string
}

func (e *valueError) Error() string { return e.message }

func newValueError(pointer jsontext.Pointer, format string, args ...any) error {
	return &valueError{pointer, fmt.Sprintf(format, args...)}
}

// readYAML returns the file at path as UTF-8 text and as JSON.
func readYAML(path string) (source, data []byte, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, nil, fmt.Errorf("%s: the file exceeds the limit of %d MB", path, maxFileBytes>>20)
	}
	source, err = text.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	data, err = yamljson.Convert(source, 4*maxFileBytes)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, yamljson.ExplainSyntaxError(err, source))
	}
	if hasSecondDocument(source) {
		return nil, nil, fmt.Errorf(`%s: a second YAML document follows "---"; put it in a file of its own`, path)
	}
	return source, data, nil
}

func hasSecondDocument(source []byte) bool {
	if !bytes.Contains(source, []byte("\n---")) {
		return false
	}
	var first, second any
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	return decoder.Decode(&first) == nil && decoder.Decode(&second) == nil && second != nil
}

// convertDecodingError rewrites an error of json.Unmarshal in terms of the YAML file.
func convertDecodingError(err error) error {
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return newValueError(syntaxErr.JSONPointer, "duplicate key %q", syntaxErr.JSONPointer.LastToken())
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return err
	}
	expected := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "an integer", reflect.Float64: "a number",
		reflect.String: "a string; quote text that contains brackets or a colon",
		reflect.Slice:  "a list",
	}[semantic.GoType.Kind()]
	if semantic.GoType == reflect.TypeFor[textList]() {
		expected = "a string or a list of strings; quote text that contains brackets or a colon"
	}
	return newValueError(semantic.JSONPointer, "%q must be %s", semantic.JSONPointer.LastToken(), expected)
}

// findLine returns the line in source of the value at pointer, or else of its nearest ancestor.
func findLine(source []byte, pointer jsontext.Pointer) int {
	var document yaml.Node
	if yaml.Unmarshal(source, &document) != nil || len(document.Content) == 0 {
		return 1
	}
	node := document.Content[0]
	line := node.Line
	for token := range pointer.Tokens() {
		children := node.Content
		node = &yaml.Node{}
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && index < len(children) {
			node, line = children[index], children[index].Line
		}
		for pair := range slices.Chunk(children, 2) {
			if len(pair) == 2 && pair[0].Value == token {
				node, line = pair[1], pair[0].Line
			}
		}
	}
	return line
}

package testrunner

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const fileVersion = 1

// A File is a test file. After LoadFile, its paths are absolute.
type File struct {
	Version  int      `json:"version"`
	With     textList `json:"with"`
	Config   string   `json:"config"`
	Snapshot string   `json:"snapshot"`
	Cases    []Case   `json:"cases"`
	// Dir is the file's directory, in which the servers of With start.
	Dir string `json:"-"`
}

// A Case is one request and its expectations. Exactly one of Call, Read, GetPrompt and Prompt is set.
type Case struct {
	Name      scalar         `json:"name"`
	Call      string         `json:"call"`      // [SERVER.]TOOL
	Read      string         `json:"read"`      // a resource's URI
	Server    string         `json:"server"`    // for Read, if several servers offer the URI
	GetPrompt string         `json:"getPrompt"` // [SERVER.]NAME of a server's prompt
	Prompt    scalar         `json:"prompt"`    // a task for the model
	Arguments jsontext.Value `json:"arguments"`
	Repeat    *int           `json:"repeat"`
	PassRate  *float64       `json:"passRate"`
	Expect    Expectation    `json:"expect"`
}

// An Expectation contains the assertions of a Case.
type Expectation struct {
	Text       *scalar        `json:"text"`
	Contains   textList       `json:"contains"`
	Matches    textList       `json:"matches"`
	Structured jsontext.Value `json:"structured"`
	IsError    bool           `json:"isError"`
	MaxBytes   *int           `json:"maxBytes"`
	Called     textList       `json:"called"`
	NotCalled  textList       `json:"notCalled"`
	MaxSteps   *int           `json:"maxSteps"`

	patterns []*regexp.Regexp // Matches, compiled
}

// A scalar is a string that YAML may also have parsed as a number or a boolean, as in `text: 5`.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '"':
		*s = scalar(rawjson.String(data))
	case '{', '[', 'n':
		return errors.New("expected a string")
	default:
		*s = scalar(data)
	}
	return nil
}

// A textList is a list of scalars, or one scalar.
type textList []string

func (l *textList) UnmarshalJSON(data []byte) error {
	items := [][]byte{data}
	if jsontext.Value(data).Kind() == '[' {
		items = rawjson.Items(data)
	}
	for _, item := range items {
		var value scalar
		if err := value.UnmarshalJSON(item); err != nil {
			return err
		}
		*l = append(*l, string(value))
	}
	return nil
}

// LoadFile reads and validates the test file at path. An error names the file and, if possible, the line.
func LoadFile(path string) (*File, error) {
	source, data, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	file, err := parseFile(data)
	if valueErr, ok := errors.AsType[*valueError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, findLine(source, valueErr.pointer), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file.Dir, err = filepath.Abs(filepath.Dir(path))
	file.Config, file.Snapshot = file.resolvePath(file.Config), file.resolvePath(file.Snapshot)
	return file, err
}

func (f *File) resolvePath(path string) string {
	path = appdir.ExpandHome(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Dir, path)
}

func parseFile(data []byte) (*File, error) {
	if err := validateKeys(data); err != nil {
		return nil, err
	}
	file := &File{}
	if err := json.Unmarshal(data, file); err != nil {
		return nil, convertDecodingError(err)
	}
	if len(file.Cases) == 0 && file.Snapshot == "" {
		return nil, errors.New(`the file has neither "cases" nor a "snapshot"`)
	}
	for i := range file.Cases {
		if err := file.Cases[i].prepare(getCasePointer(i)); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// prepare validates the values of c, compiles its patterns and sets its defaults. pointer is its location.
func (c *Case) prepare(pointer jsontext.Pointer) error {
	target := cmp.Or(c.Call, c.Read, c.GetPrompt, string(c.Prompt))
	c.Name = cmp.Or(c.Name, scalar(target))
	c.Repeat, c.PassRate = cmp.Or(c.Repeat, new(1)), cmp.Or(c.PassRate, new(1.0))
	switch {
	case target == "":
		return newValueError(pointer, "the case's call, read, getPrompt or prompt is empty")
	case c.Arguments != nil && c.Arguments.Kind() != '{':
		return newValueError(pointer+"/arguments", `"arguments" must be a mapping, such as {a: 2}`)
	case *c.Repeat < 1:
		return newValueError(pointer+"/repeat", `"repeat" is %d; expected at least 1`, *c.Repeat)
	case *c.PassRate <= 0 || *c.PassRate > 1:
		return newValueError(pointer+"/passRate", `"passRate" is %v; expected above 0 and at most 1`, *c.PassRate)
	}
	for _, source := range c.Expect.Matches {
		pattern, err := regexp.Compile(source)
		if err != nil {
			return newValueError(pointer+"/expect/matches", `"matches": %v`, err)
		}
		c.Expect.patterns = append(c.Expect.patterns, pattern)
	}
	return nil
}

package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

func buildElicitation(properties string) json.RawMessage {
	schema := `{"type":"object","required":["must"],"properties":{` + properties + `}}`
	return json.RawMessage(`{"message":"Who?","requestedSchema":` + schema + `}`)
}

func TestFieldParseConvertsAndValidatesInput(t *testing.T) {
	for schema, cases := range map[string]map[string]string{
		`{"type":"string","minLength":2,"maxLength":3}`: {
			"001": `"001"`, "你好": `"你好"`, "x": "at least 2", "long": "at most 3", "": "",
		},
		`{"type":"string","default":"Ann"}`: {"": `"Ann"`, " ": `"Ann"`},
		`{"type":"integer","maximum":9007199254740993}`: {
			"9007199254740993": "9007199254740993", "9007199254740994": "at most", "１２": "12", "1e2": "100",
			"1.5": "an integer", `"1"`: "a number", "1e999999999": "a number",
		},
		`{"type":"number","minimum":0.1}`:                {"+1.10": "1.10", "0.09": "at least 0.1", "1,5": "a number"},
		`{"anyOf":[{"type":"integer"},{"type":"null"}]}`: {"7": "7"},
		`{"type":"boolean","default":false}`: {
			"Y": "true", "ｙ": "true", "否": "false", "": "false", "maybe": "y or n",
		},
		`{"type":"string","format":"email"}`:             {" a@b.example ": `"a@b.example"`, "a": "such as"},
		`{"type":"string","format":"date"}`:              {"2030-02-30": "such as", "2030-02-28": `"2030-02-28"`},
		`{"enum":["2","1","x"]}`:                         {"1": `"1"`, "3": `"x"`, "4": "not one of"},
		`{"enum":["r","g"],"enumNames":["Red","Green"]}`: {"green": `"g"`},
		`{"oneOf":[{"const":"#f00","title":"红"}]}`:       {"红": `"#f00"`, "1": `"#f00"`},

		`{"type":"array","maxItems":2,"items":{"enum":["a","b","c"]}}`: {"1，c, a": `["a","c"]`, "a,b,c": "at most 2"},
	} {
		form, err := console.ParseForm(buildElicitation(`"f":` + schema))
		if err != nil {
			t.Fatal(err)
		}
		for inputText, expected := range cases {
			value, err := form.Fields[0].Parse(inputText)
			if err == nil && string(value) != expected || err != nil &&
				(expected == "" || !strings.Contains(err.Error(), expected)) {
				t.Errorf("%s, %q: got %s, %v; expected %s", schema, inputText, value, err, expected)
			}
		}
	}
}

func TestElicitAcceptsEditsDeclinesAndCancels(t *testing.T) {
	form := buildElicitation(`"must":{"type":"string"},"age":{"type":"integer","default":30},"note":{"type":"string"}`)
	urlRequest := json.RawMessage(`{"mode":"url","message":"Sign in","url":"https://example.com/in"}`)
	for _, c := range []struct {
		params              json.RawMessage
		inputText, expected string
	}{
		{form, "\nAnn\n\n\n\n", `{"action":"accept","content":{"must":"Ann","age":30}}`},
		{form, "Ann\r\nold\r\n41\r\n\r\ne\r\nBo\r\n\r\n\r\ny\r\n",
			`{"action":"accept","content":{"must":"Bo","age":41}}`},
		{form, "Ann\n\n\nn\n", console.DeclineResult},
		{form, "Ann\n", console.CancelResult},
		{urlRequest, "\ny\n", `{"action":"accept"}`},
		{buildElicitation(""), "\nn\n", console.DeclineResult},
	} {
		var screen strings.Builder
		got, err := console.NewTerminal(strings.NewReader(c.inputText), &screen).Elicit(t.Context(), "users", c.params)
		if string(got) != c.expected || !strings.Contains(screen.String(), "users asks") {
			t.Errorf("%q: got %s, %v\n%s", c.inputText, got, err, &screen)
		}
	}
	if _, err := console.ParseForm(json.RawMessage(`{"mode":"url","url":"file:///tmp/x"}`)); err == nil {
		t.Error("a URL that is not http or https was accepted")
	}
}

func TestApproveShowsAllArgumentsAndDefaultsToNo(t *testing.T) {
	longText := strings.Repeat("x", 5000)
	arguments := json.RawMessage(
		`{"path":"\u4e16\u001b[2J","body":"one\npath: other","n":[9007199254740993],"long":"` + longText + `"}`)
	for inputText, expected := range map[string]console.Answer{
		"y\n": console.Yes, "what\nA\n": console.YesToAll, "\n": console.No, "": console.No, "y": console.No,
	} {
		var screen strings.Builder
		terminal := console.NewTerminal(strings.NewReader(inputText), &screen)
		got, err := terminal.Approve(t.Context(), "files", "write\x1b", arguments)
		if got != expected || err != nil {
			t.Errorf("%q: got %v, %v", inputText, got, err)
		}
		testutil.AssertContains(t, screen.String(),
			"files.write", `path: "世\u001b[2J"`, "│ path: other", "9007199254740993", longText)
		testutil.AssertNotContains(t, screen.String(), "\x1b")
	}
}

func TestLateAnswerDoesNotApproveNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, keys := io.Pipe()
		terminal := console.NewTerminal(in, io.Discard)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := terminal.Approve(ctx, "s", "harmless", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		_, _ = io.WriteString(keys, "y\n")
		synctest.Wait()
		_ = keys.Close()
		if got, _ := terminal.Approve(t.Context(), "s", "other", nil); got != console.No {
			t.Errorf("got %v", got)
		}
	})
}

func TestPrinterWritesPlainLinesToPipe(t *testing.T) {
	var out, answer strings.Builder
	printer := console.NewPrinter(&out, &answer, true)
	call := agent.Event{
		Type: agent.EventCall, ID: "1", Server: "demo", Tool: "add", Arguments: json.RawMessage(`{"a":2,"b":"\u4e16"}`),
	}
	printer.Event(call)
	resume := printer.Pause()
	call.Type, call.Outcome, call.Message = agent.EventResult, agent.OutcomeError,
		&llm.Message{Text: "bad\n\x1b[31mthing"}
	printer.Event(call)
	testutil.AssertNotContains(t, out.String(), "bad")
	resume()
	for _, chunk := range []string{"one\r", "\ntwo\x07"} {
		printer.Event(agent.Event{Type: agent.EventText, Text: chunk})
	}
	printer.Close()
	if expected := "→ demo.add a=2 b=\"世\"\n✗ demo.add (bad \\u001b[31mthing)\n"; out.String() != expected {
		t.Errorf("got %q", &out)
	}
	if expected := "one\ntwo\\u0007\n"; answer.String() != expected {
		t.Errorf("got %q", &answer)
	}
}

func FuzzForm(f *testing.F) {
	const array = `{"type":"array","title":"\u001b","items":{"enum":["x"]},"default":["x"]}`
	f.Add([]byte(buildElicitation(`"a":`+array+`,"n":{"type":"number","minimum":1}`)), "1\n2\ny\n")
	f.Fuzz(func(t *testing.T, params []byte, inputText string) {
		var screen strings.Builder
		answer, err := console.NewTerminal(strings.NewReader(inputText), &screen).Elicit(t.Context(), "s", params)
		if err == nil && !json.Valid(answer) {
			t.Errorf("answer %q", answer)
		}
		output := screen.String() + console.FormatArguments(params) + console.FormatCall("s", inputText, params)
		if text.EscapeControlChars(output) != output {
			t.Errorf("shown %q", output)
		}
	})
}

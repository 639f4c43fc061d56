package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// Elicit shows a server's elicitation request as a form, and returns the result. End of input (Ctrl-D) cancels it.
func (t *Terminal) Elicit(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
	form, err := ParseForm(params)
	if err != nil {
		return nil, err
	}
	release, err := t.acquirePromptLock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	fmt.Fprintf(t.out, "\n%s asks:\n%s\n", FormatToolName("", server), Indent(form.Message, "  │ "))
	answer, err := t.promptForm(ctx, form)
	if errors.Is(err, io.EOF) {
		return json.RawMessage(CancelResult), nil
	}
	return answer, err
}

func (t *Terminal) promptForm(ctx context.Context, form Form) (json.RawMessage, error) {
	question := "Send this? [Y]es, [n]o (decline), [e]dit: "
	if len(form.Fields) == 0 {
		question = "Agree? [y]es, [n]o: "
	}
	if form.URL != nil {
		host := text.EscapeControlChars(fmt.Sprintf("%+q", form.URL.Hostname()))
		fmt.Fprintf(t.out, "It asks you to open a page at %s:\n  %s\n", host,
			text.EscapeControlChars(form.URL.String()))
		question = "If you trust it, open it in your browser. Continue? [y]es, [n]o: "
	}
	for edit := true; ; {
		for i := 0; edit && i < len(form.Fields); i++ {
			if err := t.promptField(ctx, &form.Fields[i]); err != nil {
				return nil, err
			}
		}
		inputText, err := t.readLine(ctx, question)
		switch isYes, isValid := parseYesNo(inputText); {
		case err != nil:
			return nil, err
		case isYes || normalizeInput(inputText) == "" && len(form.Fields) > 0:
			return BuildAcceptResult(form, nil), nil
		case isValid:
			return json.RawMessage(DeclineResult), nil
		}
		edit = strings.HasPrefix(normalizeInput(inputText), "e")
	}
}

// promptField prompts for a valid value, and stores it in field.Default so that a later edit starts from it.
func (t *Terminal) promptField(ctx context.Context, field *Field) error {
	if field.Description != "" {
		fmt.Fprintln(t.out, Indent(field.Description, "  │ "))
	}
	for i, choice := range field.Choices {
		number := fmt.Sprintf("%d.", i+1)
		if value, _ := field.matchChoice(number[:len(number)-1]); string(value) != string(choice.Value) {
			number = "-" // that number is the title or value of another choice
		}
		fmt.Fprintf(t.out, "    %s %s\n", number, text.FormatLine(choice.Title, maxLineLength))
	}
	for {
		inputText, err := t.readLine(ctx, "  "+field.Label()+": ")
		if err != nil {
			return err
		}
		value, err := field.Parse(inputText)
		if err == nil {
			field.Default = value
			return nil
		}
		fmt.Fprintln(t.out, Indent(err.Error(), "    "))
	}
}

// Label returns the field's title, with its input format and default value.
func (f Field) Label() string {
	var hints []string
	switch {
	case f.Type == "array":
		hints = append(hints, "any, with commas")
	case f.Type == "boolean":
		hints = append(hints, "y/n")
	case f.Format != "":
		hints = append(hints, f.Format)
	case f.Type != "string" && f.Choices == nil:
		hints = append(hints, f.Type)
	}
	if f.Default == nil && !f.Required {
		hints = append(hints, "optional")
	}
	label := f.Title
	if hints != nil {
		label += " (" + strings.Join(hints, ", ") + ")"
	}
	if f.Default != nil {
		label += " [" + f.FormatValue(rawjson.MapStrings(f.Default, nil)) + "]"
	}
	return strings.ReplaceAll(text.EscapeControlChars(label), "\n", " ")
}

package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/terminal/markdown"
)

const defaultColumns = 80

// An ApprovalChoice is one answer to an approval prompt.
type ApprovalChoice struct {
	Word    string // selects the choice, as does its first letter
	Label   string
	Consent patchbay.Consent
}

// AlternativeWord is the Word of the choice "no, do this instead".
const AlternativeWord = "instead"

// ReadApprovalChoice calls readLine with prompt until the answer selects one of choices, and returns that choice.
// For "no, do this instead" it returns a patchbay.Alternative as the error. The end of the input means no.
func ReadApprovalChoice(
	prompt string, choices []ApprovalChoice, readLine func(prompt string) (string, error),
) (ApprovalChoice, error) {
	inlineAlternative := regexp.MustCompile(`(?is)^\s*(?:n|no|i|instead|不|否)[\s,:，：]+([^\s,:，：].*)`)
	for {
		inputText, err := readLine(prompt)
		if errors.Is(err, io.EOF) {
			return ApprovalChoice{}, nil
		} else if err != nil {
			return ApprovalChoice{}, err
		}
		if match := inlineAlternative.FindStringSubmatch(inputText); match != nil {
			return ApprovalChoice{}, patchbay.Alternative(match[1])
		}
		choice, ok := findApprovalChoice(inputText, choices)
		if choice.Word == AlternativeWord {
			instruction, err := readLine("What should the model do instead? ")
			if err != nil && !errors.Is(err, io.EOF) {
				return ApprovalChoice{}, err
			}
			return ApprovalChoice{}, patchbay.Alternative(strings.TrimSpace(instruction))
		}
		if ok {
			return choice, nil
		}
	}
}

func findApprovalChoice(inputText string, choices []ApprovalChoice) (ApprovalChoice, bool) {
	word := normalizeInput(inputText)
	if isYes, isValid := parseYesNo(inputText); isYes || word == "once" {
		word = "yes"
	} else if isValid {
		word = "no"
	}
	index := slices.IndexFunc(choices, func(c ApprovalChoice) bool { return word == c.Word || word == c.Word[:1] })
	if index < 0 {
		return ApprovalChoice{}, false
	}
	return choices[index], true
}

// RequestConsent prints approvals, which are one call or the calls of one turn, and prompts once. The default is no.
func (t *Terminal) RequestConsent(ctx context.Context, approvals ...patchbay.Approval) (patchbay.Consent, error) {
	release, err := t.acquirePromptLock(ctx)
	if err != nil {
		return patchbay.No, err
	}
	defer release()
	if err := t.printApprovals(approvals); err != nil {
		return patchbay.No, err
	}
	columns, _ := getTerminalSize(t.out)
	question, choices := buildLineQuestion(approvals, cmp.Or(columns, defaultColumns))
	choice, err := ReadApprovalChoice(question, choices, func(prompt string) (string, error) {
		inputText, err := t.readLine(ctx, prompt)
		if prompt == question && strings.TrimSpace(inputText) == "" {
			inputText = "no"
		}
		return inputText, err
	})
	return choice.Consent, err
}

func (t *Terminal) printApprovals(approvals []patchbay.Approval) error {
	var lines []Line
	for i, approval := range approvals {
		heading := FormatToolName(approval.Server, approval.Tool)
		switch {
		case approval.Sampling:
			heading = FormatToolName("", approval.Server) + " asks to use your model (sampling):"
		case approval.InScript:
			heading = "A script calls " + heading
		case len(approvals) > 1:
			heading = fmt.Sprintf("%d. %s", i+1, heading)
		}
		lines = slices.Concat(lines, []Line{{bold, heading}}, FormatApprovalDetails(approval))
	}
	for _, note := range FormatApprovalNotes(approvals) {
		lines = append(lines, Line{yellow, note})
	}
	var out strings.Builder
	for _, line := range lines {
		if line.Style != "" && t.files != nil && isColorEnabled() {
			line.Text = "\x1b[" + line.Style + "m" + line.Text + "\x1b[m"
		}
		out.WriteString(line.Text + "\n")
	}
	_, err := io.WriteString(t.out, "\n"+out.String())
	return err
}

// buildLineQuestion returns the prompt for approvals, wrapped at columns between two choices.
func buildLineQuestion(approvals []patchbay.Approval, columns int) (question string, choices []ApprovalChoice) {
	first := approvals[0]
	subject := FormatToolName(first.Server, first.Tool)
	allCallsChoice := ApprovalChoice{"all", "[a]ll its calls this time", patchbay.ForConversation}
	choices = []ApprovalChoice{{"yes", "[y]es", patchbay.Once}, {"no", "[N]o", patchbay.No}}
	switch {
	case len(approvals) > 1:
		subject, allCallsChoice.Label = fmt.Sprintf("these %d calls", len(approvals)),
			"[a]ll calls of these tools this time"
		choices = append(choices, ApprovalChoice{"each", "[e]ach separately", patchbay.Individually})
	case first.Sampling:
		subject, allCallsChoice.Label = "it", "[a]ll its requests this time"
	case first.InScript:
		allCallsChoice.Label, allCallsChoice.Consent = "[a]ll such calls in this script", patchbay.ForScript
	}
	if len(approvals) > 1 || len(first.PrivateSources) == 0 {
		choices = append(choices, allCallsChoice)
	}
	if len(approvals) == 1 && first.AcceptsForFileChanges() {
		label := "[f]ile edits and overwrites this time"
		choices = append(choices, ApprovalChoice{"file", label, patchbay.ForFileChanges})
	}
	if servers := FormatServerScope(approvals); servers != "" {
		label := "yes and [s]erver " + servers + " this time (later destructive calls still ask)"
		choices = append(choices, ApprovalChoice{"server", label, patchbay.ForServer})
	}
	choices = append(choices, ApprovalChoice{AlternativeWord, "do something [i]nstead", patchbay.No})
	rows := []string{"Allow " + subject + "?"}
	for _, choice := range choices {
		if markdown.Width(rows[len(rows)-1]+" "+choice.Label+": ") >= columns {
			rows = append(rows, " ")
		}
		rows[len(rows)-1] += " " + choice.Label + ","
	}
	return strings.TrimSuffix(strings.Join(rows, "\n"), ",") + ": ", choices
}

package console_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay"
	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestRequestConsentParsesEachAnswer(t *testing.T) {
	for _, c := range []struct {
		typedInput  string
		consent     patchbay.Consent
		alternative string
	}{
		{"ｙ\n", patchbay.Once, ""}, {"a\n", patchbay.ForConversation, ""}, {"e\nS\n", patchbay.ForServer, ""},
		{"\n", patchbay.No, ""}, {"y", patchbay.No, ""}, {"yes please\nn\n", patchbay.No, ""},
		{"no, Use B\n", patchbay.No, "Use B"}, {"不，改用乙\n", patchbay.No, "改用乙"}, {"i\ny\n", patchbay.No, "y"},
	} {
		terminal := console.NewTerminal(strings.NewReader(c.typedInput), &strings.Builder{})
		consent, err := terminal.RequestConsent(t.Context(), patchbay.Approval{Server: "s", Tool: "t"})
		alternative, isAlternative := errors.AsType[patchbay.Alternative](err)
		if consent != c.consent || string(alternative) != c.alternative || err != nil && !isAlternative {
			t.Errorf("%q: got %v, %v", c.typedInput, consent, err)
		}
	}
}

func TestRequestConsentNamesPrivateSourcesAndEscapesDiff(t *testing.T) {
	var screen strings.Builder
	change := &patchbay.FileChange{Path: "a\nAllow", Kind: patchbay.ChangeOverwrite, Diff: "@@\n+\x1b[2J\rb\n"}
	_, _ = console.NewTerminal(strings.NewReader("n\n"), &screen).RequestConsent(t.Context(),
		patchbay.Approval{Server: "api", Tool: "get", PrivateSources: []string{"files", "sql"}},
		patchbay.Approval{Server: "files", Tool: "write_file", Change: change})
	testutil.AssertContains(t, screen.String(),
		"private data from files, sql", `This overwrites "a\nAllow".`, `+\u001b[2J\u000db`, "Allow these 2 calls?")
}

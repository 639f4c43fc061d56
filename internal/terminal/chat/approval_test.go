//go:build unix

package chat_test

import (
	"os"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

func TestTurnApprovalShowsDiffsAndAcceptsAlternative(t *testing.T) {
	user := testutil.NewUser(t)
	path := user.WriteFile("a.txt", "one\nthw\n")
	turn := modeltest.CallTurn("files__write_file", `{"path":"a.txt","content":"one\nthe\u001b[2J\n"}`).
		WithCall("files__write_file", `{"path":"b.txt","content":"new\n"}`)
	model := modeltest.NewServer(t, turn, modeltest.TextTurn("understood"))
	term := openEmulatedTerminal(t, user, 80, model.Flags("chat", "--with", "files .")...)
	term.sendKeys("fix" + enter)
	waitForText(t, term, "Overwrites the existing file a.txt", `one -thw +the\u001b[2J`, "Creates b.txt", "+new",
		"This overwrites a.txt. Allow these 2 calls?")
	term.sendKeys("i" + enter)
	waitForText(t, term, "do instead?")
	term.sendKeys("只改错字" + enter)
	waitForText(t, term, "understood")
	content, _ := os.ReadFile(path)
	if last := model.Requests()[1].Last(); last.Text != "只改错字" || string(content) != "one\nthw\n" {
		t.Errorf("last message %+v, file %q", last, content)
	}
}

func TestPermissionsCompactAndResumeCommands(t *testing.T) {
	model := modeltest.NewServer(t, modeltest.CallTurn("files__create_directory", `{"path":"d"}`),
		modeltest.TextTurn("created"), modeltest.TextTurn("THE SUMMARY"), modeltest.TextTurn("continued"))
	term := openEmulatedTerminal(t, testutil.NewUser(t), 80, model.Flags("chat", "--with", "files .")...)
	for _, step := range [][2]string{
		{"make d", "[s] yes and server files"},
		{"s", "created"},
		{"/permissions", "1. the tools of files, except destructive ones It has read private data from files."},
		{"/permissions revoke 1", "Nothing is allowed"},
		{"/compact keep paths", "4 messages were summarised"},
		{"/new", "This is a new conversation."},
		{"/resume", "Resume which conversation?"},
		{"1", "Resumed"},
		{"go on", "continued"},
	} {
		term.sendKeys(step[0] + enter)
		waitForText(t, term, step[1])
	}
	testutil.AssertContains(t, model.Requests()[2].System, "keep paths")
	testutil.AssertContains(t, model.Requests()[3].Messages[0].Text, "THE SUMMARY")
}

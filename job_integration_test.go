//go:build integration && unix

package patchbay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/modeltest"
)

// TestFivePartJobNeedsAtMostThreeApprovals runs the job on the reference git and memory servers, in tmux.
func TestFivePartJobNeedsAtMostThreeApprovals(t *testing.T) {
	calls := [][2]string{
		{"git__git_create_branch", `{"repo_path":".","branch_name":"fix-typo"}`},
		{"git__git_checkout", `{"repo_path":".","branch_name":"fix-typo"}`},
		{"files__edit_file", `{"path":"README.md","edits":[{"oldText":"thw","newText":"the"}]}`},
		{"files__write_file", `{"path":"CHANGELOG.md","content":"# Changelog\n\n- Fix a typo\n- First release\n"}`},
		{"git__git_add", `{"repo_path":".","files":["README.md","CHANGELOG.md"]}`},
		{"git__git_commit", `{"repo_path":".","message":"Fix a typo"}`},
		{"memory__create_entities", `{"entities":[{"name":"fix-typo","entityType":"branch","observations":["done"]}]}`},
	}
	var separateTurns []modeltest.Turn
	var singleTurn modeltest.Turn
	for _, call := range calls {
		separateTurns = append(separateTurns, modeltest.CallTurn(call[0], call[1]))
		singleTurn = singleTurn.WithCall(call[0], call[1])
	}
	for name, c := range map[string]struct {
		command string
		turns   []modeltest.Turn
		answers [][2]string // each prompt, and the key that answers it
	}{
		"chat with one call per turn": {"chat", separateTurns, [][2]string{
			{"Allow git.git_create_branch?", "s"}, {"Allow files.edit_file?", "f"},
			{"Allow memory.create_entities?", "y"},
		}},
		"run with all calls in one turn": {"run", []modeltest.Turn{singleTurn},
			[][2]string{{"Allow these 7 calls?", "y"}}},
	} {
		t.Run(name, func(t *testing.T) {
			const prompt = "Branch, fix a typo, add a changelog entry, commit, remember it"
			user := testutil.NewUser(t)
			memoryPath := filepath.Join(user.Home, "memory.jsonl")
			path := "PATH=" + testutil.RepoPath(".tools", "git", "bin") + ":" + os.Getenv("PATH") // see scripts/peers.sh
			runGit := initRepository(t, user)
			args := modeltest.NewServer(t,
				append(c.turns, modeltest.TextTurn("All five are done."))...).Flags(c.command,
				"--with", "git="+config.JoinCommandLine("env", path, testutil.PythonPath(t), "-m", "mcp_server_git"),
				"--with", "files .",
				"--with", "memory="+config.JoinCommandLine("env", "MEMORY_FILE_PATH="+memoryPath,
					testutil.NPMPath(t, "mcp-server-memory")))
			if c.command == "run" {
				args = append(args, prompt)
			}
			s := newScreen(t, user, "patchbay "+config.JoinCommandLine(args...))
			if c.command == "chat" {
				s.waitAndType("/help lists", prompt, "Enter")
			}
			for _, answer := range c.answers {
				s.waitAndType(answer[0])
				t.Log(s.runTmux("capture-pane", "-p"))
				s.runTmux("send-keys", answer[1], "Enter")
			}
			testutil.AssertContains(t, s.waitAndType("All five are done."), "Edits README.md")
			coloured := s.runTmux("capture-pane", "-p", "-e", "-S", "-")
			testutil.AssertContains(t, coloured, "\x1b[31m    -Read thw manual.", "\x1b[32m    +Read the manual.")
			testutil.AssertContains(t, runGit("show", "fix-typo"), "+Read the manual.", "+- Fix a typo")
			if memory, _ := os.ReadFile(memoryPath); !strings.Contains(string(memory), "fix-typo") {
				t.Errorf("memory: %s", memory)
			}
		})
	}
}

func initRepository(t *testing.T, user *testutil.User) (runGit func(args ...string) string) {
	runGit = func(args ...string) string {
		result := user.RunCommand(user.NewProcess("git", args...))
		assertStatus(t, result, 0)
		return result.Stdout
	}
	user.WriteFile("README.md", "# Shop\n\nRead thw manual.\n")
	user.WriteFile("CHANGELOG.md", "# Changelog\n\n- First release\n")
	runGit("init")
	runGit("config", "user.name", "Test")
	runGit("config", "user.email", "test@example.com")
	runGit("add", ".")
	runGit("commit", "-m", "First")
	return runGit
}

package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestProjectInstructionsRequireTrustOfCurrentContent(t *testing.T) {
	root := setUpProject(t)
	writeFile(t, appdir.Config("AGENTS.md"), "user\n")
	writeFile(t, filepath.Join(root, "..", "AGENTS.md"), "outside the repository")
	writeFile(t, filepath.Join(root, "AGENTS.md"), "\ufeffroot\r\n第二行\r\n")
	nestedPath := writeFile(t, filepath.Join(root, "src", "AGENTS.md"), "nested")
	dir := filepath.Dir(nestedPath)
	assertInstructions := func(expected string, noticeCount int) {
		t.Helper()
		actual, notices := loadConfig(t, Options{Dir: dir}).LoadInstructions()
		assertEqual(t, actual, expected)
		assertEqual(t, len(notices), noticeCount)
	}
	assertInstructions("user", 2)
	requireNoError(t, FindProject(dir).Trust())
	assertInstructions("user\n\nroot\n第二行\n\nnested", 0)
	writeFile(t, nestedPath, "edited")
	assertInstructions("user\n\nroot\n第二行", 1)
	requireNoError(t, FindProject(dir).Revoke())
	assertInstructions("user", 2)
}

func TestEditedInstructionsKeepConfigTrusted(t *testing.T) {
	root := setUpProject(t)
	writeFile(t, filepath.Join(root, FileName), `{"mcpServers": {"a": {"builtin": "demo"}}}`)
	requireNoError(t, FindProject(root).Trust())
	writeFile(t, filepath.Join(root, "AGENTS.md"), "new")
	assertEqual(t, len(loadConfig(t, Options{Dir: root}).Servers), 1)
	assertEqual(t, FindProject(root).HasUntrustedFiles(), true)
}

func TestOversizedInstructionsAreTruncatedWithNotice(t *testing.T) {
	root := setUpProject(t)
	writeFile(t, appdir.Config("AGENTS.md"), strings.Repeat("中", maxInstructionsSize))
	instructions, notices := loadConfig(t, Options{Dir: root}).LoadInstructions()
	assertEqual(t, instructions, strings.Repeat("中", maxInstructionsSize/3))
	testutil.AssertContains(t, fmt.Sprint(notices), "first 32 KiB")
}

func TestTrustCommandCoversInstructionsWithoutConfig(t *testing.T) {
	user := testutil.NewUser(t)
	user.WriteFile("AGENTS.md", "Answer in French.\n\x1b[2Khidden")
	assertUsageError(t, user, "--yes", "trust")
	testutil.AssertContains(t, user.RunOK("trust", "--yes"), "| Answer in French.", `| \u001b[2Khidden`, "is trusted")
	testutil.AssertContains(t, user.RunOK("trust"), "is trusted")
}

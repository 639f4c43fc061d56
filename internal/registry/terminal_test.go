//go:build unix

package registry

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

func TestAddCommandPromptsForRequiredInputsOnTerminal(t *testing.T) {
	cmd := newRegistryUser(t, "http://127.0.0.1:1/mcp").Command("add", "com.acme/weather-mcp")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	answers := map[string]string{"WEATHER_KEY [hidden]: ": "made-up-secret\n", "units, one of c, f: ": "c\n"}
	expectedSandbox := sandbox.IsSupported()
	answers["in its entry? [y/N] "] = "y\n"
	var screen string
	for buffer := make([]byte, 4096); err == nil; {
		var byteCount int
		byteCount, err = terminal.Read(buffer)
		screen += string(buffer[:byteCount])
		for prompt, answer := range answers {
			if strings.Contains(screen, prompt) {
				_, _ = io.WriteString(terminal, answer)
				delete(answers, prompt)
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, screen)
	}
	path, content := readEditedConfig(t, stdout.String())
	testutil.AssertContains(t, content, `"--units","c"`, `"WEATHER_KEY":"${WEATHER_KEY}"`)
	if strings.Contains(content, `"sandbox":true`) != expectedSandbox {
		t.Errorf("expected a sandbox: %t, in %s", expectedSandbox, content)
	}
	dotenv, _ := os.ReadFile(filepath.Join(filepath.Dir(path), ".env"))
	testutil.AssertContains(t, string(dotenv), `WEATHER_KEY="made-up-secret"`)
}

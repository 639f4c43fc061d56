package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/patchbay-mcp/patchbay/internal/process"
)

// FindServer returns the path of llama-server, or an error that explains how to install it.
func FindServer(getenv func(string) string) (string, error) {
	if path := getenv("PATCHBAY_LLAMA_SERVER"); path != "" {
		program, err := process.Find(process.Spec{Command: path})
		if err != nil {
			return "", fmt.Errorf("PATCHBAY_LLAMA_SERVER: %w", err)
		}
		return program, nil
	}
	program, err := process.Find(process.Spec{Command: "llama-server", Env: map[string]string{"PATH": getenv("PATH")}})
	if err != nil {
		return "", errors.New("llama-server is not on PATH\n" +
			"  install llama.cpp with `brew install llama.cpp`, `winget install llama.cpp` or one of its " +
			"release archives,\n" +
			"  or set PATCHBAY_LLAMA_SERVER to its path")
	}
	return program, nil
}

// ErrSlowEngine reports a llama-server that was compiled without the vector instructions of this processor.
var ErrSlowEngine = errors.New("llama-server was compiled without AVX2, which this processor has, " +
	"so it is about ten times slower than it could be on the CPU")

// CheckEngine returns ErrSlowEngine if that applies to program, and otherwise nil.
func CheckEngine(ctx context.Context, program string) error {
	// The server logs its CPU features, and then exits because the model is invalid.
	command := exec.CommandContext(ctx, program, "--model", os.DevNull, "--host", "127.0.0.1", "--port", "0")
	command.Env = []string{}
	for name, value := range buildEnvironment() {
		command.Env = append(command.Env, name+"="+value)
	}
	output, _ := command.CombinedOutput()
	_, features, found := strings.Cut(string(output), "system_info:")
	if cpu.X86.HasAVX2 && found && !strings.Contains(features, "AVX2 = 1") {
		return ErrSlowEngine
	}
	return nil
}

//go:build realmodel

package realmodel

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A taskFile has the format of `patchbay test`: a prompt, followed by the calls that check its effect.
type taskFile struct {
	With   []string
	Config string
	Cases  []struct {
		Prompt, Call string
		Arguments    map[string]any
		Expect       struct{ Contains, Matches string }
	}
}

func (f taskFile) getServerFlags() []string {
	if f.Config != "" {
		return []string{"--config", f.Config}
	}
	var flags []string
	for _, server := range f.With {
		flags = append(flags, "--with", server)
	}
	return flags
}

// A promptRunner gives prompt to a model that has the servers of task.
type promptRunner func(t *testing.T, e *environment, task taskFile, prompt string) testutil.Result

// runTasks runs every task, logs its outcome, and returns the fraction that had the expected effect.
func runTasks(t *testing.T, runPrompt promptRunner) float64 {
	paths, _ := filepath.Glob("tasks/*.yaml")
	passedCount, totalCount := 0, 0
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) {
			var task taskFile
			if err := yaml.Unmarshal([]byte(readFile(t, path)), &task); err != nil {
				t.Fatal(err)
			}
			e, passed := newEnvironment(t), true
			for _, testCase := range task.Cases {
				var result testutil.Result
				if testCase.Prompt != "" {
					result = runPrompt(t, e, task, testCase.Prompt)
				} else {
					arguments, _ := json.Marshal(testCase.Arguments)
					result = e.Run(append(task.getServerFlags(), "call", testCase.Call, "--args", string(arguments))...)
				}
				t.Logf("status %d\n%s%s", result.Status, result.Stderr, result.Stdout)
				passed = passed && result.Status == 0 && strings.Contains(result.Stdout, testCase.Expect.Contains) &&
					regexp.MustCompile(testCase.Expect.Matches).MatchString(result.Stdout)
			}
			t.Logf("finished: %v", passed)
			totalCount++
			if passed {
				passedCount++
			}
		})
	}
	t.Logf("%d of %d tasks finished", passedCount, totalCount)
	return float64(passedCount) / float64(totalCount)
}

func TestPatchbayFinishesTasks(t *testing.T) {
	modelURL := startModelServer(t)
	rate := runTasks(t, func(_ *testing.T, e *environment, task taskFile, prompt string) testutil.Result {
		return e.runTask(modelURL, append(task.getServerFlags(), "--yes", prompt)...)
	})
	if rate < 0.8 {
		t.Errorf("the model finished %.0f%% of the tasks, expected at least 80%%", 100*rate)
	}
}

// The peer has no required rate. The test fails only if it cannot run at all.
func TestLangChainRunsTasks(t *testing.T) {
	modelURL := startModelServer(t)
	runTasks(t, func(t *testing.T, e *environment, task taskFile, prompt string) testutil.Result {
		script := e.WriteFile("peer/agent.mjs", readFile(t, "testdata/langchain_agent.mjs"))
		if err := os.Symlink(testutil.ToolPath(t, "node", "node_modules"),
			filepath.Join(e.Dir, "peer", "node_modules")); err != nil {
			t.Fatal(err)
		}
		servers := e.WriteFile("peer/servers.json", string(buildPeerServers(t, e, task)))
		result := e.RunCommand(e.NewProcess(testutil.NodePath(t), script, servers, modelURL+"/v1", prompt))
		testutil.AssertContains(t, result.Stderr, "tools loaded")
		return result
	})
}

// buildPeerServers returns the servers of task as LangChain's configuration, with each built-in behind `serve`.
func buildPeerServers(t *testing.T, e *environment, task taskFile) []byte {
	env := map[string]string{}
	for _, variable := range e.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	entry := map[string]any{
		"command": testutil.BinaryPath(t), "args": append([]string{"serve", "--yes"},
			task.getServerFlags()...), "env": env,
	}
	return rawjson.Marshal(map[string]any{"tools": entry})
}

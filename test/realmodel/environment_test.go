//go:build realmodel

// Package realmodel runs everyday tasks on a real model. `make test-model` runs it; CI does not.
package realmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/internal/testutil/catalogtest"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

func getModelFile() string {
	return cmp.Or(os.Getenv("PATCHBAY_TEST_GGUF"), testutil.RepoPath(".tools", "models", "SmolLM3-3B-Q4_0.gguf"))
}

// startModelServer starts llama-server with the settings of the local provider, and returns its URL.
// All tasks share it, which saves loading the model for each.
func startModelServer(t *testing.T) string {
	if url := os.Getenv("PATCHBAY_TEST_MODEL_URL"); url != "" {
		return url
	}
	address := testutil.FreeAddr(t)
	host, port, _ := strings.Cut(address, ":")
	server := testutil.NewUser(t).NewProcess(testutil.ToolPath(t, "llama", "bin", "llama-server"),
		"--model", getModelFile(), "--host", host, "--port", port,
		"--jinja", "--ctx-size", "16384", "--parallel", "1", "--reasoning", "off")
	testutil.StartListener(t, server, address)
	for range 600 {
		if response, err := http.Get("http://" + address + "/health"); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return "http://" + address
			}
		}
		time.Sleep(time.Second)
	}
	t.Fatal("llama-server did not load the model")
	return ""
}

// An environment is a fresh copy of the workspace, with fakes of the services that the tasks use.
type environment struct {
	*testutil.User
	github *fakeapi.GitHub
	slack  *fakeapi.Slack
}

func newEnvironment(t *testing.T) *environment {
	e := &environment{User: testutil.NewUser(t), github: fakeapi.NewGitHub(t), slack: fakeapi.NewSlack(t)}
	// The model reads this path, and t.TempDir's would be several times as long as a project's.
	directory, err := os.MkdirTemp("", "work")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	e.Dir = directory
	e.Env = append(e.Env, "PATCHBAY_CONTEXT=16384",
		"GITHUB_API_URL="+e.github.URL, "GITHUB_TOKEN="+fakeapi.GitHubToken,
		"SLACK_API_URL="+e.slack.URL+"/api", "SLACK_BOT_TOKEN="+fakeapi.SlackToken)
	if err := os.CopyFS(e.Dir, os.DirFS("testdata/workspace")); err != nil {
		t.Fatal(err)
	}

	e.WriteFile("store.db", "")
	for statement := range strings.Lines(readFile(t, "testdata/workspace/store.sql")) {
		e.RunOK("call", "--with", "sql --write store.db", "execute_sql", "sql="+statement)
	}

	fleet := httptest.NewServer(http.HandlerFunc(serveFleetAPI))
	t.Cleanup(fleet.Close)
	e.WriteFile("fleet.yaml",
		strings.Replace(readFile(t, "testdata/workspace/fleet.yaml"), "http://127.0.0.1:1", fleet.URL, 1))

	responses := map[string]string{}
	for i := range 6 {
		responses[fmt.Sprintf("team%d.get_invoice", i)] = `{"id":"8841","due":1275,"currency":"EUR"}`
	}
	_, config := catalogtest.Serve(t, catalogtest.Generate(240), responses)
	servers := rawjson.Set(rawjson.Get([]byte(config), "mcpServers"), "demo", []byte(`{"builtin":"demo"}`))
	e.WriteFile("catalog.json", string(rawjson.Set(nil, "mcpServers", servers)))
	return e
}

func serveFleetAPI(w http.ResponseWriter, r *http.Request) {
	body, ok := map[string]string{
		"/shipments/5012": `{"id":5012,"status":"in transit","driver_id":"d-77"}`,
		"/drivers/d-77":   `{"id":"d-77","name":"Noor","phone":"555-0142"}`,
	}[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.FromSlash(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// runTask runs `patchbay run` with args. Stdout is the answer, and Stderr is a transcript with the model's thoughts.
func (e *environment) runTask(modelURL string, args ...string) testutil.Result {
	result := e.Run(append([]string{
		"run", "--json", "--max-steps", "8",
		"--model", "compat/local", "--base-url", modelURL + "/v1", "--tool-calls", "constrained",
	}, args...)...)
	events := result.Stdout
	for line := range strings.Lines(events) {
		var event agent.Event
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		if message := event.Message; message != nil {
			result.Stderr += fmt.Sprintf("%s: %s %v %.400s\n", event.Type, message.Reasoning, message.Calls, message.Text)
		}
		result.Stdout = event.Text // the last event has the answer
	}
	return result
}

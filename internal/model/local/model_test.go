package local_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/model/local"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/llm"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--jinja") {
		runFakeLlamaServer()
	}
	os.Exit(m.Run())
}

// runFakeLlamaServer behaves as its model file specifies, and answers with a description of how it was started.
func runFakeLlamaServer() {
	getFlagValue := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	data, _ := os.ReadFile(getFlagValue("--model"))
	behaviour, key := string(data), os.Getenv("LLAMA_API_KEY")
	if behaviour == "fails to load" {
		fmt.Fprintln(os.Stderr, "error loading model: bad tensor")
		os.Exit(1)
	}
	server := http.Server{Addr: getFlagValue("--host") + ":" + getFlagValue("--port"), ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/health" && behaviour == "plain health":
			fmt.Fprint(w, "ok")
		case r.URL.Path != "/v1/chat/completions":
			fmt.Fprintf(w, `{"chat_template_caps":{"supports_tools":%v},"default_generation_settings":{"n_ctx":8192}}`,
				behaviour != "no tools")
		case strings.HasPrefix(behaviour, "dies"):
			_ = os.WriteFile(getFlagValue("--model"), []byte(strings.TrimPrefix(behaviour, "dies once")), 0o600)
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(9)
		default:
			text, _ := json.Marshal(fmt.Sprintf("key %d, in arguments %v, inherited key %q, on %s",
				len(key), strings.Contains(fmt.Sprint(os.Args), key), os.Getenv("DEEPSEEK_API_KEY"),
				getFlagValue("--host")))
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s},"finish_reason":"stop"}]}`, text)
		}
	})
	_ = server.ListenAndServe()
	os.Exit(1)
}

func TestModelRestartsOrReportsFailedServer(t *testing.T) {
	t.Setenv("DEEPSEEK_API_KEY", "made-up")
	for behaviour, expected := range map[string]string{
		"works":         `context 8192, key 26, in arguments false, inherited key "", on 127.0.0.1`,
		"no tools":      "use --tool-calls constrained",
		"fails to load": "llama-server exited with status 1\n  stderr: error loading model: bad tensor",
		"plain health":  "key 26",
		"dies once":     "key 26",
		"dies always":   "llama-server exited with status 9\n  stderr: out of memory",
	} {
		t.Run(behaviour, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "model.gguf")
			if err := os.WriteFile(file, []byte(behaviour), 0o600); err != nil {
				t.Fatal(err)
			}
			model, err := local.Start(t.Context(), os.Args[0], file, llm.Options{Provider: "local", Model: "m"},
				io.Discard)
			if err != nil {
				testutil.AssertContains(t, err.Error(), expected)
				return
			}
			defer model.Close()
			reply, err := model.Generate(t.Context(), &llm.Request{Tools: []llm.Tool{{Name: "add"}}}, nil)
			if err != nil {
				testutil.AssertContains(t, err.Error(), expected)
				return
			}
			testutil.AssertContains(t, fmt.Sprintf("context %d, %s", model.Info().Context, reply.Message.Text),
				expected)
		})
	}
}

func TestChooseReusesLoadedModel(t *testing.T) {
	u := testutil.NewUser(t)
	var progress strings.Builder
	env := map[string]string{"PATCHBAY_LLAMA_SERVER": os.Args[0]}
	opts := provider.Options{Getenv: func(name string) string { return env[name] }, Progress: &progress}
	first, second := u.WriteFile("first.gguf", "GGUF"), u.WriteFile("second.gguf", "GGUF")
	for _, file := range []string{first, second, first, second} {
		opts.Model = "local/" + file
		choice, err := provider.Choose(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(choice.Close)
		opts.OpenChoices = append(opts.OpenChoices, choice)
		testutil.AssertContains(t, choice.Model.Info().Name, filepath.Base(file))
	}
	if got := progress.String(); got != "loading first.gguf\nloading second.gguf\n" {
		t.Errorf("got %q", got)
	}
}

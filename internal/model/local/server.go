package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/model/client"
	"github.com/patchbay-mcp/patchbay/internal/process"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	defaultContextTokens = 16 << 10
	loadTimeout          = 10 * time.Minute
)

// A server is one llama-server process.
type server struct {
	process       *process.Process
	url, key      string
	contextTokens int // 0 when unknown
	supportsTools bool
	log           tailBuffer
}

func startServer(ctx context.Context, program, file string, contextTokens int) (*server, error) {
	port, err := findFreePort()
	if err != nil {
		return nil, err
	}
	s := &server{url: "http://127.0.0.1:" + port, key: rand.Text()}
	spec := process.Spec{
		Command: program,
		Args: []string{
			"--model", file, "--host", "127.0.0.1", "--port", port, "--jinja",
			"--ctx-size", strconv.Itoa(cmp.Or(contextTokens, defaultContextTokens)), "--parallel", "1",
		},
		Env:    buildEnvironment(),
		Stderr: &s.log,
	}
	spec.Env["LLAMA_API_KEY"] = s.key // other users could read a command-line argument
	s.process, err = process.Start(spec)
	if err != nil {
		return nil, fmt.Errorf("llama-server: %w", err)
	}
	go func() { _, _ = io.Copy(&s.log, s.process.Stdout) }()
	if err := s.waitUntilReady(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// buildEnvironment returns the settings that an older release would reject as flags, and the user's choice of
// GPU and threads.
func buildEnvironment() map[string]string {
	env := map[string]string{
		"LLAMA_ARG_REASONING": "off", "LLAMA_ARG_UI": "false", "LLAMA_ARG_WEBUI": "false", "LLAMA_ARG_CACHE_RAM": "0",
	}
	for _, name := range []string{
		"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
		"LLAMA_ARG_N_GPU_LAYERS", "LLAMA_ARG_THREADS",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

func findFreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

func (s *server) waitUntilReady(ctx context.Context) error {
	opts := llm.Options{BaseURL: s.url, APIKey: s.key}
	deadline := time.After(loadTimeout)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.process.Done():
			return s.newExitError()
		case <-deadline:
			return fmt.Errorf("llama-server did not load the model within %v%s", loadTimeout, &s.log)
		case <-time.After(50 * time.Millisecond):
		}
		if isLoaded(ctx, opts) {
			s.loadProperties(ctx, opts)
			return nil
		}
	}
}

// isLoaded accepts any status but 503, which the server returns while it loads.
// The first model request reports any other problem.
func isLoaded(ctx context.Context, opts llm.Options) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	response, err := client.Do(ctx, opts, "health", client.Bearer(opts.APIKey), nil)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode != http.StatusServiceUnavailable
}

// loadProperties reads the context size and the template's capabilities. It keeps the defaults if that fails.
func (s *server) loadProperties(ctx context.Context, opts llm.Options) {
	properties, _ := client.FetchJSON[struct {
		Settings struct {
			ContextTokens int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Capabilities struct {
			SupportsTools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}](ctx, opts, "props", client.Bearer(s.key), nil)
	s.contextTokens = properties.Settings.ContextTokens
	s.supportsTools = properties.Capabilities.SupportsTools == nil || *properties.Capabilities.SupportsTools
}

func (s *server) hasExited() bool {
	select {
	case <-s.process.Done():
		return true
	default:
		return false
	}
}

// cancelOnExit returns a context that is cancelled when the server exits.
func (s *server) cancelOnExit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.process.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *server) newExitError() error {
	return fmt.Errorf("llama-server %s%s", s.process.DescribeExit(), strings.ReplaceAll(s.log.String(), s.key, "[key]"))
}

func (s *server) stop() { s.process.Stop(0) }

// A tailBuffer keeps the last 4 KB of a log.
type tailBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-4096):]
	return len(p), nil
}

// String returns the last lines, formatted for appending to an error message.
func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(string(t.data), func(r rune) bool { return r == '\n' })
	var out strings.Builder
	for _, line := range lines[max(0, len(lines)-6):] {
		out.WriteString("\n  stderr: " + text.FormatLine(line, 300))
	}
	return out.String()
}

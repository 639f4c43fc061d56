// Package local runs a model on this machine with llama.cpp's llama-server.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/llm"
	"github.com/patchbay-mcp/patchbay/llm/openai"
)

// The default model calls tools, supports Chinese and English, is licensed under Apache-2.0, is published as GGUF
// by its authors, and fits in 8 GB of memory.
const (
	DefaultName = "Qwen3-4B-Q4_K_M"
	DefaultSize = "2.5 GB"
	defaultRepo = "Qwen/Qwen3-4B-GGUF"
)

// DefaultFile returns the path of the default model in the cache directory.
func DefaultFile() string { return appdir.Cache("models", DefaultName+".gguf") }

// CheckFile returns an error unless path is a readable GGUF file.
func CheckFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	magic := make([]byte, 4)
	if _, err := io.ReadFull(file, magic); err != nil || string(magic) != "GGUF" {
		return fmt.Errorf("%s is not a GGUF file", path)
	}
	return nil
}

// A Model is an llm.Model that owns a llama-server process, and restarts it if it exits.
type Model struct {
	program, file string
	opts          llm.Options
	progress      io.Writer

	mu     sync.Mutex
	server *server
	client llm.Model
	closed bool
}

// Start loads a GGUF file with a context of at most opts.Context tokens. The caller must Close the model.
func Start(ctx context.Context, program, file string, opts llm.Options, progress io.Writer) (*Model, error) {
	m := &Model{program: program, file: file, opts: opts, progress: progress}
	if err := m.start(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) start(ctx context.Context) error {
	fmt.Fprintf(m.progress, "loading %s\n", filepath.Base(m.file))
	s, err := startServer(ctx, m.program, m.file, m.opts.Context)
	if err != nil {
		return err
	}
	opts := m.opts
	opts.BaseURL, opts.APIKey, opts.TextOnly = s.url+"/v1", s.key, true
	if s.contextTokens > 0 {
		opts.Context = s.contextTokens
	}
	m.server, m.client = s, openai.NewChat(opts)
	return nil
}

// Info implements llm.Model.
func (m *Model) Info() llm.Info {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.client.Info()
}

// Generate implements llm.Model.
func (m *Model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (*llm.Reply, error) {
	for attempt := 0; ; attempt++ {
		s, client, err := m.ensureRunning(ctx)
		if err != nil {
			return nil, err
		}
		// A template without tool support would silently omit the tools from the prompt.
		if len(req.Tools) > 0 && !s.supportsTools {
			return nil, fmt.Errorf("the chat template of %s does not support tools; use --tool-calls constrained",
				filepath.Base(m.file))
		}
		// Retries must end with the server, because another program may then bind its port.
		serverCtx, cancel := s.cancelOnExit(ctx)
		reply, err := client.Generate(serverCtx, req, stream)
		cancel()
		if err == nil || ctx.Err() != nil || !s.hasExited() {
			return reply, err
		}
		if attempt > 0 {
			return nil, s.newExitError()
		}
		if stream != nil {
			stream(llm.Delta{Retry: "llama-server " + s.process.DescribeExit() + "; restarting it"})
		}
	}
}

func (m *Model) ensureRunning(ctx context.Context) (*server, llm.Model, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, nil, errors.New("the local model is closed")
	}
	if m.server.hasExited() {
		m.server.stop()
		if err := m.start(ctx); err != nil {
			return nil, nil, err
		}
	}
	return m.server, m.client, nil
}

// Close stops the server.
func (m *Model) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.server.stop()
}

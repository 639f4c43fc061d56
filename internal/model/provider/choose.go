package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/model/local"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Options are the user's model settings.
type Options struct {
	Model       string // from --model
	ConfigModel string
	BaseURL     string
	Temperature *float64
	Thinking    string
	// ToolCalls and ConfigToolCalls are one of ToolCallModes or "", from --tool-calls and from the config.
	ToolCalls, ConfigToolCalls string
	// Getenv is the only source of API keys and base URLs.
	Getenv func(string) string
	// Confirm asks the user a yes-or-no question. It is nil without a terminal.
	Confirm func(question string) bool
	// Progress receives the local model's download and start-up progress. It may be nil.
	Progress io.Writer
	// OpenChoices lists the choices that are still open. Choose reuses a local model from it.
	OpenChoices []*Choice
}

func (o Options) getenv(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(o.Getenv(name))
}

// ErrUsage matches errors that the user must correct in a flag, an environment variable or the config.
var ErrUsage = errors.New("the model is not set up")

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func newUsageError(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// A Choice is a model that is ready to use.
type Choice struct {
	Model      llm.Model
	Reason     string // such as "DEEPSEEK_API_KEY is set"
	localModel *local.Model
	file       string // the local model's GGUF file, or "" for the default
}

// Close stops the model's server process, if Choose started one.
func (c *Choice) Close() {
	if c != nil && c.localModel != nil {
		c.localModel.Close()
	}
}

// Choose returns the first available of: the model specified by the flag, PATCHBAY_MODEL or the config; the default
// model of the first provider whose key is set; a model of a running Ollama; the local model. A specified model is
// never replaced by another.
func Choose(ctx context.Context, opts Options) (*Choice, error) {
	t, err := resolveTarget(ctx, opts)
	if err != nil {
		return nil, err
	}
	if t.api != llamaServer {
		return &Choice{Model: t.wrapModel(newRemoteModel(ctx, t)), Reason: t.reason}, nil
	}
	for _, openChoice := range opts.OpenChoices {
		if openChoice.localModel != nil && openChoice.file == t.file {
			return &Choice{Model: t.wrapModel(openChoice.localModel), Reason: t.reason}, nil
		}
	}
	localModel, err := startLocal(ctx, t, opts)
	if err != nil {
		return nil, err
	}
	return &Choice{Model: t.wrapModel(localModel), Reason: t.reason, localModel: localModel, file: t.file}, nil
}

func newNoModelError(suffix string) error {
	return newUsageError("no model is set up\n"+
		"  set a key such as DEEPSEEK_API_KEY, in the environment or in a trusted .env,\n"+
		"  or use --model local to download %s (%s) and run it here%s\n"+
		"  `patchbay models` lists the providers", local.DefaultName, local.DefaultSize, suffix)
}

// findLocalFiles returns the paths of llama-server and of the model file, and reports whether that file exists.
func (t *target) findLocalFiles(opts Options) (program, file string, isDownloaded bool, err error) {
	file = t.file
	if file == "" {
		file = local.DefaultFile()
		_, statErr := os.Stat(file)
		isDownloaded = statErr == nil
	} else if err := local.CheckFile(file); err != nil {
		return "", "", false, newUsageError("local: %w", err)
	}
	program, err = local.FindServer(opts.getenv)
	switch {
	case err != nil && t.isFallback:
		return "", "", false, newNoModelError(", for which " + err.Error())
	case err != nil:
		return "", "", false, newUsageError("local: %w", err)
	}
	return program, file, isDownloaded || t.file != "", nil
}

func startLocal(ctx context.Context, t *target, opts Options) (*local.Model, error) {
	program, file, isDownloaded, err := t.findLocalFiles(opts)
	if err != nil {
		return nil, err
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	if !isDownloaded {
		question := fmt.Sprintf("No model key is set. Download %s (%s) and run it on this machine?",
			local.DefaultName, local.DefaultSize)
		if t.isFallback && (opts.Confirm == nil || !opts.Confirm(question)) {
			return nil, errors.Join(ctx.Err(), newNoModelError(""))
		}
		if err := local.FetchDefault(ctx, opts.getenv("HF_ENDPOINT"), opts.Progress); err != nil {
			return nil, fmt.Errorf("local: %w", err)
		}
	}
	model, err := local.Start(ctx, program, file, t.Options, opts.Progress)
	if err != nil {
		return nil, fmt.Errorf("local: %w", err)
	}
	return model, nil
}

package cli

import (
	"context"
	"log/slog"
	"strings"
)

// openLogger returns the logger for --log-format. With json, all other messages on stderr become records too.
func (c *CLI) openLogger(format string) (*slog.Logger, error) {
	switch format {
	case "text":
		return slog.New(textLogHandler{c}), nil
	case "json":
		redactAttribute := func(_ []string, attribute slog.Attr) slog.Attr {
			if kind := attribute.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
				return slog.String(attribute.Key, c.redactor.String(attribute.Value.String()))
			}
			return attribute
		}
		logger := slog.New(slog.NewJSONHandler(c.Err, &slog.HandlerOptions{ReplaceAttr: redactAttribute}))
		c.logLine = func(line string) { logger.Info(strings.TrimPrefix(line, "patchbay: ")) }
		return logger, nil
	}
	return nil, usageErrorf("--log-format must be text or json")
}

// A textLogHandler prints a record like any other message of the CLI. Of its attributes, it prints only "error".
type textLogHandler struct{ cli *CLI }

func (h textLogHandler) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	for attribute := range record.Attrs {
		if attribute.Key == "error" {
			message += ": " + attribute.Value.String()
		}
	}
	h.cli.logf("patchbay: %s", message)
	return nil
}

func (textLogHandler) Enabled(context.Context, slog.Level) bool { return true }
func (h textLogHandler) WithAttrs([]slog.Attr) slog.Handler     { return h }
func (h textLogHandler) WithGroup(string) slog.Handler          { return h }

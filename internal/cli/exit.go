package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/app"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/doctor"
)

// The exit statuses.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusUnapproved  = 3
	statusIncomplete  = 4
	statusInterrupted = 130
)

// An exitError sets the exit status. If err is nil, no message is printed.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usageErrorf returns an error with statusUsage, for an invalid command line or configuration.
func usageErrorf(format string, args ...any) error {
	return wrapUsageError(fmt.Errorf(format, args...))
}

// wrapUsageError gives err statusUsage. It returns nil if err is nil.
func wrapUsageError(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{statusUsage, err}
}

// wrapUsageErrorIf gives err statusUsage if it matches target.
func wrapUsageErrorIf(err, target error) error {
	if errors.Is(err, target) {
		return wrapUsageError(err)
	}
	return err
}

// reportExit prints err, the result of a command, and returns the exit status.
func (c *CLI) reportExit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		return statusInterrupted
	}
	status := statusFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.err == nil {
			return exit.status
		}
		status = exit.status
	} else if _, ok := errors.AsType[*app.UsageError](err); ok || errors.Is(err, hub.ErrUnknownServer) {
		status = statusUsage
	}
	c.logf("patchbay: %s", c.formatError(err))
	return status
}

// formatError returns the message of err, with a doctor hint after each failure of an external server.
func (c *CLI) formatError(err error) string {
	message := err.Error()
	if c.runtime == nil {
		return message
	}
	for _, failure := range doctor.CollectServerErrors(err) {
		if entry := c.runtime.Config().Server(failure.Server); entry != nil && entry.Builtin == "" {
			message = strings.Replace(message, failure.Error(), failure.Error()+c.formatDoctorHint(failure.Server), 1)
		}
	}
	return message
}

func (c *CLI) formatDoctorHint(server string) string {
	hint := fmt.Sprintf("\n  run `patchbay doctor %s` for details", config.JoinCommandLine(server))
	if c.options.SelectsServers() {
		hint += ", with the same --with or --config"
	}
	return hint
}

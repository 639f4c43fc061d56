package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/terminal/console"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	maxInputBytes = 64 << 20
	// inheritedStdinTimeout limits the wait for the first byte, from the pipe's creation, when no writer is known.
	inheritedStdinTimeout = 3 * time.Second
	// minStdinTimeout applies to a pipe that is already older than that.
	minStdinTimeout = 200 * time.Millisecond
	// pipelineTimeout applies when another command writes to stdin, unless --timeout is set.
	pipelineTimeout      = 5 * time.Minute
	defaultContextTokens = 128_000
)

// getMaxWholeInput returns the size in bytes up to which input is sent to model without a handle.
func getMaxWholeInput(model llm.Model) int {
	return 2 * cmp.Or(model.Info().Context, defaultContextTokens)
}

// readPiped returns the contents of stdin, unless it is a terminal. Many programs leave a child's stdin open and
// never write to it, so the wait for the first byte times out unless isRequired is set.
func (c *CLI) readPiped(ctx context.Context, isRequired bool) (string, error) {
	if console.IsTerminal(c.In) || c.hasStdinServer() {
		return "", nil
	}
	if err := c.claimStdin("the prompt"); err != nil {
		return "", err
	}
	var data []byte
	started, finished := make(chan struct{}), make(chan error, 1)
	go func(started chan<- struct{}) {
		reader := bufio.NewReader(io.LimitReader(c.In, maxInputBytes+1))
		_, err := reader.Peek(1)
		close(started)
		if err == nil {
			data, err = io.ReadAll(reader)
		} else {
			err = nil // empty, or not open for reading, as under nohup
		}
		finished <- err
	}(started)
	timeout, isExtended := time.After(max(inheritedStdinTimeout-getPipeAge(c.In), minStdinTimeout)), false
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-started:
			started = nil
		case err := <-finished:
			if err != nil {
				return "", usageErrorf("reading stdin: %w", err)
			}
			return decodeInput(data)
		case <-timeout:
			switch {
			case started == nil:
				c.logf("reading stdin until it ends")
			case isExtended:
				return "", usageErrorf("the command that writes to stdin has sent nothing; " +
					"raise --timeout to wait longer, or add </dev/null to run without it")
			case isRequired:
				c.logf("waiting for the prompt on stdin")
			case console.IsTerminal(c.Err) || hasWriterProcess(c.In):
				c.logf("waiting for input on stdin")
				timeout, isExtended = time.After(cmp.Or(c.options.Timeout, pipelineTimeout)), true
			default:
				c.logf("warning: stdin is open but silent, so the task runs without it; add </dev/null " +
					"to skip the wait")
				return "", nil
			}
		}
	}
}

// statPipe returns nil unless in is a pipe.
func statPipe(in io.Reader) os.FileInfo {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			return info
		}
	}
	return nil
}

// getPipeAge returns the time since in was created, or 0 if that is unknown. It distinguishes a pipe that was
// created for this process from one that a long-running parent passes to every child.
func getPipeAge(in io.Reader) time.Duration {
	info := statPipe(in)
	if info == nil || info.ModTime().Unix() <= 0 {
		return 0
	}
	return max(time.Since(info.ModTime()), 0)
}

// hasWriterProcess reports whether in is the stdout of some process, as in a pipeline. It works only on Linux.
func hasWriterProcess(in io.Reader) bool {
	stdinInfo := statPipe(in)
	if stdinInfo == nil {
		return false
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	return slices.ContainsFunc(processes, func(process string) bool {
		stdoutInfo, err := os.Stat(process + "/fd/1")
		return err == nil && os.SameFile(stdinInfo, stdoutInfo)
	})
}

func decodeInput(data []byte) (string, error) {
	if len(data) > maxInputBytes {
		return "", usageErrorf("the input is over the limit of 64 MiB; " +
			"give the model the file with --with \"logs PATH\" or --with \"files DIR\"")
	}
	data, err := text.Decode(data)
	// `tail -c` and `head -c` may leave part of a character at either end.
	for n := 1; n < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); n++ {
		data = data[1:]
	}
	for n := 1; n < utf8.UTFMax && n < len(data); n++ {
		if last := data[len(data)-n:]; utf8.RuneStart(last[0]) && !utf8.FullRune(last) {
			data = data[:len(data)-n]
			break
		}
	}
	if err != nil || !utf8.Valid(data) || slices.Contains(data, 0) {
		return "", usageErrorf("the input is not UTF-8 text; convert it first, as with `iconv -f GBK -t UTF-8`, " +
			"or drop stray bytes with `iconv -c -t UTF-8`")
	}
	return string(data), nil
}

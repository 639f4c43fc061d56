package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// An auditFile appends to the audit log, and reports the first write error after each open.
type auditFile struct {
	path   string
	logger *slog.Logger

	mu        sync.Mutex
	file      *os.File
	hasWarned bool
}

// open replaces the open file with the one at f.path. After an error, the previous file stays in use.
func (f *auditFile) open() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.file.Close()
	f.file, f.hasWarned = file, false
	return nil
}

// reopenOnSIGHUP supports log rotation until ctx is cancelled.
func (f *auditFile) reopenOnSIGHUP(ctx context.Context) {
	sighup := make(chan os.Signal, 1)
	signal.Notify(sighup, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-sighup:
				if err := f.open(); err != nil {
					f.logger.Error("cannot reopen the audit log", "error", err)
				}
			case <-ctx.Done():
				signal.Stop(sighup)
				return
			}
		}
	}()
}

func (f *auditFile) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	count, err := f.file.Write(line)
	if err != nil && !f.hasWarned {
		f.hasWarned = true
		f.logger.Error("the audit log is losing lines", "error", err)
	}
	return count, err
}

func (f *auditFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}

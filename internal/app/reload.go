package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

const pollInterval = 500 * time.Millisecond

// A Hook validates or modifies a candidate snapshot. An error rejects the candidate.
// commit may be nil; it runs after the candidate has taken effect.
type Hook func(candidate *config.Config) (commit func(), err error)

// AddHook applies hook to the current snapshot and registers it for every later reload.
// Call it before OpenHub. The caller runs the returned commit function.
func (r *Runtime) AddHook(hook Hook) (commit func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hooks = append(r.hooks, hook)
	return hook(r.Config())
}

// Reload reads the config files again and applies them to the snapshot, the hub and the hooks.
// On an error, the previous configuration stays in effect.
func (r *Runtime) Reload() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reloadLocked(r.addedServers)
}

func (r *Runtime) reloadLocked(addedServers []config.Server) error {
	candidate, err := r.readConfig(addedServers)
	if err != nil {
		return err
	}
	var commits []func()
	for _, hook := range r.hooks {
		commit, err := hook(candidate)
		if err != nil {
			return err
		}
		if commit != nil {
			commits = append(commits, commit)
		}
	}
	// The snapshot is replaced first, because the hub's watchers read it as soon as Update emits an event.
	previous := r.snapshot.Swap(candidate)
	if r.hub != nil {
		if err := r.hub.Update(r.buildServers(candidate), r.buildRules(candidate)); err != nil {
			r.snapshot.Store(previous)
			return err
		}
	}
	r.addedServers = addedServers
	for _, commit := range commits {
		commit()
	}
	return nil
}

// WatchConfig calls Reload in the background on SIGHUP and whenever a config file changes, until ctx is done.
// It passes the result of each reload to onReload. Every signal or change after it returns is noticed.
func (r *Runtime) WatchConfig(ctx context.Context, onReload func(error)) {
	sighup := make(chan os.Signal, 1)
	signal.Notify(sighup, syscall.SIGHUP)
	files := r.Config().ListWatchedFiles()
	loadedState := fingerprintFiles(files)
	if isAnyModifiedAfter(files, r.loadTime) {
		loadedState = "stale"
	}
	go r.pollConfig(ctx, sighup, loadedState, onReload)
}

// pollConfig is the loop of WatchConfig. loadedState is the fingerprint of the files that are in effect.
func (r *Runtime) pollConfig(ctx context.Context, sighup chan os.Signal, loadedState string, onReload func(error)) {
	defer signal.Stop(sighup)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	files, polledState := r.Config().ListWatchedFiles(), ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-sighup:
		case <-ticker.C:
			// A partially written file may lack rules, so its state must be equal in two consecutive polls.
			previousState := polledState
			polledState = fingerprintFiles(files)
			if polledState == loadedState || polledState != previousState {
				continue
			}
		}
		loadedState = fingerprintFiles(files)
		onReload(r.Reload())
		if current := r.Config().ListWatchedFiles(); !slices.Equal(current, files) {
			files, loadedState = current, fingerprintFiles(current)
		}
	}
}

func isAnyModifiedAfter(paths []string, threshold time.Time) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.ModTime().After(threshold)
	})
}

// fingerprintFiles returns a string that changes with the existence, size or modification time of any of paths.
func fingerprintFiles(paths []string) string {
	var state strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&state, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return state.String()
}

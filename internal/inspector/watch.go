package inspector

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

const (
	pollInterval = 500 * time.Millisecond
	// maxScannedEntries bounds one scan, because the directory may be a home directory.
	maxScannedEntries = 5000
)

func (in *Inspector) handleWatch(w http.ResponseWriter, r *http.Request) error {
	var req struct{ On bool }
	status, err := in.getStatus(r.URL.Query().Get("server"))
	if err == nil {
		err = decodeRequest(w, r, &req)
	}
	if err == nil {
		in.WatchFiles(status.Name, req.On)
	}
	return err
}

// WatchFiles enables or disables restarting server when its source files change.
func (in *Inspector) WatchFiles(server string, enabled bool) {
	getFingerprint := func() uint64 { return computeFingerprint(in.opts.Setup.DescribeServer(server).Entry) }
	var stop context.CancelFunc
	if enabled {
		var ctx context.Context
		ctx, stop = context.WithCancel(in.ctx)
		go in.restartOnChange(ctx, server, getFingerprint(), getFingerprint)
	}
	in.serverStates.update(server, func(state *serverState) {
		if state.stopWatching != nil {
			state.stopWatching()
		}
		state.stopWatching = stop
	})
}

func (in *Inspector) restartOnChange(ctx context.Context, server string, running uint64, getFingerprint func() uint64) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for previous := running; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		// A build writes many files, so wait until two consecutive fingerprints are equal.
		current := getFingerprint()
		if current == previous && current != running {
			running = current
			// Restart asynchronously: the server may hang on startup until a later edit fixes it.
			go func() {
				if err := in.restartServer(ctx, server); err != nil && ctx.Err() == nil {
					in.serverStates.appendLog(server, "patchbay: "+err.Error())
				}
			}()
		}
		previous = current
	}
}

// computeFingerprint hashes the size and modification time of the server's executable and of the source files under its
// scripts' directories, or else under server.Dir. Data files are excluded because the server writes them.
func computeFingerprint(server config.Server) uint64 {
	sum := fnv.New64a()
	var directories []string
	hasScript := false
	for i, path := range append([]string{server.Command}, server.Args...) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(server.Dir, path)
		}
		info, err := os.Stat(path)
		if err != nil || info.IsDir() || i > 0 && !isSourceFile(path) {
			continue
		}
		hashFileInfo(sum, path, info)
		hasScript = hasScript || len(server.Args) == 0
		if isSourceFile(path) {
			hasScript, directories = true, append(directories, filepath.Dir(path))
		}
	}
	if !hasScript && server.Command != "" {
		directories = []string{server.Dir}
	}
	for _, directory := range directories {
		hashSourceTree(sum, directory)
	}
	return sum.Sum64()
}

func hashSourceTree(sum io.Writer, directory string) {
	scannedCount := 0
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		scannedCount++
		if scannedCount > maxScannedEntries {
			return fs.SkipAll
		}
		if err != nil {
			return nil //nolint:nilerr // unreadable entries are skipped
		}
		name := entry.Name()
		if entry.IsDir() && path != directory && isIgnoredDirectory(name) {
			return fs.SkipDir
		}
		if isSourceFile(name) {
			if info, err := entry.Info(); err == nil {
				hashFileInfo(sum, path, info)
			}
		}
		return nil
	})
}

func isIgnoredDirectory(name string) bool {
	return strings.HasPrefix(name, ".") ||
		slices.Contains([]string{"node_modules", "venv", "vendor", "target", "__pycache__"}, name)
}

func hashFileInfo(sum io.Writer, path string, info fs.FileInfo) {
	fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
}

func isSourceFile(name string) bool {
	return slices.Contains([]string{
		".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".go", ".rs", ".rb", ".php",
		".java", ".kt", ".jar", ".cs", ".dll", ".sh",
	}, filepath.Ext(name))
}

package hub

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbay-mcp/patchbay/hub/internal/metacache"
	"github.com/patchbay-mcp/patchbay/internal/process"
)

type serverMetadata = metacache.Metadata[list]

func newMetadataCache(u *upstream) *metacache.Cache[list] {
	return metacache.New(metacache.Options[list]{
		Locate:     u.locateCacheFile,
		ParseTools: func(definitions [][]byte) *list { return newList(u.Name, getListKind("tools/list"), definitions) },
		Spawn:      u.hub.spawn,
	})
}

// locateCacheFile returns a path derived from the server's configuration, and a fingerprint of its program and
// file arguments. The fingerprint is not in the path, since each write to a database would then create a new file.
func (u *upstream) locateCacheFile() (path, fingerprint string) {
	if u.hub.opts.CacheDir == "" || u.Open != nil || u.Err != nil || u.isInstance {
		return "", ""
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", []any{u.Command, u.Args, u.Env, u.URL, u.Headers, u.Transport, u.Protocol})
	if u.Command != "" {
		dir, _ := filepath.Abs(u.Dir)
		program, _ := process.Find(process.Spec{Command: u.Command, Dir: u.Dir, Env: u.Env})
		fmt.Fprintf(hash, "%q %q", dir, program)
		files := u.statArguments()
		if info, err := os.Stat(program); err == nil {
			files = append(files, info)
		}
		for _, info := range files {
			if info.Mode().IsRegular() {
				fingerprint += fmt.Sprintf("%d@%d ", info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return filepath.Join(u.hub.opts.CacheDir, hex.EncodeToString(hash.Sum(nil)[:16])+".json"), fingerprint
}

func (u *upstream) isKnownModern() bool { return u.metadata.Get().Era == metacache.EraModern }

func (u *upstream) setEra(era metacache.Era) {
	u.metadata.Update(func(m *serverMetadata) { m.Era = era })
}

// markEraUnsupported records that the server rejected the modern or the legacy handshake.
func (u *upstream) markEraUnsupported(isModern bool) {
	if isModern {
		u.setEra(metacache.EraLegacyOnly)
		return
	}
	u.metadata.Update(func(m *serverMetadata) { m.LegacyRejected = true })
}

// maySupportEra reports whether a connection in the modern or the legacy era is worth attempting.
func (u *upstream) maySupportEra(isModern bool) bool {
	if u.Protocol != "" {
		return false
	}
	if isModern {
		return u.metadata.Get().Era != metacache.EraLegacyOnly
	}
	return !u.metadata.Get().LegacyRejected
}

// cacheTools stores tools, unless conn is isolated, in which case they may be private to its principal.
func (u *upstream) cacheTools(conn *connection, tools *list) {
	if conn.attempt.principal != "" {
		return
	}
	definitions := make([][]byte, len(tools.tools))
	for i, tool := range tools.tools {
		definitions[i] = tool.Raw
	}
	u.metadata.Update(func(m *serverMetadata) {
		m.Tools, m.Definitions = tools, definitions
		m.Capabilities, m.Instructions = conn.capabilities, conn.instructions
		m.IsLive, m.ListTimedOut = true, false
	})
}

// evictStoredTools prevents the next run from listing the tools of a server that no longer starts.
func (u *upstream) evictStoredTools() {
	u.metadata.Update(func(m *serverMetadata) {
		if !m.IsLive {
			m.Tools, m.Definitions = nil, nil
		}
	})
}

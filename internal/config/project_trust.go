package config

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/config/trust"
)

// resolveSymlinks returns dir with its symlinks resolved, or unchanged if that fails.
func resolveSymlinks(dir string) string {
	resolved, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(resolved, dir)
}

// digestFile returns the digest of the cached content of path, or "" if it is not a readable file.
func (p *Project) digestFile(path string) string {
	if !p.cacheFile(path) {
		return ""
	}
	return trust.Digest(p.contents[path])
}

// locateEnvFile returns the absolute path of the entry's envFile, or "" if it has none or the path has a variable.
func (s Server) locateEnvFile() string {
	path, _ := expandVariables(s.EnvFile, s.lookupPredefined)
	if path == "" {
		return ""
	}
	return resolvePath(s.baseDir, path)
}

// buildTrustRecord digests the config files, .env and each envFile, because a variable can cause code to load.
func (p *Project) buildTrustRecord() trust.Record {
	paths := slices.DeleteFunc(listProjectFiles(p.Root), func(path string) bool { return p.contents[path] == nil })
	for _, file := range p.Files {
		for _, server := range file.Servers {
			if path := server.locateEnvFile(); path != "" {
				paths = append(paths, path)
			}
		}
	}
	record := trust.Record{
		Files:        map[string]string{},
		Dotenv:       p.digestFile(p.getDotenvPath()),
		Restrictions: p.listRestrictions(),
	}
	for _, path := range paths {
		relativePath, _ := filepath.Rel(p.Root, path)
		record.Files[filepath.ToSlash(cmp.Or(relativePath, path))] = p.digestFile(path)
	}
	return record
}

// loadTrustState compares the project's files with its stored record, and sets the trust fields of p.
func (p *Project) loadTrustState() {
	store, err := trust.Read()
	if p.HasConfig() || isFile(p.getDotenvPath()) {
		p.Err = cmp.Or(p.Err, err)
	}
	stored, exists := store.Projects[resolveSymlinks(p.Root)]
	if !exists {
		return
	}
	p.trustedRestrictions = stored.Restrictions
	current := p.buildTrustRecord()
	unchanged := maps.Equal(stored.Files, current.Files)
	if stored.Declined {
		p.Declined = unchanged
		return
	}
	p.hasTrustRecord, p.Trusted = true, unchanged
	if unchanged && len(stored.Restrictions) == 0 && len(current.Restrictions) > 0 {
		p.migrateTrustRecord(current)
	}
	p.isDotenvUnchanged = current.Dotenv != "" && current.Dotenv == stored.Dotenv
	p.DotenvTrusted = unchanged && p.isDotenvUnchanged
	names := slices.Concat(slices.Collect(maps.Keys(current.Files)), slices.Collect(maps.Keys(stored.Files)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if current.Files[name] != stored.Files[name] {
			p.changedPaths = append(p.changedPaths, resolvePath(p.Root, name))
		}
	}
	if unchanged && current.Dotenv != "" && !p.DotenvTrusted {
		p.changedPaths = append(p.changedPaths, p.getDotenvPath())
	}
}

// migrateTrustRecord adds the restrictions of current to a record of the first release, which stored only digests.
// If the store is read-only, they still apply for as long as the project's files contain them.
func (p *Project) migrateTrustRecord(current trust.Record) {
	root := resolveSymlinks(p.Root)
	_ = trust.Update(func(store trust.Store) {
		if record, exists := store.Projects[root]; exists && maps.Equal(record.Files, current.Files) {
			record.Restrictions = current.Restrictions
			store.Projects[root] = record
		}
	})
}

// trustOwnEdit preserves the project's trust after Patchbay has changed path from oldContent to newContent.
// It does not extend trust to any other content.
func (p *Project) trustOwnEdit(path string, oldContent, newContent []byte) error {
	isNewProject := !p.HasConfig() && len(p.trustedRestrictions) == 0
	if !p.Trusted && !isNewProject || !bytes.Equal(p.contents[path], oldContent) {
		return nil
	}
	file, err := Parse(path, newContent, p.Root)
	if err != nil {
		return err
	}
	p.contents[path] = newContent
	p.Files = append(slices.DeleteFunc(p.Files, func(f *File) bool { return f.Path == path }), file)
	record := p.buildTrustRecord()
	if !p.DotenvTrusted {
		record.Dotenv = ""
	}
	return p.saveTrustRecord(record)
}

// Trust marks the project's config, .env and AGENTS.md files as trusted, with the content that p has cached.
func (p *Project) Trust() error {
	_, err := p.DescribeDotenv()
	if err := cmp.Or(p.Err, err); err != nil {
		return err
	}
	return trust.Update(func(store trust.Store) {
		store.Projects[resolveSymlinks(p.Root)] = p.buildTrustRecord()
		for _, file := range p.InstructionFiles() {
			if file.Err == nil {
				store.Instructions[file.getTrustKey()] = trust.Digest([]byte(file.Text))
			}
		}
	})
}

// Decline records that the user rejected the current content, which suppresses the prompt until it changes.
func (p *Project) Decline() error {
	record := p.buildTrustRecord()
	record.Declined = true
	record.Restrictions = p.trustedRestrictions
	return p.saveTrustRecord(record)
}

// Revoke deletes the trust records of the project and of its AGENTS.md files.
func (p *Project) Revoke() error {
	root := resolveSymlinks(p.Root)
	return trust.Update(func(store trust.Store) {
		delete(store.Projects, root)
		for _, file := range p.InstructionFiles() {
			delete(store.Instructions, file.getTrustKey())
		}
		maps.DeleteFunc(store.Instructions, func(path, _ string) bool {
			relativePath, err := filepath.Rel(root, path)
			return err == nil && filepath.IsLocal(relativePath)
		})
	})
}

func (p *Project) saveTrustRecord(record trust.Record) error {
	return trust.Update(func(store trust.Store) { store.Projects[resolveSymlinks(p.Root)] = record })
}

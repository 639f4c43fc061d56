package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/atomicfile"
	"github.com/patchbay-mcp/patchbay/internal/config/edit"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// The errors for a rejected edit.
var (
	ErrExists   = errors.New("there is already a server of that name")
	ErrNotFound = errors.New("there is no server of that name")
)

// A document is a valid config file that is being edited.
type document struct {
	*File
	rawContent []byte // nil if the file does not exist yet
	text       edit.JSON
}

// AddRule appends rule to the user-level config, unless it is already present.
func AddRule(rule policy.Rule) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	return editFile(UserFile(), func(d *document) error {
		if !slices.ContainsFunc(d.Rules, func(r policy.Rule) bool { return reflect.DeepEqual(r, rule) }) {
			d.text = d.text.Append(rawjson.Marshal(rule), "rules")
		}
		return nil
	})
}

// AddServer writes s, with its variables unexpanded, to the config at path. If the name exists and replace is false,
// it returns ErrExists.
func AddServer(path string, s Server, replace bool) error {
	return editFile(path, func(d *document) error {
		if d.Server(s.Name) != nil && !replace {
			return fmt.Errorf("%s: %s: %w", path, s.Name, ErrExists)
		}
		return d.putServer(s)
	})
}

// RemoveServer deletes the named entry from the config at path.
func RemoveServer(path, name string) error {
	return editFile(path, func(d *document) error { return d.removeServer(name) })
}

// Server returns the entry with the given name, or nil.
func (f *File) Server(name string) *Server { return (&Config{Servers: f.Servers}).Server(name) }

func (d *document) putServer(s Server) error { return d.putServers([]Server{s}) }

// putServers adds or replaces the entry of each of servers, whose names must be distinct.
func (d *document) putServers(servers []Server) (err error) {
	groupPaths := map[string][]string{} // by server name
	for _, existing := range d.Servers {
		groupPaths[existing.Name] = existing.groupPath
	}
	type batch struct {
		groupPath []string
		members   []rawjson.Member
	}
	var batches []batch
	for _, s := range servers {
		if s.Name == "" || isComment(s.Name) {
			return fmt.Errorf("invalid server name %q", s.Name)
		}
		groupPath, exists := groupPaths[s.Name]
		if !exists {
			groupPath = d.groupPath
		}
		entry := encodeEntry(d.client, s.Unexpanded())
		if isTOML(d.Path) {
			d.text, err = edit.SetTOMLServer(d.text, groupPath[0], s.Name, entry)
			if err != nil {
				return d.wrapError(err)
			}
			continue
		}
		i := slices.IndexFunc(batches, func(b batch) bool { return slices.Equal(b.groupPath, groupPath) })
		if i < 0 {
			i, batches = len(batches), append(batches, batch{groupPath: groupPath})
		}
		batches[i].members = append(batches[i].members, rawjson.Member{Key: s.Name, Value: entry})
	}
	for _, b := range batches {
		if err := d.checkGroup(b.groupPath); err != nil {
			return err
		}
		d.text = d.text.SetMembers(b.members, b.groupPath...)
	}
	return nil
}

func (d *document) removeServer(name string) (err error) {
	existing := d.Server(name)
	if existing == nil {
		return fmt.Errorf("%s: %s: %w", d.Path, name, ErrNotFound)
	}
	if isTOML(d.Path) {
		d.text, err = edit.SetTOMLServer(d.text, existing.groupPath[0], name, nil)
		return d.wrapError(err)
	}
	if err := d.checkGroup(existing.groupPath); err != nil {
		return err
	}
	d.text = d.text.Remove(append(slices.Clone(existing.groupPath), name)...)
	return nil
}

func (d *document) checkGroup(group []string) error {
	if d.text.IsNonEmptyArray(group...) {
		return d.wrapError(errors.New("its servers are in an array; edit the file manually"))
	}
	return nil
}

func (d *document) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Path: d.Path, Cause: err.Error()}
}

// editFile applies change to the file at path atomically. It fails if the file is invalid before or after the change.
// It may call change twice.
func editFile(path string, change func(*document) error) error {
	if isYAML(path) {
		return &Error{Path: path, Cause: "Patchbay reads YAML but does not write it; edit the file manually"}
	}
	// Taking the lock would create the directory, which an edit that changes nothing must not do.
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		d, err := openDocument(path)
		if err != nil {
			return err
		}
		original := d.text
		if err := change(d); err != nil || bytes.Equal(original, d.text) {
			return err
		}
	}
	return edit.WithLock(path, func() error {
		root := findOrigin(path, "").baseDir
		var project *Project
		if path != UserFile() && slices.Contains(listProjectFiles(root), path) {
			project = openProject(root)
		}
		d, err := openDocument(path)
		if err != nil {
			return err
		}
		original := d.text
		if err := change(d); err != nil || bytes.Equal(original, d.text) {
			return err
		}
		content, err := text.GetBOMEncoding(d.rawContent).NewEncoder().Bytes(d.text)
		if err != nil {
			return err
		}
		if _, err := Parse(path, content, ""); err != nil {
			return fmt.Errorf("the file is unchanged, because the edit would make it invalid: %w", err)
		}
		if err := atomicfile.WriteFile(path, content); err != nil || project == nil {
			return err
		}
		return project.trustOwnEdit(path, d.rawContent, content)
	})
}

func openDocument(path string) (*document, error) {
	content, err := readFileLimited(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := &document{rawContent: content}
	d.File, err = Parse(path, content, "")
	if err != nil {
		return nil, err
	}
	d.text, err = decodeText(path, content)
	if content == nil && filepath.Base(path) == FileName {
		d.text = d.text.Set(rawjson.Marshal(formatVersion), "version")
	}
	return d, err
}
